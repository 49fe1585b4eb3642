"""Soft alpha for hair and fur, from a trimap.

Closed-form matting follows fine detail, but carries information only a short way. So a guess from
sampled colours is made and smoothed at a small size, and each finer level only repairs the detail.
"""

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.pixels import to_depth
from grabseg.segment.alpha_sampling import sampled_alpha
from grabseg.segment.alpha_smoothing import smoothed_alpha

_COARSE_UNKNOWNS, _COARSE_AREA = 50_000, 500_000  # Colours are sampled at no more than this size.
_TILE, _TILE_MARGIN = 1024, 24  # Finer levels are solved in tiles, which bounds the memory.
_GUESS_WEIGHT = 0.01  # Weak: the guess decides only where colour edges do not.
_STEPS = 20
# Most pixels are pure, but a quadratic energy leaves a haze around 0 and 1. So at full size the
# contrast is stretched after each round of smoothing; the second round undoes it at real edges.
_STRETCHES = (1.25, 1.05)


def matte(image: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    """8-bit alpha for an 8-bit RGB image. The trimap is 0, 255, or anything between for unknown."""
    alpha = np.zeros_like(trimap)
    if box := Box.around(trimap):
        window = box.grown(8, 8, trimap.shape).slices
        alpha[window] = _solved(image[window], trimap[window], _STRETCHES)
    return alpha


def _unknown(trimap: np.ndarray) -> np.ndarray:
    return (trimap > 0) & (trimap < 255)


def _solved(image: np.ndarray, trimap: np.ndarray, stretches: tuple[float, ...]) -> np.ndarray:
    """Alpha at this size, refined from half this size."""
    unknown, guess = _unknown(trimap), trimap.copy()
    np.copyto(guess, cv2.resize(_at_half_size(image, trimap), trimap.shape[::-1]), where=unknown)
    alpha = guess.copy()
    for tile in _tiles(unknown):
        window = tile.grown(_TILE_MARGIN, _TILE_MARGIN, unknown.shape)
        at = window.slices
        start = to_depth(guess[at], np.float32)
        solved = smoothed_alpha(image[at], unknown[at], start, 0.0, _STEPS, stretches)
        alpha[tile.slices] = to_depth(solved[tile.relative_to(window).slices], np.uint8)
    return alpha


def _at_half_size(image: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    half = trimap[::2, ::2].copy()
    # Every other row and column could miss a thin stroke, so one pixel of each side is kept.
    for place in trimap.argmin(), trimap.argmax():
        y, x = divmod(int(place), trimap.shape[1])
        half[y // 2, x // 2] = trimap[y, x]
    image = cv2.resize(image, half.shape[::-1], interpolation=cv2.INTER_AREA)
    if np.count_nonzero(_unknown(half)) > _COARSE_UNKNOWNS or half.size > _COARSE_AREA:
        return _solved(image, half, stretches=(1.0,))
    return _from_samples(image, half)


def _from_samples(image: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    if trimap.min() > 0 or trimap.max() < 255:  # One side has no colours to sample.
        return trimap
    unknown = _unknown(trimap)
    guess, confidence = sampled_alpha(image, trimap, unknown)
    weight = _GUESS_WEIGHT * confidence[unknown]
    return to_depth(smoothed_alpha(image, unknown, guess, weight, 2 * _STEPS), np.uint8)


def _tiles(unknown: np.ndarray) -> list[Box]:
    """The box around the unknown pixels of each square of a grid."""
    return [
        box._replace(x=x + box.x, y=y + box.y)
        for y in range(0, unknown.shape[0], _TILE)
        for x in range(0, unknown.shape[1], _TILE)
        if (box := Box.around(unknown[y : y + _TILE, x : x + _TILE]))
    ]
