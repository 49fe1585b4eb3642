"""Asking SAM several questions about one object, and weighing its answers.

SAM expects a box that touches the object on all four sides; given a loose one, it often outlines
the backdrop. More than a few points mislead it too. So it gets several small prompts, and its
masks are judged by how well they fit the user's hints. All of this happens on SAM's square grid,
and a place is an x and a y from 0 to 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from grabseg.box import Box

_INSETS = (0, 0.04, 0.08, 0.17)
"""How far in the object's own box may lie on each side, as a share of the user's box."""

_POINTS = 3
"""SAM gets this many points of a stroke. Its masks grow worse with more."""

_STROKE_GAP = 17
"""Marks up to this many cells apart are one stroke: a quickly drawn one is a row of dots."""

_MOST_CORRECTIONS = 4
"""Each costs a run of the decoder. Strokes beyond these still hold, as hard constraints."""

_MERITS = {
    "decisiveness": 1.0,
    "expected IoU": 0.3,
    "size": 0.85,
    "share in the box": 0.5,
    "share of the surroundings": -1.0,
    "inset": -1.0,
}
"""What makes a mask the one that the user meant; rounded from fits to public sets of boxes."""

_SIDES = (0.375, 0.125, 0.25, 0.25)
"""Of the surroundings: top, bottom, left, right. A frame often cuts off a thing's lower end."""

_STROKE_MERIT_ALONE, _STROKE_MERIT_IN_A_BOX = 3.0, 0.1
"""Beside a box, a stroke usually corrects a mask that is mostly right, so it only breaks ties."""

_SHARPNESS = 25
"""Masks are averaged with weights exp(sharpness * merit), so only near ties are mixed."""

_SPECK = 0.05
"""A piece this much smaller than a mask's largest does not widen the box around it."""


class Prompt(NamedTuple):
    """One question to SAM."""

    corners: np.ndarray | None = None  # (2, 2): a box's top left and bottom right
    points: np.ndarray = np.empty((0, 2))
    on_object: bool = True  # what the points are
    earlier: np.ndarray | None = None  # the logits that the points correct


Decoder = Callable[[Prompt], tuple[np.ndarray, np.ndarray]]


class _Answer(NamedTuple):
    merit: float
    logits: np.ndarray
    inset: float


