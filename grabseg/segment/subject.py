"""One labelling problem: a photo with what the user said about one object, or about its regions."""

from typing import NamedTuple

import numpy as np

from grabseg.box import Box
from grabseg.jit import lean_kernel
from grabseg.mrf import FREE

BACKGROUND, OBJECT = 0, 1
"""Labels."""

OBJECT_STROKE, BACKGROUND_STROKE = 1, 2
"""Values in a scribble file."""

_DISPUTED = -2


class Subject(NamedTuple):
    """An object on a background, with labels 0 and 1, or any number of regions from 0 up."""

    rgb: np.ndarray  # the whole photo, (H, W, 3) uint8
    box: Box | None = None
    marks: np.ndarray | None = None  # (H, W) uint8: 0 is unmarked, and l + 1 forces label l
    label_count: int = 2
    regions: bool = False

    @property
    def frame(self) -> Box:
        return Box(0, 0, self.rgb.shape[1], self.rgb.shape[0])

    def marked(self, window: Box, shape: tuple[int, int]) -> np.ndarray:
        """The label that strokes force on each pixel of a window seen at some size, or `FREE`."""
        labels = np.full(shape, FREE, np.int8)
        if self.marks is not None:
            rows = np.arange(window.height) * shape[0] // window.height
            columns = np.arange(window.width) * shape[1] // window.width
            _scatter(np.ascontiguousarray(self.marks[window.slices]), rows, columns, labels)
        return np.maximum(labels, FREE, out=labels)

    def in_box(self, window: Box, shape: tuple[int, int]) -> tuple[slice, slice]:
        """The pixels that overlap the box, in a window seen at some size."""
        x, y, width, height = (self.box or window).relative_to(window)
        top, bottom = y * shape[0] // window.height, -(-(y + height) * shape[0] // window.height)
        left, right = x * shape[1] // window.width, -(-(x + width) * shape[1] // window.width)
        return slice(max(top, 0), bottom), slice(max(left, 0), right)

    def known(self, window: Box, shape: tuple[int, int]) -> np.ndarray:
        """Like `marked`, but all that lies outside the box is background."""
        labels, inside = np.full(shape, BACKGROUND, np.int8), self.in_box(window, shape)
        labels[inside] = self.marked(window, shape)[inside]
        return labels


@lean_kernel
def _scatter(marks: np.ndarray, rows: np.ndarray, columns: np.ndarray, labels: np.ndarray) -> None:
    """Resampling would lose thin strokes, so every marked pixel claims the cell that holds it."""
    for y in range(len(rows)):
        for x in range(len(columns)):
            if marks[y, x]:
                claim, before = marks[y, x] - 1, labels[rows[y], columns[x]]
                labels[rows[y], columns[x]] = claim if before in (FREE, claim) else _DISPUTED
