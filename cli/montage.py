"""`grabseg montage`: combine a stack of photos into one."""

import json
import logging
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from grabseg.choices import OBJECTIVES, SEAMS
from grabseg.composite.options import MontageOptions
from grabseg.io.outputs import Output, plan_outputs, without_results, write_atomically

from . import common

log = logging.getLogger(__name__)


def _parse_takes(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list:
    takes = []
    for text in given:
        parts = re.fullmatch(
            r"(\d+):" + ",".join([r"(-?\d+(?:\.\d*)?)"] * 4), text.replace(" ", "")
        )
        if not parts:
            raise click.BadParameter(f"{text!r} is not N:X,Y,W,H, such as 2:40,30,120,160")
        takes.append((int(parts[1]), [float(number) for number in parts.groups()[1:]]))
    return takes


def _progress(steps: Iterator, name: str, count: int) -> Iterator:
    """A bar on a terminal, and one line for each pass elsewhere."""
    hidden = not log.isEnabledFor(logging.INFO)
    with click.progressbar(steps, count, name, hidden, show_pos=True, file=sys.stderr) as bar:
        yield from bar


@click.command()
@click.argument("paths", metavar="FRAME...", nargs=-1, required=True, type=common.INPUT)
@click.option(
    "--keep",
    type=click.Choice(OBJECTIVES),
    help="What to prefer. Default: any with --take or strokes on several frames, else common.",
)
@click.option(
    "--scribbles", type=common.INPUT, metavar="PNG", help="Strokes: k takes from the k-th frame."
)
@click.option(
    "--take",
    multiple=True,
    callback=_parse_takes,
    metavar="N:X,Y,W,H",
    help="Take this box from frame N; may be repeated.",
)
@click.option(
    "--seam",
    type=click.Choice(SEAMS),
    default="color",
    show_default=True,
    help="What must match across a seam.",
)
@click.option(
    "--reference",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="The frame whose view and exposure the result has (default 1).",
)
@click.option("--align/--no-align", default=True, help="Register hand-held frames (the default).")
@click.option("--blend/--no-blend", default=True, help="Hide seams (the default), or copy exactly.")
@common.picture_options
@common.solver_options
def command(paths: tuple[Path, ...], reference: int, as_json: bool, **given: Any) -> None:
    """Combine a stack of photos into one. Frames count from 1, in the order given.

    \b
    Examples:
      grabseg montage square/*.jpg                        # remove passers-by
      grabseg montage macro/*.tif --keep sharpest -o sharp.tif
      grabseg montage a.jpg b.jpg --take 2:410,80,90,120  # swap one face
    """
    options, files = common.settings(MontageOptions, given), without_results(paths)
    if len(files) < 2:
        raise click.UsageError("a montage needs two or more frames")
    if not all(1 <= n <= len(files) for n in [reference, *dict(given["take"])]):
        raise click.UsageError(f"--reference and --take need a frame from 1 to {len(files)}")
    if options.iterations == 0 and not given["start"]:
        raise click.UsageError("--iterations 0 only renders a label map; name one with --from")
    kinds = {
        "output": Output(given["output"], ".png", default=True),
        "labels": Output(given["labels"], ".labels.png", default=True, suffixes=[".png"]),
        "preview": Output(given["preview"], ".preview.png"),
    }
    with common.wrong_usage():
        [outputs] = plan_outputs(["montage"], kinds, [*files, given["scribbles"], given["start"]])
    common.check_standard_output(outputs.values(), as_json=as_json)
    report = _run(files, reference, options, outputs, given)
    if as_json:
        click.echo(json.dumps(report))


def _run(
    files: list[Path],
    reference: int,
    options: MontageOptions,
    outputs: dict[str, Path],
    given: dict[str, Any],
) -> dict[str, Any]:
    """Read, combine and write; return the report."""
    from grabseg.composite.frames import canvas_of, in_parallel
    from grabseg.composite.legend import preview, shares
    from grabseg.composite.montage import combine
    from grabseg.composite.stack import Stack
    from grabseg.io.encoders import encode_picture
    from grabseg.io.hints import encode_labels, read_labels, read_scribbles
    from grabseg.io.stacks import open_frames

    frames, metadata = open_frames(files, reference)
    *_, width, height = canvas_of(frames, reference)
    shape = (height, width)
    scribbles = given["scribbles"] and read_scribbles(given["scribbles"], shape)
    init = given["start"] and read_labels(given["start"], shape)
    align, blend = given["align"], given["blend"]
    stack = Stack(frames, reference=reference, align=align, blend=blend, progress=_progress)
    result = combine(stack, options, scribbles=scribbles, take=given["take"], init=init)
    if options.iterations != 0:
        log.info("used --keep %s and --solver %s", result.keep, result.solver)

    def encode(kind: str) -> bytes:
        suffix = outputs[kind].suffix
        if kind == "labels":
            return encode_labels(result.labels)
        if kind == "preview":
            return encode_picture(
                preview(result.image, result.labels, [f.name for f in files]), suffix
            )
        return encode_picture(
            result.image, suffix, metadata, camera=True, location=given["keep_location"]
        )

    for path, data in zip(outputs.values(), in_parallel(encode, outputs), strict=True):
        write_atomically(path, data)
        log.info("wrote %s", path)
    return {
        "keep": result.keep,
        "solver": result.solver,
        "width": width,
        "height": height,
        "frames": [
            {"file": frame.name, "share": share, "resampled": motion is not None}
            for frame, share, motion in zip(
                frames, shares(result.labels, len(frames)), stack.motions, strict=True
            )
        ],
        **{kind: str(path) for kind, path in outputs.items()},
    }
