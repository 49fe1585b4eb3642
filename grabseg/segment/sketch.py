"""A small copy of the part of the photo that matters, on which the shape of a cut is decided."""

from collections.abc import Mapping
from functools import cached_property

import cv2
import numpy as np

from grabseg import mrf
from grabseg.box import Box
from grabseg.pyramid import PixelGraph, Solver, pixel_graph, resize_labels
from grabseg.segment import colour, geodesic
from grabseg.segment.backdrop import Backdrop
from grabseg.segment.mixtures import Gaussians
from grabseg.segment.options import CutOptions
from grabseg.segment.subject import BACKGROUND, OBJECT, Subject
from grabseg.segment.superpixels import contract, superpixels
from grabseg.segment.weights import BOUNDARY

_BOX_PIXELS, _PHOTO_PIXELS = 10_000, 30_000
"""The area to which a box, or else the whole window, is scaled. Radii and weights assume it."""

_MARGIN = 0.25
"""How much of a box's surroundings is sampled as background, as a share of its size."""

_MOST_ENLARGEMENT = 3
_PIXELS_PER_SUPERPIXEL = 12

_PIXELS_PER_COMPONENT = 200
"""A box of few pixels shows few colours, and each component costs time to fit."""

Cues = dict[str, np.ndarray]


def weighted(cues: Cues, weights: Mapping[str, float]) -> np.ndarray:
    """The weighted sum of named arrays that broadcast against each other."""
    return sum(
        (np.float32(weight) * cues[name] for name, weight in weights.items()),
        np.zeros((), np.float32),
    )


def spans(graph: PixelGraph) -> np.ndarray:
    """The length of each edge in pixels: 1, or the root of 2 for a diagonal."""
    places = np.stack([graph.rows, graph.columns], axis=1, dtype=np.float32)
    return np.sqrt(colour.squared_steps(places, graph.edges))


