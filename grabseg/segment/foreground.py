"""The object's own colour in partly transparent pixels, with the backdrop's colour taken out.

Each pixel gives one equation, I = aF + (1 - a)B, for two unknowns. F and B are taken to be smooth:
from coarse to fine, each is averaged over the pixels that show it, and then made to fit again.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from grabseg.pixels import to_depth
from grabseg.segment.edges import SoftPixels, batches, unmixing

_SMOOTH_AREA = 150_000  # Smooth fields need no more pixels than this.
_ROUNDS = 3


def soft_pixels(image: np.ndarray, alpha: np.ndarray) -> Iterator[SoftPixels]:
    """The partly transparent pixels of an 8-bit RGB image with 8-bit alpha, in batches."""
    height, width = alpha.shape
    scale = min((_SMOOTH_AREA / alpha.size) ** 0.5, 1)
    small = [to_depth(shrunk(full, scale), np.float32) for full in (image, alpha)]
    front, back = _smooth_colours(*small)
    for rows, columns in batches((alpha > 0) & (alpha < 255)):
        nearest = rows * front.shape[0] // height, columns * front.shape[1] // width
        opacity, colour = (to_depth(full[rows, columns], np.float32) for full in (alpha, image))
        behind = back[nearest]
        correction = unmixing(colour - behind, front[nearest] - behind, opacity)
        yield SoftPixels(rows, columns, opacity, correction)


def shrunk(picture: np.ndarray, scale: float) -> np.ndarray:
    """A smaller picture, of at least one pixel."""
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _smooth_colours(image: np.ndarray, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Local averages of F and of B, everywhere."""
    if max(alpha.shape) <= 2:
        return image, image
    coarse = _smooth_colours(shrunk(image, 0.5), shrunk(alpha, 0.5))
    front, back = (cv2.resize(field, alpha.shape[::-1]) for field in coarse)
    a = cv2.merge([alpha] * 3)
    for _ in range(_ROUNDS):
        misfit = (image - back - a * (front - back)) / (a * a + (1 - a) ** 2)
        front, back = _average(front + a * misfit, a), _average(back + (1 - a) * misfit, 1 - a)
    return front, back


def _average(colours: np.ndarray, shown: np.ndarray) -> np.ndarray:
    weight = shown * shown + 1e-4
    return (cv2.blur(colours * weight, (3, 3)) / cv2.blur(weight, (3, 3))).clip(0, 1)
