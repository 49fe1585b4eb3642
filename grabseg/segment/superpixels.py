"""Superpixels (SLIC, Achanta et al. 2012), and a pixel model contracted onto them."""

import numpy as np

from grabseg import mrf
from grabseg.jit import lean_kernel

_COMPACTNESS = 15.0
"""The colour difference that counts as much as one superpixel's width."""

_ROUNDS = 5


def superpixels(lab: np.ndarray, count: int) -> np.ndarray:
    """Number each pixel of an (H, W, 3) picture by k-means over colour and position."""
    height, width, _ = lab.shape
    step = max(np.sqrt(height * width / count), 1)
    down, across = max(round(height / step), 1), max(round(width / step), 1)
    y, x = np.indices((height, width))
    points = np.dstack([lab, y * _COMPACTNESS / step, x * _COMPACTNESS / step]).reshape(-1, 5)
    cells = (y * down // height * across + x * across // width).ravel()
    numbers = cells.copy()
    for _ in range(_ROUNDS):
        sums = np.stack([np.bincount(numbers, part, down * across) for part in points.T], axis=1)
        centres = sums / np.bincount(numbers, minlength=len(sums)).clip(1)[:, None]
        _assign(points, centres, cells, down, across, numbers)
    return numbers


@lean_kernel
def _assign(
    points: np.ndarray,
    centres: np.ndarray,
    cells: np.ndarray,
    down: int,
    across: int,
    numbers: np.ndarray,
) -> None:
    """Give each point to the nearest centre among those of its grid cell and the eight around."""
    for point in range(len(points)):
        row, column, nearest = cells[point] // across, cells[point] % across, np.inf
        for y in range(max(row - 1, 0), min(row + 2, down)):
            for x in range(max(column - 1, 0), min(column + 2, across)):
                gap = 0.0
                for axis in range(points.shape[1]):
                    gap += (points[point, axis] - centres[y * across + x, axis]) ** 2
                if gap < nearest:
                    nearest, numbers[point] = gap, y * across + x


def contract(model: mrf.Model, groups: np.ndarray) -> mrf.Model:
    """The Potts model that results when all nodes of a group must share one label."""
    count = groups.max(initial=-1) + 1
    unary = np.stack([np.bincount(groups, costs, count) for costs in model.unary.T], axis=1)
    ends = np.sort(groups[model.edges], axis=1)
    between = ends[:, 0] != ends[:, 1]
    pairs, pair_of_edge = np.unique(ends[between] @ [count, 1], return_inverse=True)
    weights = np.bincount(pair_of_edge, model.costs.weights[between], len(pairs))
    edges = np.stack(np.divmod(pairs, count), axis=1)
    return mrf.Model(unary, edges, mrf.potts(model.label_count), weights, offset=model.offset)
