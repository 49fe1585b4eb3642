"""`grabseg batch`: turn the boxes of a data set into masks."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from grabseg.io.outputs import STANDARD_STREAM
from grabseg.segment.options import CutOptions

from . import common
from .many import jobs_option, progress

if TYPE_CHECKING:
    from grabseg.batch.box_job import Recipe
    from grabseg.batch.boxes import Batch

log = logging.getLogger(__name__)

_MASKS = {"png": None, "coco": "runs", "yolo": "outline", "labelme": "pieces"}


@click.command("batch")
@click.argument("boxes", type=common.INPUT)
@click.option(
    "--images",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder of pictures, if they are not beside BOXES or in images/.",
)
@click.option(
    "-o", "--output", type=common.OUTPUT, metavar="OUT", help="A folder; for coco, a JSON file."
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(_MASKS)),
    help="Label maps and cut-outs (png), or annotations. Default: png, or coco for a .json file.",
)
@click.option("--polygons", is_flag=True, help="COCO polygons instead of run lengths.")
@click.option(
    "--cutouts",
    type=click.Choice(["picture", "objects", "none"]),
    help="A cut-out for each picture (the default for png), for each object, or none.",
)
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address.")
@common.finish_options
@common.location_option
@common.json_option
@common.quiet_option
@common.cut_options
@common.solver_options
def command(boxes: Path, output: str | None, as_json: bool, **given: Any) -> None:
    """Turn boxes into masks, with a confidence for each and a contact sheet to check them.

    BOXES is CSV, JSON Lines or COCO, or a folder of YOLO, Pascal VOC or labelme files. With -,
    rows come from standard input, and each is answered with a line of JSON. After an
    interruption, the same command resumes.

    \b
    Examples:
      grabseg batch boxes.csv -o masks/
      grabseg batch instances.json --images train/ --format coco -o masks.json
      echo '{"image": "photo.jpg", "box": [40, 30, 320, 240]}' | grabseg batch -
    """
    from grabseg.batch.boxes import Batch
    from grabseg.batch.destination import Destination
    from grabseg.batch.executors import executor_for
    from grabseg.io.datasets import read_dataset

    as_json = as_json or (str(boxes) == STANDARD_STREAM and output != STANDARD_STREAM)
    kind = _format(output, given["kind"], as_json=as_json)
    recipe = _recipe(output, kind, given)
    dataset = read_dataset(boxes, given["images"])
    total = len(dataset.listed) or None
    with common.wrong_usage():
        batch = Batch(dataset, recipe, Destination(dataset, Path(output), kind) if output else None)
    executor = executor_for(total, recipe.options, given["jobs"], given["scheduler"])
    with batch.run(executor) as answers, progress(answers, total, printing=as_json) as counted:
        for answer in counted:
            if as_json:
                click.echo(json.dumps(answer, default=list))
    _announce(batch)
    if batch.problems:
        raise click.exceptions.Exit(1)


def _format(output: str | None, kind: str | None, *, as_json: bool) -> str:
    """The format, checked against the output."""
    if not output:
        if not as_json:
            raise click.UsageError("name the output with -o, or print the masks with --json")
        if kind not in (None, "coco"):
            raise click.UsageError(f"--format {kind} needs a folder; name it with -o")
        return "coco"
    is_folder = output.endswith("/") or Path(output).is_dir()
    is_file = not is_folder and (output == STANDARD_STREAM or output.lower().endswith(".json"))
    kind = kind or ("coco" if is_file else "png")
    if kind == "coco" and is_folder:
        raise click.UsageError("--format coco writes one JSON file; -o names a folder")
    if kind != "coco" and is_file:
        raise click.UsageError(f"--format {kind} writes a folder; -o names a file")
    if output == STANDARD_STREAM and as_json:
        raise click.UsageError("--json and -o - cannot share standard output")
    return kind


def _recipe(output: str | None, kind: str, given: dict[str, Any]) -> "Recipe":
    from grabseg.batch.box_job import Recipe
    from grabseg.segment.finish_options import Finish

    finish = common.settings(Finish, given)
    cutouts = given["cutouts"] or ("picture" if kind == "png" else "none")
    if given["iterations"] == 0:
        raise click.UsageError("--iterations must be 1 or more")
    if given["polygons"] and kind == "png":
        raise click.UsageError("--polygons goes with --format coco")
    if kind == "coco" and cutouts != "none":
        raise click.UsageError("cut-outs need a folder: use -o with --format png")
    if cutouts == "none" and (finish.matte or finish.crop or finish.background):
        log.warning("--matte, --crop and --background change only cut-outs, and none is written")
    return Recipe(
        common.settings(CutOptions, given),
        finish,
        masks="pieces" if kind == "coco" and given["polygons"] else _MASKS[kind],
        label_maps=kind == "png",
        cutouts=cutouts,
        thumbnails=output not in (None, "", STANDARD_STREAM),
        keep_location=given["keep_location"],
    )


def _announce(batch: "Batch") -> None:
    if place := batch.destination:
        notes = [f"wrote {batch.objects:,} mask{'s' * (batch.objects != 1)} to {place.out}"]
        if batch.resumed:
            notes.append(f"{batch.resumed:,} of the pictures had been done before")
        if batch.problems:
            notes.append(f"{len(batch.problems):,} failed")
        if place.journal:
            notes.append(f"check them in {place.sheet_path}")
        log.info("%s", "; ".join(notes))
