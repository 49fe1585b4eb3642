"""Choosing a frame for every pixel, coarse to fine. Label k is the k-th frame, and 0 is none."""

from collections.abc import Sequence

import cv2
import numpy as np

from grabseg.composite.excerpt import BLOCK, Excerpt
from grabseg.composite.extremes import with_specks
from grabseg.composite.layers import EMPTY, NONE, PART, Layer, cells_holding
from grabseg.composite.level import Level, Reduced
from grabseg.composite.objectives import with_costs
from grabseg.composite.options import MontageOptions
from grabseg.composite.stack import Stack
from grabseg.pyramid import Solver, coarse_to_fine, resize_labels

_COARSEST_PIXELS = 12_000
_BAND_RADIUS = {"any": 24, "common": 8, "different": 8, "sharpest": 2, "brightest": 0, "darkest": 0}
"""How far a seam may move at each size. Where seams alone decide, many routes cost about the same,
and only a finer size can tell which is best; a strong objective has placed its seams already.
The two extremes are not refined at all, since `with_specks` looks at every full-size pixel."""

_BAND_PIXELS = 200_000
"""Longer seams get a narrower band than the above, and crowded ones get none."""

_REGRET = 20.0
"""A pixel is reconsidered if the objective could gain about as much as a seam costs."""

_MODEL_ENTRIES = 2_000_000
"""Pixels times frames in one model, which bounds its memory however deep the stack is."""


def choose_labels(
    stack: Stack,
    keep: str,
    strokes: np.ndarray,
    init: np.ndarray | None,
    options: MontageOptions,
    solve: Solver,
) -> np.ndarray:
    """Labels of the strokes' type. From `init`, seams that need not move stay where they are."""
    sizes = [with_costs(stack, keep, _shrunk_strokes(strokes, stack.halvings))]
    while np.prod(sizes[-1].shape) > _COARSEST_PIXELS:
        sizes.append(sizes[-1].halved())
    search = _Search(stack, strokes, init, options, solve, sizes[-1])
    for reduced in reversed(sizes[:-1]):
        search.refine(reduced, reduced.halvings, _BAND_RADIUS[keep])
    if stack.halvings:
        search.refine(sizes[0], 0, _BAND_RADIUS[keep])
    if keep in ("brightest", "darkest"):
        extremes = with_specks(stack, search.labels, keep, options.smoothness)
        return np.where(strokes == search.labels, strokes, extremes)
    return search.labels


