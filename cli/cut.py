"""`grabseg cut`: cut objects out of photos."""

import json
import logging
import re
from pathlib import Path
from typing import Any

import click

from grabseg.batch.cut_job import CutJob, key_of
from grabseg.batch.executors import executor_for
from grabseg.batch.journal import Journal
from grabseg.batch.runner import Outcome, Runner
from grabseg.io.folders import JOURNAL_NAME
from grabseg.io.outputs import STANDARD_STREAM, Output, plan_outputs, without_results
from grabseg.segment.finish_options import Finish
from grabseg.segment.options import CutOptions

from . import common
from .common import INPUT, OUTPUT
from .many import jobs_option, progress

log = logging.getLogger(__name__)

_HINTS = ("scribbles", "trimap", "start")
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
@jobs_option
@common.cut_options
@common.solver_options
def command(images: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Cut objects out of photos; with no hints, the main object of each.

    Unless an output is named, photo.jpg gives photo.cutout.png and photo.labels.png in the current
    folder. A name that ends in a slash is a folder, and - is standard input or output. Several
    photos are cut on all cores, and after an interruption the same command resumes.

    \b
    Examples:
      grabseg cut photo.jpg --box 40,30,320,240
      grabseg cut portrait.jpg --scribbles strokes.png --matte -o portrait.png
      grabseg cut *.jpg --background white --crop -o shop/
    """
    photos, outputs = without_results(images), _outputs(given)
    named = [output.given for output in outputs.values() if output.given]
    folder = Path(named[0]) if named and len(photos) > 1 else Path()
    journal = Journal(folder / JOURNAL_NAME) if len(photos) > 1 else None
    plans = _plans(photos, outputs, journal, given)
    common.check_standard_output(plans[0].values(), as_json=as_json)
    jobs = _jobs(photos, plans, folder, given)
    # A worker cannot read this process's pipes.
    piped = any(str(path) == STANDARD_STREAM or path.is_fifo() for j in jobs for path in j.inputs)
    executor = executor_for(1 if piped else len(jobs), jobs[0].options, given["jobs"])
    failed = False
    with (
        Runner(executor, journal, folder).run(jobs) as outcomes,
        progress(outcomes, len(jobs), printing=as_json) as counted,
    ):
        for outcome, job, plan in zip(counted, jobs, plans, strict=True):
            failed |= bool(outcome.error)
            report = _announced(job, plan, outcome)
            if as_json:
                click.echo(json.dumps({"image": str(job.image)} | report))
    if journal and not named:  # The next run is a new one, whose default names get numbers.
        journal.path.unlink(missing_ok=True)
    if failed:
        raise click.exceptions.Exit(1)


def _outputs(given: dict[str, Any]) -> dict[str, Output]:
    return {
        "cutout": Output(given["output"], ".cutout.png", default=True),
        "labels": Output(given["labels"], ".labels.png", default=True, suffixes=[".png"]),
        "mask": Output(given["mask"], ".mask.png", suffixes=[".png", ".tif", ".tiff"]),
        "uncertainty": Output(given["uncertainty"], ".uncertainty.png"),
        "preview": Output(given["preview"], ".preview.png"),
    }


def _plans(
    photos: list[Path], outputs: dict[str, Output], journal: Journal | None, given: dict[str, Any]
) -> list[dict[str, Path]]:
    """Each picture's output paths, all checked; it gets those of its earlier run again."""
    inputs = [*photos, *(given[name] for name in _HINTS)]
    if list(map(str, inputs)).count(STANDARD_STREAM) > 1:
        raise click.UsageError("standard input can supply only one file")

    def is_own(index: int, path: Path) -> bool:
        return journal is not None and journal.made_by(key_of(photos[index]), path)

    stems = ["stdin" if str(photo) == STANDARD_STREAM else photo.stem for photo in photos]
    with common.wrong_usage():
        return plan_outputs(stems, outputs, inputs, is_own)


def _jobs(
    photos: list[Path], plans: list[dict[str, Path]], folder: Path, given: dict[str, Any]
) -> list[CutJob]:
    """Outputs are named from the journal's folder, so that the two can move together."""
    if given["iterations"] == 0 and not given["start"]:
        raise click.UsageError("--iterations 0 renders a saved label map; name it with --from")
    shared = {name: given[name] for name in (*_HINTS, "boxes", "keep_location")}
    shared["options"] = common.settings(CutOptions, given)
    shared["finish"] = common.settings(Finish, given)

    def named(path: Path) -> Path:
        return path.relative_to(folder) if path.is_relative_to(folder) else path.absolute()

    return [
        CutJob(photo, {kind: named(path) for kind, path in plan.items()}, **shared)
        for photo, plan in zip(photos, plans, strict=True)
    ]


def _announced(job: CutJob, plan: dict[str, Path], outcome: Outcome) -> dict[str, Any]:
    """Say how a job ended, and return its report."""
    if outcome.error:
        log.error("%s", outcome.error)
        return {"error": outcome.error}
    report = outcome.report
    notes = [f"chose --box {','.join(map(str, box))}" for box in report["boxes"] if not job.boxes]
    if report["solver"] and job.options.solver == "auto":
        notes.append(f"solved by {report['solver']}")
    notes.append(f"{'kept' if outcome.resumed else 'wrote'} {', '.join(map(str, plan.values()))}")
    log.info("%s: %s", job.name, "; ".join(notes))
    return report | {"outputs": {kind: str(path) for kind, path in plan.items()}}
