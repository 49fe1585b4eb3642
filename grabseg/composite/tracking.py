"""The motion between two frames, from small patches tracked coarse to fine.

Patches vote, so people who move do not drag the background along, as they would in a fit to
every pixel.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

_COARSEST_SIDE = 400
_PATCH = 21
_GRID_CELLS = 500
"""One patch per cell, so that votes count area and not the amount of detail."""

_LEAST_CORRELATION = 0.75
_TOLERANCE = 1.0
"""How far, in pixels, a patch may lie from where a motion puts it and still support it."""

LEAST_SUPPORT, _LEAST_SHARE = 10, 0.3
"""Fewer patches than this, or a smaller share of those that were found, can agree by chance."""


class Match(NamedTuple):
    """A homography from one view's pixels to another's, and the patches that agree with it."""

    motion: np.ndarray
    support: int


class View:
    """A grey frame prepared for matching."""

    def __init__(self, grey: np.ndarray) -> None:
        self.greys = [grey]
        while max(self.greys[-1].shape) > _COARSEST_SIDE and min(self.greys[-1].shape) > 4 * _PATCH:
            self.greys.append(cv2.pyrDown(self.greys[-1]))
        self.details = [_detail(level) for level in self.greys]

    @cached_property
    def patches(self) -> list[np.ndarray]:
        return list(map(_patch_centres, self.greys, self.details))

    @cached_property
    def keypoints(self) -> tuple[np.ndarray, np.ndarray | None]:
        """ORB positions, in full-size pixels, and descriptors."""
        level = max(len(self.greys) - 2, 0)
        grey = cv2.equalizeHist(self.greys[level])
        found, descriptors = cv2.ORB_create(1500).detectAndCompute(grey, None)
        return np.array([point.pt for point in found], np.float32) * 2**level, descriptors


def match(fixed: View, moving: View, guess: np.ndarray) -> Match:
    """Track from a guess or, if few patches agree with that, from matched keypoints."""
    coarsest = min(len(fixed.details), len(moving.details)) - 1
    found = _refined(fixed, moving, coarsest, guess)
    if 3 * found.support < len(fixed.patches[coarsest]):
        leap = _keypoint_motion(fixed, moving)
        other = found if leap is None else _refined(fixed, moving, coarsest, leap)
        found = other if other.support > 2 * found.support else found
    for level in reversed(range(coarsest)):
        finer = _refined(fixed, moving, level, found.motion)
        if found.support and not finer.support:  # Too blurred: the coarser answer stands, weakly.
            return found._replace(support=LEAST_SUPPORT)
        found = finer
    return found


def rescaled(motion: np.ndarray, factor: float, shift: float = 0.0) -> np.ndarray:
    """The same motion in coordinates x' = factor * x + shift."""
    change = np.array([[factor, 0, shift], [0, factor, shift], [0, 0, 1]])
    return change @ motion @ np.linalg.inv(change)


def _detail(grey: np.ndarray) -> np.ndarray:
    """Local contrast, which exposure and lighting do not change."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 1.0)
    detail = smooth - cv2.blur(smooth, (_PATCH, _PATCH))
    spread = cv2.blur(np.abs(detail), (_PATCH, _PATCH)) + 2  # The floor keeps noise faint.
    return cv2.addWeighted(detail / spread, 40, detail, 0, 128, dtype=cv2.CV_8U)


def _patch_centres(grey: np.ndarray, detail: np.ndarray) -> np.ndarray:
    """The most corner-like point of each cell that has one, as (N, 2) x and y."""
    margin = _PATCH // 2
    if min(grey.shape) < 2 * _PATCH:
        return np.empty((0, 2), np.float32)
    strength = cv2.cornerMinEigenVal(detail, 9)[margin:-margin, margin:-margin]
    side = max(round(np.sqrt(strength.size / _GRID_CELLS)), 8)
    down, across = strength.shape[0] // side, strength.shape[1] // side
    cells = strength[: down * side, : across * side].reshape(down, side, across, side)
    cells = cells.swapaxes(1, 2).reshape(down, across, side * side)
    row, column = np.nonzero(cells.max(axis=2) > 5e-5)  # Slopes of about one level a pixel
    dy, dx = np.divmod(cells.argmax(axis=2)[row, column], side)
    x, y = column * side + dx + margin, row * side + dy + margin
    return np.stack([x, y], axis=1)[~_only_specks(grey)[y, x]].astype(np.float32)


def _only_specks(grey: np.ndarray) -> np.ndarray:
    """Where a patch shows nothing but stars: following those would undo their trails."""
    lines = np.ones((7, 1), np.uint8), np.ones((1, 7), np.uint8)
    starless = np.maximum(*(cv2.morphologyEx(grey, cv2.MORPH_OPEN, line) for line in lines))
    patch = np.ones((_PATCH, _PATCH), np.uint8)
    left, whole = (cv2.morphologyEx(each, cv2.MORPH_GRADIENT, patch) for each in (starless, grey))
    return left < whole // 4


def _refined(fixed: View, moving: View, level: int, guess: np.ndarray) -> Match:
    """A better motion from the patches of one level, or the guess with no support."""
    start = rescaled(guess, 0.5**level)
    found = _fit(*_track(fixed.details[level], fixed.patches[level], moving.details[level], start))
    # Chance can fit some motion to a few patches, but it does not leave them exactly in place.
    moves = not np.array_equal(found.motion, np.eye(3))
    if found.support < max(LEAST_SUPPORT, moves * len(fixed.patches[level]) / 20):
        return Match(guess, 0)
    return Match(rescaled(found.motion, 2**level), found.support)


def _track(
    fixed: np.ndarray, centres: np.ndarray, moving: np.ndarray, motion: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The centres of the patches that are found again, in both pictures."""
    if not len(centres):
        return centres, centres
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(moving, motion, fixed.shape[::-1], flags=flags, borderValue=128)
    found, tracked, _ = cv2.calcOpticalFlowPyrLK(
        fixed, warped, centres, None, winSize=(_PATCH, _PATCH), maxLevel=1
    )
    likeness = (_unit_patches(fixed, centres) * _unit_patches(warped, found)).sum(axis=1)
    good = (tracked.ravel() > 0) & (likeness > _LEAST_CORRELATION)
    return centres[good], _moved(found[good], motion)