class Sketch:
    """The pixels, hints and pairwise costs of a window; by default the box and its surroundings."""

    def __init__(
        self, subject: Subject, options: CutOptions, window: Box | None = None, detail: float = 1
    ) -> None:
        """`detail` multiplies the usual number of pixels."""
        self.subject, self.options = subject, options
        self.window = window or _surroundings(subject)
        self.shape = _shape(subject.box, self.window, detail, options.superpixels)
        double = colour.resized(
            subject.rgb[self.window.slices], (2 * self.shape[0], 2 * self.shape[1])
        )
        self.rgb = colour.resized(double, self.shape)
        self.lab = colour.lab(self.rgb)
        self.features = np.column_stack([self.lab, colour.texture(double, self.shape).ravel()])
        self.marked = subject.marked(self.window, self.shape)
        self.known = subject.known(self.window, self.shape)
        self.inside = np.zeros(self.shape, bool)
        self.inside[subject.in_box(self.window, self.shape)] = True
        self.rim = self.inside.copy()
        """Where the box, or the window if there is none, meets the edge of the window."""
        self.rim[1:-1, 1:-1] = False
        self.graph = pixel_graph(np.ones(self.shape, bool), Box(0, 0, *self.shape[::-1]), True)
        self.spans = spans(self.graph)
        self.colour_steps = colour.squared_steps(self.lab, self.graph.edges)

    @cached_property
    def gaussians(self) -> Gaussians:
        """The components of two mixtures: inside and outside the box, or on and off the strokes."""
        part = self.inside & ~self.rim if self.subject.box else self.marked != mrf.FREE
        evidence = (self.subject.box or self.window).area // _PIXELS_PER_COMPONENT
        count, seed = min(self.options.components, max(evidence, 3)), self.options.seed
        return Gaussians.pooled(
            [Gaussians.fit(self.features, side, count, seed) for side in (part, ~part)]
        )

    @cached_property
    def backdrop(self) -> Backdrop:
        """Fitted to all known background, and to the rim where no stroke claims it."""
        around = (self.known == BACKGROUND) | (self.rim & (self.marked != OBJECT))
        return Backdrop.fit(self.rgb, around)

    @cached_property
    def memberships(self) -> np.ndarray:
        """The probability (K, H, W) that each component explains each pixel."""
        return self.gaussians.memberships(self.features).reshape(-1, *self.shape)

    @cached_property
    def colour_memberships(self) -> np.ndarray:
        """`memberships` by colour alone, since texture misleads beside a boundary."""
        return self.gaussians.memberships(self.lab).reshape(-1, *self.shape)

    @cached_property
    def mix_steps(self) -> np.ndarray:
        """How the local mix of components changes across each edge: little, inside a texture."""
        mix = cv2.GaussianBlur(np.sqrt(self.memberships).transpose(1, 2, 0).copy(), (5, 5), 1)
        return colour.squared_steps(mix.reshape(len(self.lab), -1), self.graph.edges) + 1e-4

    @cached_property
    def colour_lengths(self) -> np.ndarray:
        """Colour steps less their median, so that a path does not pay for noise."""
        steps = np.sqrt(self.colour_steps)
        noise = np.median(steps[::7]) if len(steps) else 0
        return np.maximum(steps - noise, 0) + 0.02 * self.spans

    def reduced(self, labels: np.ndarray) -> np.ndarray:
        """Labels for the whole photo, as this sketch sees them."""
        return resize_labels(labels[self.window.slices], self.shape)

    def distance(self, lengths: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Each pixel's geodesic distance from `start`, given the length of each edge."""
        return geodesic.distance(self.graph.edges, lengths, start)

    @cached_property
    def boundary_costs(self) -> np.ndarray:
        """The cost of a boundary on each edge: RBFs of its step, against all and those nearby."""
        steps, later = self.colour_steps, self.graph.edges[:, 1]
        busy = np.bincount(later, steps / 4, len(self.lab)).astype(np.float32)
        around = cv2.GaussianBlur(busy.reshape(self.shape), (0, 0), 4).take(later)
        local = np.exp(-steps / (around + 1)) / self.spans
        cues = {
            "flat": rbf(steps, 0.2) / self.spans,
            "no local edge": local,
            "same texture": local * rbf(self.mix_steps, 1),
        }
        return weighted(cues, BOUNDARY)

    @cached_property
    def field(self) -> mrf.model.Clamped:
        """The model of the pixels that no hint decides, still without unary costs."""
        count, weights = self.subject.label_count, self.options.smoothness * self.boundary_costs
        model = mrf.Model(
            np.zeros((len(self.lab), count)), self.graph.edges, mrf.potts(count), weights
        )
        return model.clamp(self.known.ravel())

    def model(self, costs: np.ndarray) -> mrf.Model:
        """`field` with (labels, H, W) unary costs added."""
        rest, nodes = self.field.model, self.field.nodes
        unary = rest.unary + costs.reshape(len(costs), -1).take(nodes, axis=1).T
        return mrf.Model(unary, rest.edges, rest.costs.tables[0], rest.costs.weights)

    @cached_property
    def _groups(self) -> np.ndarray:
        numbers = superpixels(self.lab.reshape(*self.shape, 3), self.options.superpixels or 1)
        return np.unique(numbers[self.field.nodes], return_inverse=True)[1]

    def solve(self, costs: np.ndarray, solve: Solver) -> np.ndarray:
        """The labels that the solver picks for (labels, H, W) unary costs, within the hints."""
        if self.options.superpixels:
            labels = solve(contract(self.model(costs), self._groups))[self._groups]
        else:
            labels = solve(self.model(costs))
        return self.field.complete(labels).astype(np.uint8).reshape(self.shape)


def rbf(squared_steps: np.ndarray, width: float) -> np.ndarray:
    """exp(-step^2 / (width * mean step^2)): 1 where nothing changes, and near 0 across an edge."""
    mean = squared_steps.sum() / max(len(squared_steps), 1)
    return np.exp(-squared_steps / (width * mean + 1e-3))


def _surroundings(subject: Subject) -> Box:
    if subject.box is None:
        return subject.frame
    margin = max(_MARGIN * np.sqrt(subject.box.area), 3)
    return subject.box.grown(margin, margin, subject.rgb.shape)


def _shape(
    box: Box | None, window: Box, detail: float, superpixel_count: int | None
) -> tuple[int, int]:
    # The second bound on a box's sketch binds only when the box is very long and thin.
    pixels = min(_BOX_PIXELS * window.area / box.area, 2 * _PHOTO_PIXELS) if box else _PHOTO_PIXELS
    pixels = max(pixels * detail, _PIXELS_PER_SUPERPIXEL * (superpixel_count or 0))
    scale = min(np.sqrt(pixels / window.area), _MOST_ENLARGEMENT)
    return max(round(window.height * scale), 2), max(round(window.width * scale), 2)
