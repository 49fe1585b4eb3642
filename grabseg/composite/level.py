"""The montage's energy at one size, in the form that the coarse-to-fine driver takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from grabseg import mrf
from grabseg.composite.excerpt import BLOCK, Excerpt
from grabseg.composite.layers import WHOLE, Layer, half_shape, halve
from grabseg.composite.options import MontageOptions
from grabseg.composite.seams import sample, seam_costs
from grabseg.pyramid import PixelGraph


class Reduced(NamedTuple):
    """The whole stack at a size that fits in memory, with the objective's costs."""

    shape: tuple[int, int]
    halvings: int
    layers: Sequence[Layer]
    costs: Sequence[np.ndarray]  # one map over each layer's box; none for `any`

    def halved(self) -> "Reduced":
        """A pixel now stands for four and an edge for two, so costs double beside the seams."""
        costs = [2 * halve(c, layer.box) for c, layer in zip(self.costs, self.layers, strict=False)]
        layers = [layer.thinned(self.shape) for layer in self.layers]
        return Reduced(half_shape(self.shape), self.halvings + 1, layers, costs)

    def favourites(self) -> tuple[np.ndarray, np.ndarray]:
        """The label that the objective alone would give each pixel, and its cost."""
        labels = np.zeros(self.shape, np.min_scalar_type(len(self.layers)))
        least = np.full(self.shape, np.inf, np.float32)
        for label, (layer, cost) in enumerate(zip(self.layers, self.costs, strict=True), 1):
            window = layer.box.slices
            better = ((cost < least[window]) & (layer.cover_map() == WHOLE)).view(np.uint8)
            cv2.copyTo(cost, better, least[window])
            cv2.copyTo(np.full(cost.shape, label, labels.dtype), better, labels[window])
        return labels, least

    def objections(self, labels: np.ndarray, gain: float) -> np.ndarray:
        """The favourite label wherever it would save more than `gain`, and 0 elsewhere."""
        if not self.costs:
            return np.zeros_like(labels)
        favourites, least = self.favourites()
        paid = np.zeros_like(least)
        for label, (layer, cost) in enumerate(zip(self.layers, self.costs, strict=True), 1):
            window = layer.box.slices
            cv2.copyTo(cost, (labels[window] == label).view(np.uint8), paid[window])
        return favourites * (paid - least > gain)


@dataclass(frozen=True)
class Level:
    """Some doubtful pixels of one size, each offered the frames that are in use near it."""

    halvings: int
    layers: Sequence[Layer | Excerpt]
    objective: Reduced  # of this size or a smaller one
    strokes: np.ndarray
    doubt: np.ndarray
    offered: np.ndarray  # (frames, blocks down, blocks across)
    options: MontageOptions
    diagonal = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.doubt.shape[0], self.doubt.shape[1]

    def doubtful(self, labels: np.ndarray) -> np.ndarray:
        return self.doubt

    def model(self, graph: PixelGraph) -> mrf.Model:
        """The model's label k is the frame with index k; a pixel without data costs nothing."""
        colours, has_data = sample(self.layers, graph.rows, graph.columns)
        covered = has_data.any(axis=0)
        unary = self._costs(graph)
        unary[~self._allowed(graph, has_data) & covered & graph.free] = np.inf
        seams = seam_costs(self.options.seam, self.layers, self.shape, graph, colours)
        in_picture = covered.take(graph.edges[:, 0]) & covered.take(graph.edges[:, 1])
        return mrf.Model(unary.T, graph.edges, seams, self.options.smoothness * in_picture)

    def _costs(self, graph: PixelGraph) -> np.ndarray:
        unary = np.zeros((len(self.layers), len(graph.rows)), np.float32)
        shift = self.objective.halvings - self.halvings
        rows, columns = graph.rows >> shift, graph.columns >> shift
        for k, cost in enumerate(self.objective.costs):
            unary[k] = cost.take(self.objective.layers[k].locate(rows, columns)[0]) / 2**shift
        return unary

    def _allowed(self, graph: PixelGraph, has_data: np.ndarray) -> np.ndarray:
        """Narrow the frames with data to those on offer, or the stroke's, unless none is left."""
        blocks = graph.rows // BLOCK * self.offered.shape[2] + graph.columns // BLOCK
        offered = self.offered.reshape(len(has_data), -1).take(blocks, axis=1)
        stroked = graph.pick(self.strokes) == np.arange(1, len(has_data) + 1)[:, None]
        allowed = has_data
        for wish in offered & has_data, stroked & has_data:
            allowed = wish | (allowed & ~wish.any(axis=0))
        return allowed
