"""A trimap from a hard mask: a narrow band of doubt, which widens where hair crosses it."""

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.segment.foreground import shrunk
from grabseg.segment.matting import matte
from grabseg.segment.tidy import depth

UNKNOWN = 128

# Distances from the boundary, as shares of the object's size (the root of its area).
_BAND, _REACH = 0.015, 0.07
_SEARCH_AREA = 500_000  # The band is drawn at no more than this size.
_NOISE = 30.0  # The least variance of a backdrop, in squared 8-bit levels.


def trimap_around(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """0, UNKNOWN or 255 for each pixel of an 8-bit RGB image."""
    trimap = mask * np.uint8(255)
    if box := Box.around(mask):
        margin = 2 * _band_and_reach(mask)[1]
        window = box.grown(margin, margin, mask.shape)
        scale = min((_SEARCH_AREA / window.area) ** 0.5, 1)
        small, small_mask = (shrunk(full[window.slices], scale) for full in (image, trimap))
        unknown = _doubtful(small, small_mask > 127).view(np.uint8)
        unknown = cv2.resize(unknown, window[2:], interpolation=cv2.INTER_NEAREST_EXACT)
        np.copyto(trimap[window.slices], UNKNOWN, where=unknown.view(bool))
    return trimap


def _band_and_reach(mask: np.ndarray) -> tuple[float, float]:
    size = np.count_nonzero(mask) ** 0.5
    return max(_BAND * size, 3), max(_REACH * size, 12)


def _doubtful(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The band, the stray hair that joins on to it, and more room where a trial matte is soft."""
    if mask.all() or not mask.any():
        return np.zeros_like(mask)
    band, reach = _band_and_reach(mask)
    inward, outward = depth(mask), depth(~mask)
    free = ~(_spine(inward, band) | _spine(outward, band))
    unknown = inward + outward <= band
    odd = _on_the_wrong_side(image.astype(np.float32), mask, inward + outward, reach)
    unknown = _joined(cv2.dilate(odd.view(np.uint8), None, iterations=2) > 0, unknown) & free
    trial = matte(image, np.where(unknown, np.uint8(UNKNOWN), mask * np.uint8(255)))
    partial = ((trial > 12) & (trial < 243)).astype(np.float32)
    soft = cv2.blur(partial, (2 * round(band) + 1,) * 2) > 0.5
    return unknown | (free & (depth(~soft) < 2 * band))


def _spine(deep: np.ndarray, band: float) -> np.ndarray:
    """The middle of parts so thin that the band would leave nothing of them."""
    middle = (deep > 0) & (deep >= cv2.dilate(deep, None, iterations=2))
    return middle & ((deep > band) | (depth(deep <= band) > 2 * band))


def _joined(extra: np.ndarray, base: np.ndarray) -> np.ndarray:
    """The base, with the pieces of `extra` that touch it."""
    count, pieces = cv2.connectedComponents((extra | base).view(np.uint8))
    touching = np.zeros(count, bool)
    touching[pieces[base]] = True
    return touching[pieces]


def _on_the_wrong_side(
    colours: np.ndarray, mask: np.ndarray, distance: np.ndarray, reach: float
) -> np.ndarray:
    """Pixels near the boundary whose colour contradicts the mask.

    The test is against the backdrop's own variance, so a busy backdrop yields few.
    """
    near = np.flatnonzero(distance < reach)
    back, variance = _local_moments(colours, ~mask & (distance > reach / 2), reach, near)
    front, _ = _local_moments(colours, mask, reach, near)
    colour, span = colours.reshape(-1, 3)[near] - back, front - back
    tint, contrast, along = (colour**2).sum(1), (span**2).sum(1), (colour * span).sum(1)
    usual = 2 * (variance + _NOISE)
    hair = (tint > usual) & (along > np.sqrt(tint * contrast / 2))  # Within 45 degrees of F - B.
    gap = (tint < usual) & (contrast > 4 * usual)
    odd = np.zeros(mask.shape, bool)
    odd.flat[near] = np.where(mask.flat[near], gap, hair)
    return odd


def _local_moments(
    colours: np.ndarray, chosen: np.ndarray, reach: float, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of the chosen colours around some places; NaN where there are none."""
    weight = chosen.astype(np.float32)
    weighted = colours * weight[..., None]
    square = (2 * round(1.5 * reach) + 1,) * 2
    share, sums, squares = (
        cv2.blur(field, square).reshape(weight.size, -1)[places]
        for field in (weight, weighted, weighted * colours)
    )
    share[share < 1e-3] = np.nan
    return sums / share, (squares / share - (sums / share) ** 2).sum(axis=1)