def _unit_patches(picture: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Every other pixel of each patch, with mean 0 and length 1."""
    offsets = np.mgrid[0:_PATCH:2, 0:_PATCH:2].reshape(2, -1).T.astype(np.float32) - _PATCH // 2
    patches = cv2.remap(picture, centres[:, None] + offsets, None, cv2.INTER_LINEAR)
    centred = patches - patches.mean(axis=1, keepdims=True, dtype=np.float32)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1)


def _fit(source: np.ndarray, target: np.ndarray) -> Match:
    """The simplest of no motion, a similarity and a homography that explains the patches."""
    if len(source) < LEAST_SUPPORT:
        return Match(np.eye(3), 0)
    _, errors = _candidates(source, target, _TOLERANCE)
    best = errors[_misfits(errors, _TOLERANCE).argmin()]
    if np.mean(best < _TOLERANCE) < _LEAST_SHARE:
        return Match(np.eye(3), 0)
    # Now that the noise is known, fit again without the patches that a passer-by's edge has nudged.
    tolerance = float(np.clip(4 * np.median(best[best < _TOLERANCE]), 0.15, _TOLERANCE))
    motions, errors = _candidates(source, target, tolerance)
    misfits, agree = _misfits(errors, tolerance), errors < _TOLERANCE
    noise = np.sum(best[best < tolerance]) / len(best)
    choice = int(np.argmax(misfits <= misfits.min() + noise / 4 + 0.01))
    # A sizeable group that stayed exactly in place is the background, even if it is outnumbered.
    stayed = np.count_nonzero((errors[0] < _TOLERANCE / 3) & ~agree[choice])
    if stayed >= max(LEAST_SUPPORT, agree[choice].sum() / 8):
        choice = 0
    return Match(motions[choice], int(agree[choice].sum()))


def _candidates(
    source: np.ndarray, target: np.ndarray, tolerance: float
) -> tuple[list[np.ndarray], np.ndarray]:
    """Motions from simple to general, and how far each misses each patch."""
    motions = [np.eye(3)]
    similarity, _ = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=tolerance)
    if similarity is not None:
        motions.append(np.vstack([similarity, (0, 0, 1)]))
    if len(source) >= 4 * LEAST_SUPPORT:
        homography, _ = cv2.findHomography(source, target, cv2.RANSAC, tolerance)
        motions += [] if homography is None else [homography]
    return motions, np.array([np.hypot(*(_moved(source, each) - target).T) for each in motions])


def _misfits(errors: np.ndarray, tolerance: float) -> np.ndarray:
    """Errors are capped, so that a patch on something that moved counts the same against all."""
    return errors.clip(max=tolerance).mean(axis=1)


def _keypoint_motion(fixed: View, moving: View) -> np.ndarray | None:
    """A rough homography that needs no starting guess."""
    (source, ours), (target, theirs) = fixed.keypoints, moving.keypoints
    if ours is None or theirs is None:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(ours, theirs)
    if len(pairs) < 2 * LEAST_SUPPORT:
        return None
    source, target = source[[p.queryIdx for p in pairs]], target[[p.trainIdx for p in pairs]]
    tolerance = max(fixed.greys[0].shape) / 200
    motion, agree = cv2.findHomography(source, target, cv2.USAC_FAST, tolerance)
    if motion is None or agree.sum() < 2 * LEAST_SUPPORT:
        return None
    # The evidence must be widespread: a lone bird in a clear sky has moved, not the camera.
    spanned = cv2.contourArea(cv2.convexHull(source[agree.ravel() > 0]))
    return motion if spanned > fixed.greys[0].size / 10 else None


def _moved(points: np.ndarray, motion: np.ndarray) -> np.ndarray:
    projected = points @ motion[:, :2].T + motion[:, 2]
    return (projected[:, :2] / projected[:, 2:]).astype(np.float32)
