"""`grabseg cut`: cut objects out of photos."""

import json
import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from grabseg.errors import GrabsegError
from grabseg.io.outputs import STANDARD_STREAM, Output, plan_outputs, without_results
from grabseg.segment.finish_options import Finish
from grabseg.segment.options import CutOptions

from . import common
from .common import INPUT, OUTPUT

if TYPE_CHECKING:
    from grabseg.batch.cut_job import CutJob

log = logging.getLogger(__name__)

# Numbers, or anything with a comma and no suffix: a mistyped box is reported as a box.
_BOX_LIKE = re.compile(r"[-+.;:\s]*\d[-+.;:x\s\d]*|(?!.*\.[A-Za-z]\w*$).*,.*")


class _OptionalBox(click.Command):
    """Drops a bare `--box`, which asks for the default, so that it never swallows a file name."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        def is_box(word: str) -> bool:
            return bool(_BOX_LIKE.fullmatch(word)) and not Path(word).exists()

        pairs = zip(args, [*args[1:], ""], strict=False)
        kept = [word for word, following in pairs if word != "--box" or is_box(following)]
        return super().parse_args(context, kept)


def _box(text: str) -> tuple[float, ...]:
    numbers = re.split(r"\s*,\s*|\s+", text.strip("()[] "))
    try:
        x, y, width, height = map(float, numbers)
    except ValueError:
        raise click.BadParameter(f"a box is four numbers X,Y,W,H, not {text!r}") from None
    return x, y, width, height


@click.command("cut", cls=_OptionalBox)
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True, type=INPUT)
@click.option(
    "--box",
    "boxes",
    type=_box,
    multiple=True,
    metavar="[X,Y,W,H]",
    help="A box around an object, in pixels; repeat for more. Bare, find the main object.",
)
@click.option(
    "--scribbles", type=INPUT, metavar="PNG", help="Strokes: green object, red background."
)
@click.option("--trimap", type=INPUT, metavar="PNG", help="Solve a matte in this trimap's grey.")
@common.finish_options
@click.option("--mask", type=OUTPUT, metavar="PNG", help="Write a black and white mask.")
@click.option(
    "--uncertainty", type=OUTPUT, metavar="PNG", help="Write the probability of being the object."
)
@common.picture_options
@common.cut_options
@common.solver_options
def command(images: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Cut objects out of photos; with no hints, the main object of each.

    Unless an output is named, photo.jpg gives photo.cutout.png and photo.labels.png in the current
    folder. A name that ends in a slash is a folder, and - is standard input or output.

    \b
    Examples:
      grabseg cut photo.jpg --box 40,30,320,240
      grabseg cut portrait.jpg --scribbles strokes.png --matte -o portrait.png
      grabseg cut *.jpg --background white --crop -o shop/
    """
    jobs = _jobs(images, as_json, given)
    from grabseg.batch.cut_job import cut_file

    failed = False
    for job in jobs:
        try:
            report = cut_file(job)
        except (GrabsegError, MemoryError) as error:
            log.error(common.describe(error))
            report, failed = {"image": str(job.image), "error": common.describe(error)}, True
        else:
            _announce(job, report)
        if as_json:
            click.echo(json.dumps(report))
    if failed:
        raise click.exceptions.Exit(1)


def _jobs(images: tuple[Path, ...], as_json: bool, given: dict[str, Any]) -> list["CutJob"]:
    """One job a picture, with the options and every output checked."""
    hints = {name: given[name] for name in ("scribbles", "trimap", "start")}
    inputs = [*images, *hints.values()]
    if list(map(str, inputs)).count(STANDARD_STREAM) > 1:
        raise click.UsageError("standard input can supply only one file")
    if given["iterations"] == 0 and not given["start"]:
        raise click.UsageError("--iterations 0 renders a saved label map; name it with --from")
    outputs = {
        "cutout": Output(given["output"], ".cutout.png", default=True),
        "labels": Output(given["labels"], ".labels.png", default=True, suffixes=[".png"]),
        "mask": Output(given["mask"], ".mask.png", suffixes=[".png", ".tif", ".tiff"]),
        "uncertainty": Output(given["uncertainty"], ".uncertainty.png"),
        "preview": Output(given["preview"], ".preview.png"),
    }
    photos = without_results(images)
    stems = ["stdin" if str(photo) == STANDARD_STREAM else photo.stem for photo in photos]
    with common.wrong_usage():
        plans = plan_outputs(stems, outputs, inputs)
    common.check_standard_output(plans[0].values(), as_json=as_json)

    from grabseg.batch.cut_job import CutJob

    shared = hints | {
        "options": common.settings(CutOptions, given),
        "finish": common.settings(Finish, given),
        "keep_location": given["keep_location"],
    }
    return [
        CutJob(photo, plan, given["boxes"], **shared)
        for photo, plan in zip(photos, plans, strict=True)
    ]


def _announce(job: "CutJob", report: dict[str, Any]) -> None:
    notes = [f"chose --box {','.join(map(str, box))}" for box in report["boxes"] if not job.boxes]
    if report["solver"] and job.options.solver == "auto":
        notes.append(f"solved by {report['solver']}")
    notes.append(f"wrote {', '.join(report['outputs'].values())}")
    log.info("%s: %s", job.image, "; ".join(notes))
