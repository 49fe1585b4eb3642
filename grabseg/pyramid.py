"""Coarse to fine: label a small picture, then at each larger size reconsider only what is in doubt.

Both jobs describe their levels; this driver builds the pixel graphs and calls any solver.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from grabseg import mrf
from grabseg.box import Box
from grabseg.jit import lean_kernel

_TILE_PIXELS = 250_000
"""The most doubtful pixels in one model, which bounds memory whatever the picture's size."""

_TILE_OVERLAP = 16
"""Tiles overlap, so that a boundary pinned at the edge of one is free in the next."""


class PixelGraph(NamedTuple):
    """Some pixels of a level as nodes, with an edge between neighbours if either is free."""

    rows: np.ndarray
    columns: np.ndarray
    free: np.ndarray  # False for the rim of settled pixels around the free ones
    edges: np.ndarray

    def pick(self, picture: np.ndarray) -> np.ndarray:
        """The nodes' values in a contiguous (H, W, ...) array."""
        flat = picture.reshape(picture.shape[0] * picture.shape[1], *picture.shape[2:])
        return flat.take(self.rows.astype(np.intp) * picture.shape[1] + self.columns, axis=0)


class Level(Protocol):
    """A labelling problem at one size."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def diagonal(self) -> bool:
        """Whether a pixel has 8 neighbours rather than 4."""

    def doubtful(self, labels: np.ndarray) -> np.ndarray:
        """The (H, W) mask of pixels to reconsider, given the labels so far."""

    def model(self, graph: PixelGraph) -> mrf.Model:
        """The costs on a part of this level."""


@dataclass
class Solver:
    """The user's choice of solver, which remembers what `auto` turned out to be."""

    name: str = "auto"
    seed: int = 0
    used: str = field(init=False, default="")

    def __call__(self, model: mrf.Model, init: np.ndarray | None = None) -> np.ndarray:
        result = mrf.decode(model, self.name, init=init, rng=self.seed)
        self.used = self.used or result.solver
        return result.labels


def coarse_to_fine(
    levels: Iterable[Level], labels: np.ndarray, solve: Solver, tile_pixels: int = _TILE_PIXELS
) -> np.ndarray:
    """Carry uint8 or uint16 labels through the levels, improving the doubtful ones at each."""
    for level in levels:
        labels = resize_labels(labels, level.shape)
        doubtful = level.doubtful(labels)
        for tile in _tiles(doubtful, Box(0, 0, *level.shape[::-1]), tile_pixels):
            graph = pixel_graph(doubtful, tile, level.diagonal)
            current = graph.pick(labels).astype(np.int32)
            rest = level.model(graph).clamp(np.where(graph.free, mrf.FREE, current))
            rows, columns = graph.rows[rest.nodes], graph.columns[rest.nodes]
            labels[rows, columns] = solve(rest.model, current[rest.nodes])
    return labels


def level_shapes(coarsest: tuple[int, int], finest: tuple[int, int]) -> list[tuple[int, int]]:
    """The shapes above `coarsest` up to `finest`, in equal steps of about two."""
    ratio = max(finest[0] / coarsest[0], finest[1] / coarsest[1])
    steps = max(round(np.log2(ratio)), 1)
    return [(round(h), round(w)) for h, w in np.geomspace(coarsest, finest, steps + 1)[1:]]


def resize_labels(labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A copy of the labels at another size."""
    return cv2.resize(labels, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def near_boundary(labels: np.ndarray, radius: int) -> np.ndarray:
    """The mask of pixels that have another label within `radius` rows and columns."""
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.dilate(labels, square) != cv2.erode(labels, square)


def _tiles(doubtful: np.ndarray, window: Box, most: int) -> Iterator[Box]:
    """Halve the window until each part holds few enough doubtful pixels."""
    count = np.count_nonzero(doubtful[window.slices])
    x, y, width, height = window
    if count > most and width > height:
        yield from _tiles(doubtful, Box(x, y, width // 2, height), most)
        yield from _tiles(doubtful, Box(x + width // 2, y, width - width // 2, height), most)
    elif count > most:
        yield from _tiles(doubtful, Box(x, y, width, height // 2), most)
        yield from _tiles(doubtful, Box(x, y + height // 2, width, height - height // 2), most)
    elif count:
        yield window.grown(_TILE_OVERLAP, _TILE_OVERLAP, doubtful.shape)


def pixel_graph(doubtful: np.ndarray, tile: Box, diagonal: bool) -> PixelGraph:
    """The graph of the doubtful pixels in a tile, and of the rim around them."""
    window = tile.grown(1, 1, doubtful.shape)
    free = np.zeros((window.height, window.width), np.uint8)
    free[tile.relative_to(window).slices] = doubtful[tile.slices]
    neighbourhood = cv2.getStructuringElement(
        cv2.MORPH_RECT if diagonal else cv2.MORPH_CROSS, (3, 3)
    )
    included = cv2.dilate(free, neighbourhood)
    size = cv2.countNonZero(included)
    rows, columns = np.empty((2, size), np.int32)
    edges = np.empty((size * (4 if diagonal else 2), 2), np.int32)
    graph = PixelGraph(rows, columns, np.empty(size, np.bool_), edges)
    edge_count = _connect(included, free, diagonal, graph, np.empty((2, window.width), np.int32))
    return PixelGraph(rows + window.y, columns + window.x, graph.free, edges[:edge_count])


@lean_kernel
def _connect(
    included: np.ndarray, free: np.ndarray, diagonal: bool, graph: PixelGraph, recent: np.ndarray
) -> int:
    """Number the pixels in reading order; `recent` holds the numbers of the last two rows."""
    node = edge = 0
    height, width = free.shape
    for y in range(height):
        for x in range(width):
            if not included[y, x]:
                continue
            graph.rows[node], graph.columns[node], graph.free[node] = y, x, free[y, x]
            recent[y & 1, x] = node
            for dy, dx in ((0, -1), (-1, 0), (-1, -1), (-1, 1)):
                if y + dy < 0 or not 0 <= x + dx < width or (dy and dx and not diagonal):
                    continue
                if free[y, x] or free[y + dy, x + dx]:
                    graph.edges[edge, 0], graph.edges[edge, 1] = recent[(y + dy) & 1, x + dx], node
                    edge += 1
            node += 1
    return edge
