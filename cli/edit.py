"""`grabseg edit`: draw boxes and strokes in a browser."""

import logging
import threading
import time
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from grabseg.composite.options import MontageOptions
from grabseg.errors import GrabsegError
from grabseg.io.outputs import PICTURE_FORMATS, without_results
from grabseg.segment.options import CutOptions

from . import common, cut, montage

if TYPE_CHECKING:
    from grabseg.editor.document import Document

log = logging.getLogger(__name__)

_OF_CUT = {option.name: option for option in cut.command.params}
_OF_MONTAGE = {option.name: option for option in montage.command.params}
_CUT_ONLY = ("boxes", "matte", "prior", "components", "superpixels", "model")
_MONTAGE_ONLY = ("keep", "seam", "reference", "align", "blend")
_SHARED = ("solver", "smoothness", "seed", "keep_location")


@click.command("edit")
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True, type=common.INPUT)
@click.option("--montage", "stack", is_flag=True, help="Combine the images, instead of cutting.")
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="FOLDER",
    help="Where to save; by default the current folder.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default a free one."
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--scribbles", type=common.INPUT, metavar="PNG", help="Continue with these strokes.")
@click.option("--from", "start", type=common.INPUT, metavar="LABELS", help="Continue from here.")
@click.option(
    "--box",
    "boxes",
    type=_OF_CUT["boxes"].type,
    multiple=True,
    metavar="X,Y,W,H",
    help="Continue with this box; repeat for more.",
)
def command(images: tuple[Path, ...], port: int, no_browser: bool, **given: Any) -> None:
    """Draw boxes and strokes in a browser, and see the result after each.

    Saving writes the full-size result, its label map and the hints, and shows the commands that
    render them again and open them again. The other options are those of cut, or with
    --montage those of montage.

    \b
    Examples:
      grabseg edit photo.jpg
      grabseg edit shop/*.jpg --prior sam -o cutouts/
      grabseg edit --montage family/*.jpg --keep any
    """
    paths = without_results(images)
    _check(paths, given)
    documents = _montage(paths, given) if given["stack"] else _cuts(paths, given)
    from grabseg.editor.server import serving

    with serving(documents, port) as address, suppress(KeyboardInterrupt):
        with suppress(KeyboardInterrupt):
            click.echo(address)
            log.info("the editor is at that address; press Ctrl-C here when you are done")
            if not no_browser:  # Opening waits for some browsers to close.
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            _wait_for_interrupt()
        if unsaved := ", ".join(d.job.stem for d in documents if d.status == "unsaved"):
            log.warning("not saved: %s; save in the page, or press Ctrl-C again", unsaved)
            _wait_for_interrupt()


command.params += [_OF_CUT[name] for name in _CUT_ONLY[1:]]
command.params += [_OF_MONTAGE[name] for name in _MONTAGE_ONLY + _SHARED]


def _check(paths: Sequence[Path], given: dict[str, Any]) -> None:
    context, stack = click.get_current_context(), given["stack"]
    for option in context.command.params:
        unused = option.name in (_CUT_ONLY if stack else _MONTAGE_ONLY)
        if unused and context.get_parameter_source(str(option.name)) != ParameterSource.DEFAULT:
            needs = "does not combine with" if stack else "needs"
            raise click.UsageError(f"{option.opts[0]} {needs} --montage")
    if stack and len(paths) < max(given["reference"], 2):
        raise click.UsageError("--montage needs two or more frames, and --reference among them")
    if not stack and len(paths) > 1 and (given["boxes"] or given["scribbles"] or given["start"]):
        raise click.UsageError("--box, --scribbles and --from continue the work on one photo")
    if given["folder"].suffix.lower() in PICTURE_FORMATS:
        raise click.UsageError("-o names the folder to save in, not a file")
    for path in paths:
        if str(path) == "-" or path.is_fifo():
            raise GrabsegError(f"{path}: the editor reads files, not pipes; save the picture first")


def _cuts(paths: Sequence[Path], given: dict[str, Any]) -> list["Document"]:
    options = common.settings(CutOptions, given)
    from grabseg.editor.cutting import Cutting
    from grabseg.editor.document import Document
    from grabseg.editor.job import Opening

    finish = {name: given[name] for name in ("matte", "keep_location")}
    jobs = [Cutting(path, options, **finish) for path in paths]
    opening = Opening(given["boxes"], given["scribbles"], given["start"])
    documents = [Document(job, given["folder"], opening) for job in jobs]
    jobs[0].warm_up()
    return documents


def _montage(paths: Sequence[Path], given: dict[str, Any]) -> list["Document"]:
    options = common.settings(MontageOptions, given)
    from grabseg.editor.document import Document
    from grabseg.editor.job import Opening
    from grabseg.editor.montaging import Montaging

    log.info("preparing %d frames", len(paths))
    stacking = {name: given[name] for name in ("reference", "align", "blend", "keep_location")}
    opening = Opening((), given["scribbles"], given["start"])
    return [Document(Montaging(paths, options, **stacking), given["folder"], opening)]


def _wait_for_interrupt() -> None:
    while True:
        time.sleep(0.2)  # A signal that lands on another thread does not end a long sleep.
