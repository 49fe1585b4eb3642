"""Anti-aliasing a hard mask, and taking the backdrop's colour out of its edge.

A pixel on an edge is a mixture, I = aF + (1 - a)B. With F and B taken from the pure pixels
nearby, a = (I - B).(F - B) / |F - B|^2. Where F and B are alike or noisy that says little, and
the smoothed outline of the mask decides.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from grabseg.jit import vector_kernel

_NOISE = 100.0  # Squared RGB distance, in 0-255, below which two colours are much the same.
_BATCH = 500_000
_MOST_TRUST = 0.9  # The outline always has a say, which smooths edges that were jagged all along.
_IMPURE_WEIGHT = 0.01  # Edge pixels stand in for F or B only where a part is too thin to have any.


class SoftPixels(NamedTuple):
    """The pixels of a cut-out that may be partly transparent; N of them."""

    rows: np.ndarray
    columns: np.ndarray
    alpha: np.ndarray  # (N,) from 0 to 1.
    correction: np.ndarray  # (N, 3) from -1 to 1: the object's own colour minus the photo's.

    def where(self, chosen: np.ndarray) -> "SoftPixels":
        return SoftPixels(*(values[chosen] for values in self))


def edge_radius(shape: tuple[int, ...]) -> int:
    """How far mixed pixels reach from a boundary: lenses blur a large photo over more pixels."""
    return 2 + min(int((shape[0] * shape[1]) ** 0.5 / 1500), 3)


def antialiased(
    image: np.ndarray, mask: np.ndarray, radius: int, *, by_colour: bool
) -> Iterator[SoftPixels]:
    """The pixels of an 8-bit RGB image within `radius` of the mask's boundary, in batches."""
    solid = mask * np.uint8(255)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    mixed = cv2.morphologyEx(solid, cv2.MORPH_GRADIENT, disc) > 0
    blurred = cv2.GaussianBlur(solid, (3, 3), 0)
    for at in batches(mixed):
        sums = np.zeros((len(at[0]), 2, 5), np.float32)
        _sum_sides(image, mask, mixed, *at, radius + 2, sums)
        means, squares = sums[..., :3] / sums[..., 4:], sums[..., 3] / sums[..., 4]
        colour, span = image[at] - means[:, 0], means[:, 1] - means[:, 0]
        # Doubling the slope of the blur leaves straight edges crisp, and softens only the steps.
        alpha = (blurred[at] / np.float32(127.5) - 0.5).clip(mask[at] * np.float32(0.5), 1)
        if by_colour:
            variance = (squares - (means**2).sum(axis=2)).sum(axis=1)
            mixture, trust = _mixture(colour, span, variance)
            alpha += trust * (mixture - alpha)
        yield SoftPixels(*at, alpha, unmixing(colour, span, alpha) / 255)


def batches(chosen: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows and columns of the chosen pixels, a few at a time, which bounds the memory."""
    for start in range(0, chosen.size, _BATCH):
        yield np.divmod(
            start + np.flatnonzero(chosen.ravel()[start : start + _BATCH]), chosen.shape[1]
        )


def _mixture(
    colour: np.ndarray, span: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Alpha by colour, given I - B and F - B, and how far to trust it."""
    contrast = (span**2).sum(axis=1)
    alpha = ((colour * span).sum(axis=1) / (contrast + 1e-3)).clip(0, 1)
    misfit = ((colour - alpha[:, None] * span) ** 2).sum(axis=1)
    # Trust is halved where F and B are two standard deviations apart.
    return alpha, _MOST_TRUST * contrast / (contrast + 4 * (_NOISE + variance + misfit))


def unmixing(colour: np.ndarray, span: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """What to add to I to get the object's colour, given I - B and F - B for typical F and B.

    The object's colour is F plus its share of the misfit, a(I - aF - (1 - a)B): the photo's
    colour where a = 1 and F where a = 0 (Forte and Pitié 2021).
    """
    alpha = alpha[:, None]
    return span + alpha * (colour - alpha * span) - colour


@vector_kernel
def _sum_sides(
    image: np.ndarray,
    mask: np.ndarray,
    mixed: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    reach: int,
    sums: np.ndarray,
) -> None:
    """Weighted sums of R, G, B, |RGB|^2 and 1 around each pixel, for background and object."""
    height, width = mask.shape
    for n in range(len(rows)):
        row, column = rows[n], columns[n]
        for y in range(max(row - reach, 0), min(row + reach + 1, height)):
            for x in range(max(column - reach, 0), min(column + reach + 1, width)):
                purity = _IMPURE_WEIGHT if mixed[y, x] else 1.0
                weight = purity / (1 + (y - row) ** 2 + (x - column) ** 2)
                side = 1 if mask[y, x] else 0
                red, green, blue = 1.0 * image[y, x, 0], 1.0 * image[y, x, 1], 1.0 * image[y, x, 2]
                sums[n, side, 0] += weight * red
                sums[n, side, 1] += weight * green
                sums[n, side, 2] += weight * blue
                sums[n, side, 3] += weight * (red * red + green * green + blue * blue)
                sums[n, side, 4] += weight
