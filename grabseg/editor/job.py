"""What the editor needs of a job, cutting or montage."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from grabseg.box import Box
from grabseg.editor.hints import Hints, Shape, Stroke
from grabseg.io.metadata import Metadata

DRAFT_PIXELS = 800_000
"""About the room that a laptop's screen has for the picture."""


class Objective(NamedTuple):
    """The choice of what a montage keeps where no stroke decides."""

    keep: str


Mark = Box | Stroke | Objective


class Labelling(NamedTuple):
    """Hints, and the uint8 labels that go with them, at full size or at the draft's."""

    hints: Hints
    labels: np.ndarray


class Rendering(NamedTuple):
    """A result, and its labels less any that name a pixel without data."""

    image: np.ndarray
    labels: np.ndarray


class Opening(NamedTuple):
    """The saved work that the command line asks to continue."""

    boxes: Sequence[Sequence[float]] = ()
    scribbles: Path | None = None
    start: Path | None = None


class Job(Protocol):
    """One result in the making. Strokes are answered on a draft, a copy of screen size."""

    command: str  # The subcommand that renders the result.
    stem: str
    ending: str  # With the stem, the result's default name.
    paths: Sequence[Path]
    shape: Shape
    draft_shape: Shape
    metadata: Metadata
    label_count: int  # The highest number that a stroke can have.

    def opened(self, opening: Opening) -> Labelling:
        """The first labelling: the saved one, or else what the command makes of the hints."""

    def solved(self, hints: Hints) -> Labelling:
        """What the command makes of these hints."""

    def is_fine(self, mark: Mark) -> bool:
        """Whether a mark is too small for the draft, and is to be answered at full size."""

    def corrected(self, before: Labelling, mark: Mark) -> Labelling:
        """The labelling after one more mark, changed only around that mark."""

    def sharpened(self, draft: Labelling, cells: Box) -> np.ndarray:
        """Full-size labels for a window of the draft, with boundaries on the real edges."""

    def rendered(self, labelling: Labelling) -> Rendering:
        """The result, at the size of the labels."""

    def encoded(self, image: np.ndarray) -> bytes:
        """The result as the PNG file that the command writes."""

    def source(self, index: int, *, full: bool) -> np.ndarray:
        """The photo, or one aligned frame."""

    def thumbnail(self, index: int) -> np.ndarray:
        """Like `source`, at any size, and without crowding out the pictures in use."""

    def arguments(self, hints: Hints) -> tuple[list[str], list[str]]:
        """The options that rendering needs, and those that only further editing needs."""

    def described(self, draft: Labelling) -> Mapping[str, Any]:
        """What the page has to know of this job in particular."""


def draft_shape(shape: Shape, pixels: float = DRAFT_PIXELS) -> Shape:
    """The shape of a picture's draft. A picture not much larger than that is its own draft."""
    scale = (pixels / (shape[0] * shape[1])) ** 0.5
    if scale > 0.85:
        return shape
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)
