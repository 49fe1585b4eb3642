"""The shape of a model: who neighbours whom."""

from typing import NamedTuple

import numpy as np

from grabseg.jit import kernel, lean_kernel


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


def coloured_order(adjacency: Adjacency) -> np.ndarray:
    """The nodes sorted by a colour that no neighbour shares: red, then black, on a 4-grid."""
    return np.argsort(_greedy_colours(adjacency), kind="stable").astype(np.int32)


@kernel
def _greedy_colours(adjacency: Adjacency) -> np.ndarray:
    node_count = len(adjacency.starts) - 1
    colours, taken_at = np.empty(node_count, np.int32), np.empty(node_count + 1, np.int32)
    for node in range(node_count):
        taken_at[node] = -1
        for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
            if adjacency.neighbours[slot] < node:
                taken_at[colours[adjacency.neighbours[slot]]] = node
        colours[node] = 0
        while taken_at[colours[node]] == node:
            colours[node] += 1
    return colours


def breadth_first(adjacency: Adjacency) -> np.ndarray:
    """The nodes in the order in which a search from the first of each component meets them."""
    order = np.empty(len(adjacency.starts) - 1, np.int32)
    _search(adjacency, np.zeros(len(order), np.bool_), order)
    return order


@lean_kernel
def _search(adjacency: Adjacency, met: np.ndarray, order: np.ndarray) -> None:
    head = tail = 0
    for root in range(len(order)):
        if not met[root]:
            met[root], order[tail] = True, root
            tail += 1
        while head < tail:
            for slot in range(adjacency.starts[order[head]], adjacency.starts[order[head] + 1]):
                neighbour = adjacency.neighbours[slot]
                if not met[neighbour]:
                    met[neighbour], order[tail] = True, neighbour
                    tail += 1
            head += 1


def grid_edges(height: int, width: int) -> np.ndarray:
    """The edges of a 4-neighbour grid: all those going right, then all those going down."""
    nodes = np.arange(height * width, dtype=np.int32).reshape(height, width)
    right = np.stack([nodes[:, :-1].ravel(), nodes[:, 1:].ravel()], axis=1)
    down = np.stack([nodes[:-1].ravel(), nodes[1:].ravel()], axis=1)
    return np.concatenate([right, down])
