"""From strokes painted in an image editor to region numbers."""

from functools import reduce

import cv2
import numpy as np

from grabseg.errors import GrabsegError
from grabseg.palette import NAMED, PALETTE
from grabseg.pixels import rgb8, split_alpha, to_depth

# The named colours, then white for the object and black for the background, as in a mask.
_BRUSHES = np.array([*NAMED.values(), (255, 255, 255), (0, 0, 0)], np.float32)
_BRUSH_NUMBERS = np.array([*range(1, len(NAMED) + 1), 1, 2], np.uint8)
_MOST_PAINTS = 10_000  # Brushes make fewer colours than this; a photo on white makes more.
_PHOTO_ADVICE = "looks like a photo; save the layer of strokes alone, without the photo"
_SHIFTS = np.array([16, 8, 0], np.int32)  # Pack a colour into one integer.
_FAINTEST = 16  # Of 255: anything weaker is compression noise.


def painted_numbers(pixels: np.ndarray) -> np.ndarray:
    """The region number of each pixel of strokes on a transparent, black or white layer."""
    colour, alpha = rgb8(pixels), split_alpha(to_depth(pixels, np.uint8))[1]
    if alpha is not None and alpha.min() < 255:
        paper, strength = None, alpha
    else:
        paper = _paper(colour)
        strength = _largest_channel(255 - colour if paper else colour)
    # The outline of a soft stroke is where it falls to half its strength.
    marked = np.flatnonzero(strength >= max((int(strength.max()) + 1) // 2, _FAINTEST))
    codes = colour.reshape(-1, 3)[marked] @ (1 << _SHIFTS)
    codes, paint_of = np.unique(codes, return_inverse=True)
    if paper is not None and len(codes) > _MOST_PAINTS:
        raise GrabsegError(_PHOTO_ADVICE)
    paints = codes[:, None] >> _SHIFTS & 255
    # For each paint, the numbers that it may stand for, best first.
    choices = np.c_[palette_numbers(paints).clip(min=0), _nearest_brushes(paints, paper)]

    def best_of(allowed: np.ndarray) -> np.ndarray:
        numbers = np.zeros(strength.shape, np.uint8)
        best = choices[np.arange(len(paints)), allowed[choices].argmax(axis=1)]
        numbers.ravel()[marked] = (best * allowed[best])[paint_of]
        return numbers

    numbers = best_of(np.arange(256) > 0)
    real = _real_regions(numbers, colour)
    return best_of(real) if real.any() else numbers


def is_grey(pixels: np.ndarray) -> bool:
    """Whether the colour channels are all equal."""
    colour = split_alpha(pixels)[0]
    return all(np.array_equal(colour[..., 0], colour[..., c]) for c in range(1, colour.shape[2]))


def palette_numbers(colours: np.ndarray) -> np.ndarray:
    """The palette's number for each RGB colour, or -1 where the palette lacks it."""
    table = np.zeros((256, 256, 256), np.int16)
    table[*PALETTE.T] = np.arange(1, len(PALETTE) + 1)
    return table[*np.moveaxis(colours, -1, 0)] - 1


def flat(picture: np.ndarray, size: int) -> np.ndarray:
    """Which pixels lie in the middle of a square of one colour."""
    spread = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((size, size), np.uint8))
    return _largest_channel(spread) == 0


def _largest_channel(picture: np.ndarray) -> np.ndarray:
    return reduce(np.maximum, np.moveaxis(np.atleast_3d(picture), 2, 0))


def _paper(colour: np.ndarray) -> int:
    """The grey level, black or white, that opaque strokes were painted on."""
    black = np.count_nonzero(_largest_channel(colour) < _FAINTEST)
    white = np.count_nonzero(_largest_channel(255 - colour) < _FAINTEST)
    area = colour.shape[0] * colour.shape[1]
    if black + white < area / 2 and flat(colour, 3).mean() < 0.75:
        raise GrabsegError(_PHOTO_ADVICE)
    if white == area or not is_grey(colour):
        return 255 if white > black else 0
    if np.any(flat(colour, 5) & (np.abs(colour[..., 0] - np.int16(128)) < 64)):
        raise GrabsegError("has strokes in shades of grey; paint them green, red, blue and so on")
    return 0


def _nearest_brushes(paints: np.ndarray, paper: int | None) -> np.ndarray:
    """For each colour, the numbers of all the brushes, nearest first.

    Colours are compared at full saturation and brightness, so a dark or pale green is green.
    """
    least, chroma = paints.min(axis=1, keepdims=True), np.ptp(paints, axis=1, keepdims=True)
    grey = 255 * (least > 127) if paper is None else 255 - paper
    colours = np.where(chroma > 2 * _FAINTEST, 255 * (paints - least) / chroma.clip(min=1), grey)
    distances = (_BRUSHES**2).sum(axis=1) - 2 * colours @ _BRUSHES.T
    return _BRUSH_NUMBERS[distances.argsort(axis=1, kind="stable")]


def _real_regions(numbers: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Which numbers were painted, as opposed to mixed where two soft strokes overlap.

    A mixture is nowhere flat, and borders on other strokes about as much as on the empty layer.
    """
    borders = np.zeros((256, 2), np.int64)
    for one, other in (numbers[1:], numbers[:-1]), (numbers[:, 1:], numbers[:, :-1]):
        differ = one != other
        for own, beside in (one[differ], other[differ]), (other[differ], one[differ]):
            np.add.at(borders, (own, np.minimum(beside, 1)), 1)
    real = borders[:, 0] > 2 * borders[:, 1]
    real[numbers[flat(colour, 3) & (numbers > 0)]] = True
    real[0] = False
    return real
