"""One picture and its boxes in, masks out: the job behind `grabseg batch`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from grabseg.batch.jobs import Product
from grabseg.errors import GrabsegError
from grabseg.io.annotations import Region
from grabseg.segment.finish_options import Finish
from grabseg.segment.options import CutOptions


@dataclass(frozen=True)
class Recipe:
    """What is made of every picture of a batch."""

    options: CutOptions
    finish: Finish
    # "runs", "pieces" (a polygon each), "outline" (one polygon for all pieces) or None.
    masks: str | None
    label_maps: bool = False
    cutouts: str = "none"  # Or one for the "picture", or one for each of its "objects".
    thumbnails: bool = False
    keep_location: bool = False


@dataclass(frozen=True)
class BoxJob:
    """The k-th box gets label k; a None keeps the place of an object that is left alone."""

    name: str
    key: str  # The start of the names of its files.
    path: Path
    boxes: Sequence[Region | None]
    recipe: Recipe
    size: tuple[int, int] | None = None
    fractions: bool = False
    embedded: bool = False

    @property
    def inputs(self) -> list[Path]:
        return [self.path]

    def files(self) -> dict[str, Path]:
        """The files that it may write: "labels", and "cutout" or the number of each object."""
        files = {"labels": Path(f"{self.key}.labels.png")} if self.recipe.label_maps else {}
        if self.recipe.cutouts == "picture":
            files["cutout"] = Path(f"{self.key}.cutout.png")
        if self.recipe.cutouts == "objects":
            for number in range(1, len(self.boxes) + 1):
                files[str(number)] = Path(f"{self.key}.cutouts", f"{number}.cutout.png")
        return files

    def __call__(self) -> Product:
        # Only a worker needs the numerical libraries.
        from grabseg.batch.box_masks import masks_of

        return masks_of(self)


@dataclass(frozen=True)
class Refusal:
    """A job known to fail, which holds the place of a bad row among the answers."""

    problem: str
    name: str = ""
    key: str = ""
    inputs: Sequence[Path] = ()

    def __call__(self) -> Product:
        raise GrabsegError(self.problem)
