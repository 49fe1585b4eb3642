"""The fine levels of a cut: move each boundary onto the real edge, up to full resolution."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from grabseg import mrf
from grabseg.jit import vector_kernel
from grabseg.pyramid import PixelGraph, Solver, coarse_to_fine, level_shapes, near_boundary
from grabseg.segment import colour, palette
from grabseg.segment.belief import Belief
from grabseg.segment.sketch import rbf, spans
from grabseg.segment.subject import OBJECT

_BAND = 2
"""After doubling the size, a boundary is within about this many pixels of its place."""

_COLOUR_RADIUS = 12.0
"""In sketch pixels: how near the pixels are from which a label's colours are taken."""

_PULL, _PULL_BLUR = 1.5, 1.0
"""The cost of leaving the sketch's label, and over how many of its pixels that fades in."""

_RBF_WIDTH = 1.0


def refine(belief: Belief, solve: Solver, start: np.ndarray | None = None) -> np.ndarray:
    """Full-size labels for the sketch's window, from the belief's or from a finer `start`."""
    subject, window = belief.sketch.subject, belief.sketch.window
    rgb = np.ascontiguousarray(subject.rgb[window.slices])
    labels = belief.labels if start is None else start
    band = belief.band if start is None else _BAND
    labels = coarse_to_fine(_levels(belief, rgb, labels, band), labels, solve)
    if belief.backdrop is not None:
        thin = belief.backdrop.thin_parts(rgb, labels == OBJECT)
        labels[thin & (subject.known(window, thin.shape) == mrf.FREE)] = OBJECT
    return labels


def _levels(belief: Belief, rgb: np.ndarray, start: np.ndarray, band: int) -> Iterator["_Level"]:
    pictures, costs = [rgb], _UnaryCosts(belief, start)
    for shape in level_shapes(start.shape, rgb.shape[:2])[-2::-1]:
        pictures.append(colour.resized(pictures[-1], shape))
    while pictures:
        yield _Level(belief, costs, pictures.pop(), band)
        band = _BAND


class _UnaryCosts:
    """The costs of any pixel, from its colour and its place in the window."""

    def __init__(self, belief: Belief, start: np.ndarray) -> None:
        self.belief, sketch = belief, belief.sketch
        labels = range(sketch.subject.label_count)
        memberships = sketch.colour_memberships
        shares = [
            palette.local_shares(memberships, belief.labels == k, _COLOUR_RADIUS) for k in labels
        ]
        self.shares = np.stack(shares).transpose(0, 2, 3, 1).copy()
        pull = belief.pull
        if pull is None:
            soft = [cv2.GaussianBlur(np.float32(start == k), (0, 0), _PULL_BLUR) for k in labels]
            pull = -_PULL * np.stack(soft)
        self.pull = np.ascontiguousarray(pull[..., None], np.float32)

    def __call__(self, lab: np.ndarray, places: np.ndarray) -> np.ndarray:
        memberships = self.belief.sketch.gaussians.memberships(lab).T.copy()
        likelihoods = _interpolated(self.shares, places, memberships)
        pull = _interpolated(self.pull, places, np.ones((len(lab), 1), np.float32))
        return pull - self.belief.colour * np.log(likelihoods + 0.01)


@dataclass
class _Level:
    belief: Belief
    unary_costs: _UnaryCosts
    rgb: np.ndarray
    band: int
    diagonal = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    @cached_property
    def known(self) -> np.ndarray:
        return self.belief.sketch.subject.known(self.belief.sketch.window, self.shape)

    def doubtful(self, labels: np.ndarray) -> np.ndarray:
        """Free pixels near a boundary, once the hints have been stamped onto the labels."""
        free = self.known == mrf.FREE
        np.copyto(labels, self.known, casting="unsafe", where=~free)
        return near_boundary(labels, self.band) & free

    def model(self, graph: PixelGraph) -> mrf.Model:
        lab = colour.lab(graph.pick(self.rgb))
        places = (np.stack([graph.rows, graph.columns], axis=1) + 0.5) / self.shape
        unary = self.unary_costs(lab, places)
        contrast = rbf(colour.squared_steps(lab, graph.edges), _RBF_WIDTH) / spans(graph)
        weights = self.belief.boundary * self.belief.sketch.options.smoothness * contrast
        return mrf.Model(unary, graph.edges, mrf.potts(unary.shape[1]), weights)


def _interpolated(maps: np.ndarray, places: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """(labels, h, w, C) maps, read at (N, 2) places from 0 to 1 and summed by an (N, C) mix."""
    values = np.empty((len(places), len(maps)), np.float32)
    _interpolate(maps, places, mix, values)
    return values


@vector_kernel
def _interpolate(maps: np.ndarray, places: np.ndarray, mix: np.ndarray, values: np.ndarray) -> None:
    _, height, width, channels = maps.shape
    for n in range(len(places)):
        y, x = max(places[n, 0] * height - 0.5, 0), max(places[n, 1] * width - 0.5, 0)
        y0, x0 = int(y), int(x)
        y1, x1 = min(y0 + 1, height - 1), min(x0 + 1, width - 1)
        dy, dx = np.float32(y - y0), np.float32(x - x0)
        for label in range(len(maps)):
            total = np.float32(0)
            for c in range(channels):
                top, bottom = maps[label, y0, x0, c], maps[label, y1, x0, c]
                top += dx * (maps[label, y0, x1, c] - top)
                bottom += dx * (maps[label, y1, x1, c] - bottom)
                total += mix[n, c] * (top + dy * (bottom - top))
            values[n, label] = total