class _Search:
    """The labels so far: found on the whole of the coarsest size, then refined."""

    def __init__(
        self,
        stack: Stack,
        strokes: np.ndarray,
        init: np.ndarray | None,
        options: MontageOptions,
        solve: Solver,
        coarsest: Reduced,
    ) -> None:
        self.stack, self.strokes, self.init = stack, strokes, init
        self.options, self.solve, self.halvings = options, solve, coarsest.halvings
        self.labels = np.full(coarsest.shape, stack.reference + 1, strokes.dtype)
        start = coarsest.objections(self.labels, 0) if init is None else self._init_now(init)
        np.copyto(self.labels, start, where=start > 0)
        self.partial = np.zeros(coarsest.shape, bool)
        """Pixels that their frame covers only in part: the next size has to look closer."""
        offered = np.ones_like(self._offered(self.labels, 0))
        marks = _shrunk_strokes(strokes, self.halvings)
        self._improve(coarsest.layers, coarsest, marks, ~self.partial, offered)

    def refine(self, objective: Reduced, halvings: int, widest: int) -> None:
        """Move to a larger size, and reconsider the seams and whatever it shows to be wrong."""
        step = 2 ** (self.halvings - halvings)
        self._enlarge(halvings)
        marks = _shrunk_strokes(self.strokes, halvings)
        held = objective.halvings == halvings
        wishes = marks * (marks != self.labels)
        if held and widest:
            wishes |= objective.objections(self.labels, _REGRET) * (marks == 0)
        for _ in range(self.options.iterations or 1):
            seams = _seams(self.labels)
            radius = min(widest, _affordable_radius(seams, step))
            band = _grown(seams, radius - 1) if radius else False
            doubt = (band | _grown(wishes, 2) | self.partial) & (self.labels > 0)
            offered = self._offered(self.labels, radius)
            offered |= self._offered(wishes, 2)
            layers = objective.layers if held else self._excerpts(doubt, offered)
            if not self._improve(layers, objective, marks, doubt, offered):
                break

    def _enlarge(self, halvings: int) -> None:
        """Enlarge the labels. Where they still equal the starting ones, those give the detail."""
        doublings, shape = self.halvings - halvings, self.stack.shape_at(halvings)
        unchanged = None if self.init is None else self._init_now(self.init) == self.labels
        self.labels = _enlarged(self.labels, doublings, shape)
        self.partial = _enlarged(self.partial.view(np.uint8), doublings, shape) > 0
        self.halvings = halvings
        if self.init is not None and unchanged is not None:
            detail = self._init_now(self.init)
            restored = (_enlarged(unchanged.view(np.uint8), doublings, shape) > 0) & (detail > 0)
            np.copyto(self.labels, detail, where=restored)

    def _init_now(self, init: np.ndarray) -> np.ndarray:
        return init[:: 2**self.halvings, :: 2**self.halvings]

    def _offered(self, labels: np.ndarray, radius: int) -> np.ndarray:
        """For each frame, the blocks within `radius` pixels of its label."""
        blocks = cells_holding(labels, BLOCK, len(self.stack) + 1)[1:]
        for used in blocks:
            used[:] = _grown(used, -(-radius // BLOCK))
        return blocks.view(bool)

    def _excerpts(self, doubt: np.ndarray, offered: np.ndarray) -> list[Layer | Excerpt]:
        """One pass over the full-size frames, keeping only what the doubtful pixels need."""
        doubtful, partial = (cells_holding(mask, BLOCK, 2)[1] > 0 for mask in (doubt, self.partial))

        def wanted(index: int) -> np.ndarray:
            return _grown(doubtful & (offered[index] | partial), 1)

        def excerpt(index: int) -> Excerpt:
            return Excerpt(self.stack.compared(index), wanted(index))

        needed = [index for index in range(len(self.stack)) if wanted(index).any()]
        parts = dict(self.stack.each("refining seams", excerpt, needed))
        return [parts.get(index, EMPTY) for index in range(len(self.stack))]

    def _improve(
        self,
        layers: Sequence[Layer | Excerpt],
        objective: Reduced,
        marks: np.ndarray,
        doubt: np.ndarray,
        offered: np.ndarray,
    ) -> bool:
        """Solve for the doubtful pixels, and tell whether any of them changed."""
        level = Level(self.halvings, layers, objective, marks, doubt, offered, self.options)
        indices = np.maximum(self.labels, 1) - 1
        indices = coarse_to_fine([level], indices, self.solve, _MODEL_ENTRIES // len(layers))
        pixels = np.flatnonzero(doubt)
        chosen, cover = indices.take(pixels), np.empty(len(pixels), np.uint8)
        for index, layer in enumerate(layers):
            own = np.flatnonzero(chosen == index)
            cover[own] = layer.locate(*np.divmod(pixels[own], doubt.shape[1]))[1]
        before, after = self.labels.take(pixels), (chosen + 1) * (cover != NONE)
        self.labels.put(pixels, after)
        self.partial.put(pixels, cover == PART)
        return not np.array_equal(before, after)


def _seams(labels: np.ndarray) -> np.ndarray:
    """The pixels on either side of a seam, which the edge of the data is not."""
    square = np.ones((3, 3), np.uint8)
    return cv2.dilate(labels, square) - 1 != cv2.erode(labels - 1, square)  # 0 - 1 wraps around.


def _affordable_radius(seams: np.ndarray, step: int) -> int:
    """The width of band that there is time for; smoothing the steps of enlarging is worth more."""
    length = int(np.count_nonzero(seams)) + 1
    return max(_BAND_PIXELS // length, min(step, (2 * _BAND_PIXELS + seams.size // 100) // length))


def _grown(mask: np.ndarray, radius: int) -> np.ndarray:
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.dilate((mask > 0).view(np.uint8), square) > 0


def _enlarged(labels: np.ndarray, doublings: int, shape: tuple[int, int]) -> np.ndarray:
    large = resize_labels(labels, (labels.shape[0] << doublings, labels.shape[1] << doublings))
    return np.ascontiguousarray(large[: shape[0], : shape[1]])


def _shrunk_strokes(strokes: np.ndarray, halvings: int) -> np.ndarray:
    """A reduced pixel is marked if any of its pixels is, so that thin strokes survive."""
    side = 2**halvings
    spread = cv2.dilate(strokes, np.ones((side, side), np.uint8), anchor=(0, 0))
    return np.ascontiguousarray(spread[::side, ::side])
