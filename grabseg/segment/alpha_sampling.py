"""A first guess at alpha: for each unknown pixel, the pair of known colours that explains it best.

The pairs of all object and all background pixels that border on the unknown region are searched at
random, and good pairs spread to the neighbours (He et al., "A global sampling method for alpha
matting", CVPR 2011).
"""

import math

import cv2
import numpy as np

from grabseg.jit import inline, vector_kernel
from grabseg.segment.tidy import depth

_SWEEPS = 4
_JUMPS = 12  # Random tries for each pixel in each sweep.
_NEARNESS = 3.0  # The misfit, in 8-bit levels, that is worth going twice as far for a sample.
_TYPICAL_MISFIT, _TYPICAL_CONTRAST = 10.0, 40.0  # In 8-bit levels; they scale the confidence.


def sampled_alpha(
    image: np.ndarray, trimap: np.ndarray, unknown: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(H, W) guesses at alpha, and confidences in them from 0 to 1."""
    sides = trimap == 255, trimap == 0
    front, back = (_samples(image, side) for side in sides)
    nearness = np.dstack([_NEARNESS / (depth(~side) + 1) for side in sides])
    pairs = np.zeros((*trimap.shape, 2), np.int32)
    fits = np.zeros((3, *trimap.shape), np.float32)
    _search(image, unknown, front, back, nearness, pairs, fits)
    alpha, misfit, contrast = fits
    confidence = np.exp(-misfit / _TYPICAL_MISFIT) * contrast / (contrast + _TYPICAL_CONTRAST**2)
    return np.where(unknown, alpha, sides[0]), confidence


def _samples(image: np.ndarray, side: np.ndarray) -> np.ndarray:
    """R, G, B, y, x of a side's border pixels, by brightness, so that close rows are alike."""
    places = np.flatnonzero(side > cv2.erode(side.view(np.uint8), None))
    colours = image.reshape(-1, 3)[places]
    table = np.column_stack([colours, *np.divmod(places, side.shape[1])]).astype(np.float32)
    return table[colours.sum(axis=1).argsort(kind="stable")]


@inline
def _distance(samples: np.ndarray, index: int, y: int, x: int) -> float:
    return math.sqrt((samples[index, 3] - y) ** 2 + (samples[index, 4] - x) ** 2)


@inline
def _fit(
    image: np.ndarray, y: int, x: int, front: np.ndarray, f: int, back: np.ndarray, b: int
) -> tuple[float, float, float]:
    """Alpha, the distance from the pixel's colour to that mixture, and |F - B|^2."""
    along = contrast = square = 0.0
    for channel in range(3):
        span = front[f, channel] - back[b, channel]
        colour = image[y, x, channel] - back[b, channel]
        along += colour * span
        contrast += span * span
        square += colour * colour
    alpha = min(max(along / (contrast + 1e-3), 0.0), 1.0)
    return alpha, math.sqrt(abs(square - alpha * (2 * along - alpha * contrast))), contrast


@vector_kernel
def _search(
    image: np.ndarray,
    unknown: np.ndarray,
    front: np.ndarray,
    back: np.ndarray,
    nearness: np.ndarray,
    pairs: np.ndarray,
    fits: np.ndarray,
) -> None:
    """Keep each pixel's cheapest pair, and its fit, sweeping forwards and backwards in turn."""
    height, width = unknown.shape
    state = 1
    for sweep in range(_SWEEPS):
        step = 1 - 2 * (sweep % 2)
        for row in range(height):
            y = row if step > 0 else height - 1 - row
            for column in range(width):
                x = column if step > 0 else width - 1 - column
                if not unknown[y, x]:
                    continue
                least = np.inf
                for trial in range(3 + _JUMPS):
                    if trial < 3:  # Its own pair, then those of the two neighbours just visited.
                        v = min(max(y - step * (trial == 1), 0), height - 1)
                        u = min(max(x - step * (trial == 2), 0), width - 1)
                        f, b = pairs[v, u, 0], pairs[v, u, 1]
                    else:  # Jumps of shrinking length, in one sample at a time.
                        # A linear congruential generator: the same everywhere, and quick.
                        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
                        jump = (state / 2**31 - 1) / (1 << ((trial - 3) & ~1))
                        f, b = pairs[y, x, 0], pairs[y, x, 1]
                        if trial % 2:
                            f = min(abs(f + int(jump * len(front))), len(front) - 1)
                        else:
                            b = min(abs(b + int(jump * len(back))), len(back) - 1)
                    alpha, misfit, contrast = _fit(image, y, x, front, f, back, b)
                    cost = misfit + nearness[y, x, 0] * _distance(front, f, y, x)
                    cost += nearness[y, x, 1] * _distance(back, b, y, x)
                    if cost < least:
                        least = cost
                        pairs[y, x, 0], pairs[y, x, 1] = f, b
                        fits[0, y, x], fits[1, y, x], fits[2, y, x] = alpha, misfit, contrast
