"""The part of a photo that SAM looks at, and the way between its pixels and SAM's grid."""

from functools import lru_cache
from threading import Lock
from typing import TYPE_CHECKING

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.pyramid import resize_labels
from grabseg.segment import colour, sam_model
from grabseg.segment.sam_masks import Prompt
from grabseg.segment.subject import Subject

if TYPE_CHECKING:
    from grabseg.segment.sam_network import Embedding

_SMALLEST_CROP = 900
"""A crop much smaller than the network's input would show it no more detail."""

_LARGEST_SHARE = 1 / 3
"""Of a crop's side, what a box may span. Crops overlap by half, so one holds it with a margin."""

_KEPT_EMBEDDINGS = 12
"""Enough for a 12 MP photo and a row of its crops of each size, at 11 to 20 MB each."""

_ONE_AT_A_TIME = Lock()
"""Threads wait for each other, rather than each load the network or encode the same photo."""


def crop_for(box: Box | None, frame: Box) -> Box:
    """The whole photo or, for a small box in a large one, a square from a fixed set.

    Because the set is fixed, boxes near each other share a crop, and so its encoding.
    """
    side = max(frame.width, frame.height)
    if box is None:
        return frame
    while side // 2 >= max(_SMALLEST_CROP, max(box.width, box.height) / _LARGEST_SHARE):
        side = -(-side // 2)
    x, width = _span_around(box.x + box.width / 2, side, frame.width)
    y, height = _span_around(box.y + box.height / 2, side, frame.height)
    return Box(x, y, width, height)


def _span_around(middle: float, side: int, length: int) -> tuple[int, int]:
    side = min(side, length)
    start = round(2 * middle / side - 1) * side // 2
    return min(max(start, 0), length - side), side


class View:
    """An encoded crop. SAM's masks cover it with a square grid, whatever its shape."""

    def __init__(self, subject: Subject, model: str, box: Box | None) -> None:
        self.crop = crop_for(box, subject.frame)
        with _ONE_AT_A_TIME:
            self.network = sam_model.load(model)
            picture = colour.resized(subject.rgb[self.crop.slices], (self.network.size,) * 2)
            self.embedding = _encoded(model, picture.tobytes())
        self.cells = self.network.size // 4
        # Scattered straight onto a finer grid than the photo's, a stroke would fall apart.
        shape = min(self.crop.height, self.cells), min(self.crop.width, self.cells)
        self.marked = resize_labels(subject.marked(self.crop, shape), (self.cells,) * 2)

    def decode(self, prompt: Prompt) -> tuple[np.ndarray, np.ndarray]:
        return self.network.decode(self.embedding, prompt)

    def corners(self, box: Box | None) -> np.ndarray | None:
        """A box of the photo as its two corners, in fractions of the crop."""
        if box is None:
            return None
        x, y, width, height = box.relative_to(self.crop)
        return (np.array([[x, y], [x + width, y + height]]) / self.crop[2:]).clip(0, 1)

    def box_around(self, cells: np.ndarray) -> Box:
        """The box of the photo that holds the set cells of the grid; the crop, if none is set."""
        box = Box.around(cells) or Box(0, 0, self.cells, self.cells)
        pixels = np.multiply(box, np.tile(self.crop[2:], 2)) / self.cells
        inner = Box.within(pixels, (self.crop.height, self.crop.width))
        return inner._replace(x=self.crop.x + inner.x, y=self.crop.y + inner.y)

    def resampled(self, logits: np.ndarray, window: Box, shape: tuple[int, int]) -> np.ndarray:
        """Logits on the grid, interpolated for a window of the photo seen at some size."""
        cells_per_pixel = self.cells / np.array(self.crop[2:])
        step = cells_per_pixel * window[2:] / shape[::-1]
        first = cells_per_pixel * window.relative_to(self.crop)[:2] + step / 2 - 0.5
        return cv2.warpAffine(
            logits,
            np.column_stack([np.diag(step), first]),
            shape[::-1],
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )


@lru_cache(maxsize=_KEPT_EMBEDDINGS)
def _encoded(model: str, pixels: bytes) -> "Embedding":
    """Keyed on the pixels, so that later boxes and later strokes find a picture encoded."""
    network = sam_model.load(model)
    return network.encode(np.frombuffer(pixels, np.uint8).reshape(network.size, network.size, 3))
