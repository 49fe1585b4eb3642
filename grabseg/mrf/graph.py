"""The shape of a model: who neighbours whom."""

from typing import NamedTuple

import numpy as np

from grabseg.jit import lean_kernel


class Adjacency(NamedTuple):
    """Compressed rows: node p owns the slots from `starts[p]` up to `starts[p + 1]`."""

    starts: np.ndarray  # (N + 1,) int32
    neighbours: np.ndarray  # (2E,) int32, the node at the far end of each slot
    edges: np.ndarray  # (2E,) int32, the edge of each slot

    @classmethod
    def of(cls, edges: np.ndarray, node_count: int) -> "Adjacency":
        slots = np.empty((2, edges.size), np.int32)
        adjacency = cls(np.zeros(node_count + 1, np.int32), slots[0], slots[1])
        _sort_slots(edges, adjacency)
        return adjacency


@lean_kernel
def _sort_slots(edges: np.ndarray, adjacency: Adjacency) -> None:
    """Counting sort: find where each row ends, then fill the rows from their ends."""
    starts = adjacency.starts
    for edge in range(len(edges)):
        starts[edges[edge, 0]] += 1
        starts[edges[edge, 1]] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for edge in range(len(edges) - 1, -1, -1):
        for end in range(2):
            node = edges[edge, end]
            starts[node] -= 1
            adjacency.neighbours[starts[node]] = edges[edge, 1 - end]
            adjacency.edges[starts[node]] = edge


def grid_edges(height: int, width: int) -> np.ndarray:
    """The edges of a 4-neighbour grid: all those going right, then all those going down."""
    nodes = np.arange(height * width, dtype=np.int32).reshape(height, width)
    right = np.stack([nodes[:, :-1].ravel(), nodes[:, 1:].ravel()], axis=1)
    down = np.stack([nodes[:-1].ravel(), nodes[1:].ravel()], axis=1)
    return np.concatenate([right, down])
