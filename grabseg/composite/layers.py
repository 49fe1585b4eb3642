"""A picture placed on the canvas, at full size or reduced."""

from typing import NamedTuple

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.jit import kernel
from grabseg.pixels import split_alpha

NONE, PART, WHOLE = 0, 128, 255
"""How much of a pixel holds data. Only the pixels of a reduced layer can hold part."""

_AS_COVER = np.array([NONE, *[PART] * 254, WHOLE], np.uint8)


class Layer(NamedTuple):
    """Pixels that fill only their own box, so that a wide panorama costs no more than its parts."""

    box: Box
    colour: np.ndarray  # (height, width, channels)
    cover: np.ndarray | None  # (height, width) uint8; None if every pixel is whole

    @classmethod
    def of(cls, pixels: np.ndarray, x: int = 0, y: int = 0) -> "Layer":
        """A picture with its top left corner at x, y, cropped to where its alpha is not 0."""
        colour, alpha = split_alpha(pixels)
        box, cover = Box(0, 0, *colour.shape[1::-1]), None
        if alpha is not None:
            has_data = alpha > 0
            box = Box.around(has_data) or Box(0, 0, 1, 1)
            if not has_data[box.slices].all():
                cover = has_data[box.slices] * np.uint8(WHOLE)
        placed = box._replace(x=box.x + x, y=box.y + y)
        return cls(placed, np.ascontiguousarray(colour[box.slices]), cover)

    def cover_map(self) -> np.ndarray:
        """The cover as an array, even where it is all whole."""
        return np.full(self.colour.shape[:2], WHOLE, np.uint8) if self.cover is None else self.cover

    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.colour, cv2.COLOR_RGB2GRAY)

    def cropped(self, box: Box) -> "Layer":
        """A view of the part in a box of the canvas that lies within this layer's."""
        window = box.relative_to(self.box).slices
        return Layer(box, self.colour[window], None if self.cover is None else self.cover[window])

    def halved(self, canvas: tuple[int, int]) -> "Layer":
        """This layer on a canvas of half the size."""
        box = half_box(self.box)
        return Layer(box, halve(self.colour, self.box), halve_cover(self.cover, self.box, canvas))

    def thinned(self, canvas: tuple[int, int]) -> "Layer":
        """Like `halved`, but with the colours of two pixels of each block in place of their mean.

        Means would hide that two textures are out of step, and so invite seams through them.
        """
        even = _whole_blocks(self.colour, self.box)
        # Copying three bytes at a time is several times faster than copying single ones.
        pixels = even.view("V3")[..., 0]
        pairs = np.dstack([pixels[::2, ::2], pixels[1::2, 1::2]]).view(np.uint8)
        return Layer(half_box(self.box), pairs, halve_cover(self.cover, self.box, canvas))

    def locate(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The flat index of the nearest pixel to each canvas position, and the cover there."""
        x, y, width, height = self.box
        row, column = (rows - y).clip(0, height - 1), (columns - x).clip(0, width - 1)
        index = row.astype(np.intp) * width + column
        cover = np.uint8(WHOLE) if self.cover is None else self.cover.take(index)
        return index, cover * ((row == rows - y) & (column == columns - x))

    def colours_at(self, index: np.ndarray) -> np.ndarray:
        return self.colour.reshape(-1, self.colour.shape[2]).take(index, axis=0)


EMPTY = Layer(Box(0, 0, 1, 1), np.zeros((1, 1, 3), np.uint8), np.full((1, 1), NONE, np.uint8))


def half_shape(shape: tuple[int, int]) -> tuple[int, int]:
    return (shape[0] + 1) // 2, (shape[1] + 1) // 2


def half_box(box: Box) -> Box:
    x, y = box.x // 2, box.y // 2
    return Box(x, y, (box.x + box.width + 1) // 2 - x, (box.y + box.height + 1) // 2 - y)


def halve(values: np.ndarray, box: Box) -> np.ndarray:
    """The means of the canvas's 2x2 blocks, for values that fill `box`."""
    half = cv2.resize(
        _whole_blocks(values, box), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
    )
    return half.reshape(half.shape[:2] + values.shape[2:])


def halve_cover(cover: np.ndarray | None, box: Box, canvas: tuple[int, int]) -> np.ndarray | None:
    """The cover of the canvas's 2x2 blocks. Sticking out of the canvas leaves a block whole."""
    top, bottom, left, right = _margins(box)
    bottom *= box.y + box.height < canvas[0]
    right *= box.x + box.width < canvas[1]
    if cover is None and not top + bottom + left + right:
        return None
    known = np.full((box.height, box.width), WHOLE, np.uint8) if cover is None else cover
    padded = cv2.copyMakeBorder(known, top, bottom, left, right, cv2.BORDER_CONSTANT, value=NONE)
    return cv2.LUT(halve(padded, Box(0, 0, *padded.shape[::-1])), _AS_COVER)


def _whole_blocks(values: np.ndarray, box: Box) -> np.ndarray:
    margins = _margins(box)
    return cv2.copyMakeBorder(values, *margins, cv2.BORDER_REPLICATE) if any(margins) else values


def _margins(box: Box) -> tuple[int, int, int, int]:
    """The rows and columns (top, bottom, left, right) that complete a box's 2x2 blocks."""
    return box.y % 2, (box.y + box.height) % 2, box.x % 2, (box.x + box.width) % 2


def overlap(first: Box, second: Box) -> Box | None:
    x, y = max(first.x, second.x), max(first.y, second.y)
    width = min(first.x + first.width, second.x + second.width) - x
    height = min(first.y + first.height, second.y + second.height) - y
    return Box(x, y, width, height) if width > 0 and height > 0 else None


def cells_holding(labels: np.ndarray, side: int, label_count: int) -> np.ndarray:
    """For each label, a uint8 map of the square cells that hold it."""
    cells = np.zeros((label_count, *(-(-length // side) for length in labels.shape)), np.uint8)
    _mark_cells(labels.astype(np.uint16, copy=False), side, cells)
    return cells


@kernel
def _mark_cells(labels: np.ndarray, side: int, cells: np.ndarray) -> None:
    for y in range(labels.shape[0]):
        row = y // side
        for column in range(cells.shape[2]):
            for x in range(column * side, min((column + 1) * side, labels.shape[1])):
                cells[labels[y, x], row, column] = 1
