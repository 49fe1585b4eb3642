"""Registering a stack to its reference frame, and resampling a frame once that is known."""

import logging
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.composite.frames import Frame
from grabseg.composite.layers import WHOLE, Layer, half_shape, halve_cover
from grabseg.composite.tracking import Match, View, match, rescaled
from grabseg.errors import GrabsegError

log = logging.getLogger(__name__)

_NEGLIGIBLE_SHIFT = 0.25
"""In pixels. Resampling would blur a frame more than so small an error does."""

_SECOND_OPINIONS = 6
"""The nearest frames that an unmatched one is tried against, before it is called unrelated."""

_LEAST_LIKENESS = 0.2
"""A frame that is mostly hidden still shares this much of its rough colours with another."""


class MatchTree:
    """Each reduced frame hangs from the one that it was matched with; the reference is the root."""

    def __init__(self, frames: Sequence[Frame], reduced: Sequence[Layer], reference: int) -> None:
        self.frames, self.reduced, self.reference = frames, reduced, reference
        self.links: dict[int, tuple[int, Match]] = {}
        self.unplaced: list[str] = []
        self.view = lru_cache(6)(lambda number: View(reduced[number].grey()))
        self.base = self.view(reference)
        self.outwards = [*range(reference + 1, len(frames)), *reversed(range(reference))]
        """The frames whose `anchor` belongs in `links`; they can be matched in parallel."""

    def motions(self, halvings: int) -> list[np.ndarray | None]:
        """For each frame, the homography from canvas pixels to its own; None if it is in place."""
        for number in self.outwards:
            if not self.links[number][1].support:
                self._reconsider(number)
        if self.unplaced:
            more = f" and {len(self.unplaced) - 1} more" if self.unplaced[1:] else ""
            log.warning("%s%s: too little in common with the rest to align", self.unplaced[0], more)
        canvas = self.frames[self.reference].shape
        motions = [_at_size(self._motion(n), halvings) for n in range(len(self.frames))]
        return [
            None if frame.shape == canvas and _reach(motion, canvas) < _NEGLIGIBLE_SHIFT else motion
            for frame, motion in zip(self.frames, motions, strict=True)
        ]

    def anchor(self, number: int) -> tuple[int, Match]:
        """Match with the reference, which cannot drift, unless the neighbour is far more alike."""
        neighbour = number + (1 if number < self.reference else -1)
        direct = self._match(self.reference, number)
        if neighbour != self.reference and 2 * direct.support < len(self.base.patches[0]):
            chained = self._match(neighbour, number)
            if chained.support > 2 * direct.support:
                return neighbour, chained
        return self.reference, direct

    def _motion(self, number: int) -> np.ndarray:
        motion = np.eye(3)
        while number != self.reference:
            number, found = self.links[number]
            motion = motion @ found.motion
        return motion

    def _reconsider(self, number: int) -> None:
        """Try an unmatched frame against more of the stack, and refuse it if it does not belong."""
        outsiders = [other for other in range(len(self.frames)) if self._root(other) != number]
        nearest = sorted(outsiders, key=lambda other: abs(other - number))[:_SECOND_OPINIONS]
        for other in nearest:
            if (found := self._match(other, number)).support:
                self.links[number] = other, found
                return
        own, *others = (_thumbnail(self.reduced[n]) for n in (number, *nearest))
        if _is_blank(own) or _is_blank(others[0]):
            return
        if max(_likeness(own, other) for other in others) < _LEAST_LIKENESS:
            outvoted = len(outsiders) == 1 and len(self.frames) > 2
            raise GrabsegError(
                f"{self.frames[self.reference if outvoted else number].name}: does not show the "
                "same scene as the other frames; leave it out, or use --no-align to keep it"
            )
        self.unplaced.append(self.frames[number].name)

    def _root(self, number: int) -> int:
        """The reference, or the unmatched frame that this one's matches lead to."""
        while number != self.reference and self.links[number][1].support:
            number = self.links[number][0]
        return number

    def _match(self, fixed: int, moving: int) -> Match:
        view = self.base if fixed == self.reference else self.view(fixed)
        return match(view, self.view(moving), self._zoom(fixed, moving))

    def _zoom(self, source: int, target: int) -> np.ndarray:
        """The guess that a frame of another size is a resized one."""
        ratios = np.divide(self.frames[target].shape, self.frames[source].shape)
        zoom = ratios.mean() if np.ptp(ratios) < ratios[0] / 100 else 1.0
        return np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]])


def warped(
    layer: Layer, motion: np.ndarray, size: tuple[int, int], canvas: tuple[int, int], halvings: int
) -> Layer:
    """Resample a frame of the given full size onto the canvas; both are halved so many times."""
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    cover = cv2.warpPerspective(np.full(size, WHOLE, np.uint8), motion, canvas[::-1], flags=flags)
    for _ in range(halvings):
        cover, canvas = halve_cover(cover, Box(0, 0, *canvas[::-1]), canvas), half_shape(canvas)
    colour = cv2.warpPerspective(
        layer.colour,
        _at_size(motion, -halvings),
        canvas[::-1],
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    if colour.dtype.kind == "f":
        colour.clip(0, 1, out=colour)
    return Layer(Box(0, 0, *canvas[::-1]), colour.reshape(*canvas, -1), cover)


def _thumbnail(layer: Layer) -> np.ndarray:
    return cv2.resize(layer.colour, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)


def _is_blank(thumbnail: np.ndarray) -> bool:
    """A clear sky or a bare wall has nothing to align, and no scene to tell from another."""
    return bool(np.quantile(np.abs(thumbnail - cv2.blur(thumbnail, (3, 3))), 0.9) < 3)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The share of two thumbnails that has about the same colours, at the same or even exposure."""
    gains = 1, np.median(second + 1) / np.median(first + 1)
    return max((np.abs(first * gain - second).max(axis=2) < 16).mean() for gain in gains)


def _at_size(motion: np.ndarray, doublings: int) -> np.ndarray:
    return rescaled(motion, 2.0**doublings, (2.0**doublings - 1) / 2)


def _reach(motion: np.ndarray, shape: tuple[int, int]) -> float:
    """The farthest that a corner of the picture moves."""
    corners = np.array([[[0, 0], [1, 0], [0, 1], [1, 1]]], float) * shape[::-1]
    return float(np.linalg.norm(cv2.perspectiveTransform(corners, motion) - corners, axis=2).max())