@dataclass
class Search:
    """The search for one object's mask, given the user's hints."""

    decode: Decoder
    corners: np.ndarray | None
    inside: np.ndarray  # the cells under the object's strokes
    outside: np.ndarray  # and under all others

    @property
    def limits(self) -> np.ndarray:
        """The corners of the user's box, or else of the whole grid."""
        return np.array([[0.0, 0.0], [1.0, 1.0]]) if self.corners is None else self.corners

    @cached_property
    def box(self) -> Box:
        """The cells that the object may cover."""
        start, stop = self.limits * len(self.inside)
        return Box.within((*start, *(stop - start)), self.inside.shape)

    def logits(self, rounds: int = 1, start: np.ndarray | None = None) -> np.ndarray:
        """The object's mask. `start`, the corners of an earlier one, replaces the guesses."""
        first = self
        if self.corners is None and start is None:
            # Separate strokes may lie on separate things, which no single mask of SAM's holds.
            first = replace(self, inside=_longest_stroke(self.inside))
        return self._corrected(first._settled(rounds, start))

    def _settled(self, rounds: int, start: np.ndarray | None) -> np.ndarray:
        """Guess, then ask again with the tight box of the best mask, which SAM likes best."""
        answers = self._guesses() if start is None else self._ask(Prompt(start.clip(*self.limits)))
        for _ in range(rounds):
            best = max(answers, key=lambda answer: answer.merit)
            if (tight := self._corners_around(best.logits)) is not None:
                answers += self._ask(Prompt(tight), best.inset)
        return _blend(answers)

    def _guesses(self) -> list[_Answer]:
        if self.corners is None and self.inside.any():
            return self._ask(Prompt(points=_spread_over(self.inside)))
        inwards = self.limits[::-1] - self.limits
        return [
            answer
            for inset in _INSETS
            for answer in self._ask(Prompt(self.limits + inset * inwards), inset)
        ]

    def _ask(self, prompt: Prompt, inset: float = 0) -> list[_Answer]:
        """SAM's masks and, since it may have outlined the backdrop, their opposites."""
        return [
            _Answer(self._merit(logits, expected_iou, inset), logits, inset)
            for mask, expected_iou in zip(*self.decode(prompt), strict=True)
            for logits in (mask, -mask)
        ]

    def _merit(self, logits: np.ndarray, expected_iou: float, inset: float) -> float:
        mask, boxed = logits > 0, logits[self.box.slices]
        area, around = _count(boxed > 0), mask[self.box.grown(2, 2, mask.shape).slices]
        sides = around[0], around[-1], around[:, 0], around[:, -1]
        traits = {
            "decisiveness": _count(boxed > 2) / max(_count(boxed > -2), 1),
            "expected IoU": expected_iou,
            "size": np.sqrt(area / boxed.size),
            "share in the box": area / max(_count(mask), 1),
            "share of the surroundings": np.dot([side.mean() for side in sides], _SIDES),
            "inset": inset,
        }
        broken = _share(~mask, self.inside) + _share(mask, self.outside)
        strokes = _STROKE_MERIT_ALONE if self.corners is None else _STROKE_MERIT_IN_A_BOX
        return sum(weight * traits[name] for name, weight in _MERITS.items()) - strokes * broken

    def _corners_around(self, logits: np.ndarray) -> np.ndarray | None:
        """The tight box of a mask and of the object's strokes, within the user's box."""
        pieces, sizes = _pieces(logits[self.box.slices] > 0)
        tight = Box.around((sizes > _SPECK * sizes.max())[pieces] | self.inside[self.box.slices])
        if tight is None:
            return None
        start = np.add(tight[:2], self.box[:2])
        return (np.array([start, start + tight[2:]]) / len(logits)).clip(*self.limits)

    def _corrected(self, logits: np.ndarray) -> np.ndarray:
        """Ask about the strokes that the mask breaks, longest first."""
        untried = np.zeros_like(self.inside)
        untried[self.box.slices] = True
        for _ in range(_MOST_CORRECTIONS):
            mask = logits > 0
            broken = untried & self.inside & ~mask, untried & self.outside & mask
            stroke = max(map(_longest_stroke, broken), key=_count)
            if not stroke.any():
                break
            untried &= ~stroke
            on_object = bool(self.inside[stroke][0])
            second = self._second_thought(logits, stroke, on_object)
            # Only what the stroke touches may change, and only in the stroke's direction.
            changes, _ = _pieces((mask != on_object) & ((second > 0) == on_object))
            touched = np.isin(changes, changes[stroke & (changes > 0)])
            logits = np.where(cv2.dilate(touched.view(np.uint8), None), second, logits)
        return logits

    def _second_thought(
        self, logits: np.ndarray, stroke: np.ndarray, on_object: bool
    ) -> np.ndarray:
        """In a box, the mask after clicks on a stroke; else with or without the thing under it."""
        if self.corners is not None:
            clicks = Prompt(self._corners_around(logits), _spread_over(stroke), on_object, logits)
            return self.decode(clicks)[0][0]
        others = self.outside if on_object else self.inside
        thing = _blend(Search(self.decode, None, stroke, others)._guesses())
        return np.maximum(logits, thing) if on_object else np.minimum(logits, -thing)


def _blend(answers: list[_Answer]) -> np.ndarray:
    merits = np.array([answer.merit for answer in answers], np.float32)
    weights = np.exp(_SHARPNESS * (merits - merits.max()))
    return np.average([answer.logits for answer in answers], 0, weights)


def _spread_over(cells: np.ndarray) -> np.ndarray:
    """A few places in the cells: the most central, then each time the farthest from those."""
    places = (np.argwhere(cells)[:, ::-1] + 0.5) / len(cells)
    chosen = [places[np.linalg.norm(places - places.mean(0), axis=1).argmin()]]
    while len(chosen) < min(_POINTS, len(places)):
        chosen.append(places[np.linalg.norm(places[:, None] - chosen, axis=2).min(1).argmax()])
    return np.array(chosen)


def _pieces(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask's connected pieces numbered from 1, and the size of each; that of 0 is 0."""
    count, pieces = cv2.connectedComponents(mask.view(np.uint8))
    return pieces, np.bincount(pieces[mask], minlength=count)


def _longest_stroke(cells: np.ndarray) -> np.ndarray:
    pieces, _ = _pieces(cv2.dilate(cells.view(np.uint8), np.ones((_STROKE_GAP,) * 2)) > 0)
    return cells & (pieces == np.bincount(pieces[cells], minlength=1).argmax())


def _count(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))


def _share(mask: np.ndarray, cells: np.ndarray) -> float:
    return _count(mask & cells) / max(_count(cells), 1)
