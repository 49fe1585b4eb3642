"""One picture file in, its output files out: the job behind `grabseg cut`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grabseg.batch.jobs import Product
from grabseg.io.outputs import STANDARD_STREAM
from grabseg.segment.finish_options import Finish
from grabseg.segment.options import CutOptions


@dataclass(frozen=True)
class CutJob:
    """A picture, its hints, and names for any of cutout, labels, mask, uncertainty and preview."""

    image: Path
    outputs: Mapping[str, Path]
    boxes: Sequence[Sequence[float]] = ()
    scribbles: Path | None = None
    trimap: Path | None = None
    start: Path | None = None
    options: CutOptions = field(default_factory=CutOptions)
    finish: Finish = field(default_factory=Finish)
    keep_location: bool = False

    @property
    def name(self) -> str:
        return "standard input" if str(self.image) == STANDARD_STREAM else str(self.image)

    @property
    def key(self) -> str:
        return key_of(self.image)

    @property
    def inputs(self) -> list[Path]:
        return [path for path in (self.image, self.scribbles, self.trimap, self.start) if path]

    def __call__(self) -> Product:
        # Only the process that does the job needs the numerical libraries.
        from grabseg.batch.cut_files import files_of

        return files_of(self)


def key_of(image: Path) -> str:
    """The whole path, so that the next card's IMG_0001.jpg never replaces this one's results."""
    return str(image.absolute())
