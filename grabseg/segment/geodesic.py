"""Geodesic distance: the length of the shortest path, where crossing an image edge is long."""

import numpy as np

from grabseg.jit import lean_kernel

_SWEEPS = 2
"""Each sweep follows a path through one more pair of turns; few paths in photos need more."""

_UNREACHED = 1e6


def distance(edges: np.ndarray, lengths: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The distance from the pixels set in `start`, or from all, if it holds each one's handicap.

    Edges must come in reading order, as `pixel_graph` lists them.
    """
    handicaps = np.where(start, 0, _UNREACHED) if start.dtype == bool else start
    distances = handicaps.astype(np.float32).ravel()
    _relax(edges, lengths.astype(np.float32, copy=False), distances)
    return distances.reshape(start.shape)


@lean_kernel
def _relax(edges: np.ndarray, lengths: np.ndarray, distances: np.ndarray) -> None:
    for _ in range(_SWEEPS):
        for edge in range(len(edges)):
            p, q = np.uint32(edges[edge, 0]), np.uint32(edges[edge, 1])
            distances[q] = min(distances[q], distances[p] + lengths[edge])
        for edge in range(len(edges) - 1, -1, -1):
            p, q = np.uint32(edges[edge, 0]), np.uint32(edges[edge, 1])
            distances[p] = min(distances[p], distances[q] + lengths[edge])
