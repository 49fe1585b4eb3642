"""What the user has drawn on one picture, kept as geometry so that it can be had at any size."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.pyramid import resize_labels

Shape = tuple[int, int]

_FRACTION_BITS = 4


class Stroke(NamedTuple):
    """A line of a round brush, in pixels of the full-size picture."""

    label: int  # As in a scribble file.
    radius: float
    points: np.ndarray  # (N, 2) of x, y

    def draw(self, canvas: np.ndarray, full: Shape, value: int) -> None:
        """Draw on a canvas that shows the whole picture at some size."""
        scale = np.divide(canvas.shape, full)[::-1]
        # OpenCV measures from the centres of pixels, and draws nothing for a single point.
        line = np.rint((self.points * scale - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
        thickness = max(round(2 * self.radius * scale.max()) - 1, 1)
        line = np.vstack([line, line[-1]])
        cv2.polylines(canvas, [line], False, value, thickness, shift=_FRACTION_BITS)

    def covered(self, shape: Shape, full: Shape) -> np.ndarray:
        """The mask of the pixels under this stroke."""
        canvas = np.zeros(shape, np.uint8)
        self.draw(canvas, full, 1)
        return canvas.view(bool)


@dataclass(frozen=True, eq=False)
class Hints:
    """The boxes and strokes on a picture of the full size `shape`."""

    shape: Shape
    boxes: tuple[Box, ...] = ()
    strokes: tuple[Stroke, ...] = ()
    underlay: tuple[np.ndarray, ...] = ()  # A scribble file, at full size and at the draft's.
    keep: str | None = None  # The objective of a montage.

    def over(self, scribbles: np.ndarray | None, draft: Shape) -> "Hints":
        """These hints, over the strokes of a scribble file."""
        if scribbles is None:
            return self
        # Widening the strokes first lets the thinnest survive in the draft.
        cell = np.ones(-(-np.array(self.shape) // draft), np.uint8)
        return replace(
            self, underlay=(scribbles, resize_labels(cv2.dilate(scribbles, cell), draft))
        )

    def adding(self, mark: Box | Stroke) -> "Hints":
        if isinstance(mark, Box):
            return replace(self, boxes=(*self.boxes, mark))
        return replace(self, strokes=(*self.strokes, mark))

    def scribbles(self, shape: Shape) -> np.ndarray:
        """All strokes as numbers, at full size or at the draft's."""
        under = [layer for layer in self.underlay if layer.shape == shape]
        canvas = under[0].copy() if under else np.zeros(shape, np.uint8)
        for stroke in self.strokes:
            stroke.draw(canvas, self.shape, stroke.label)
        return canvas

    def boxes_at(self, shape: Shape) -> list[Box]:
        return [rescaled(box, self.shape, shape) for box in self.boxes]


def rescaled(box: Box, old: Shape, new: Shape) -> Box:
    """A box of a picture of one shape, on the same picture in another."""
    return Box.within(np.tile(np.divide(new, old)[::-1], 2) * box, new)
