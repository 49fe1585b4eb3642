"""The minimum cut of a graph: the one place that calls PyMaxflow."""

from typing import NamedTuple

import maxflow
import numpy as np

from grabseg.errors import GrabsegError
from grabseg.jit import lean_kernel

_BYTES_PER_NODE, _BYTES_PER_EDGE = 48, 64

_WORTH_ANOTHER_PASS = 0.8
"""Nodes are settled again as long as a pass leaves less than this share of the edges."""

_ROUND_TRIPS = 2
"""Further pushing costs as much time as it saves."""

_ROUNDED_UP = 1 + 1e-12
"""Keeps a sum of capacities an upper bound after large ones have been subtracted from it."""


class Network(NamedTuple):
    """E(x) = sum_p bias_p x_p + sum_pq (forward_pq [x_p < x_q] + backward_pq [x_p > x_q])."""

    bias: np.ndarray  # (N,) float64: the source's capacity into p, less p's into the sink
    tails: np.ndarray  # (E,) uint32, the p of each edge
    heads: np.ndarray  # (E,) uint32, its q
    forward: np.ndarray  # (E,) float64
    backward: np.ndarray  # (E,) float64

    @classmethod
    def empty(cls, node_count: int, edge_count: int) -> "Network":
        tails, heads = np.empty((2, edge_count), np.uint32)
        return cls(np.empty(node_count), tails, heads, np.empty(edge_count), np.empty(edge_count))

    def part(self, node_count: int, edge_count: int) -> "Network":
        """A view of the first nodes and edges."""
        bias, tails, heads, forward, backward = self
        edges = slice(edge_count)
        return Network(
            bias[:node_count], tails[edges], heads[edges], forward[edges], backward[edges]
        )


def min_cut(network: Network) -> np.ndarray:
    """The booleans x of least energy. The network's arrays are used up as working space.

    Cheap exact steps come first: they leave the maximum flow a smaller graph and less to do.
    """
    # PyMaxflow hangs on NaN or infinity, and is silently wrong on negative capacities.
    if not _is_valid(network):
        raise GrabsegError("a minimum cut needs finite costs and no negative capacity")
    size = len(network.bias)
    edge_count = _drop_settled(network, np.zeros((size, 2)))
    cut = network.bias < 0
    if edge_count:
        unsettled = np.zeros(size, np.bool_)
        count = _renumber(network.part(size, edge_count), unsettled, np.empty(size, np.uint32))
        rest = network.part(count, edge_count)
        _push_to_and_fro(rest)
        cut[unsettled] = _max_flow(rest)
    return cut


def _max_flow(network: Network) -> np.ndarray:
    node_count, edge_count = len(network.bias), len(network.tails)
    # PyMaxflow ends the process when memory runs out, so let NumPy raise MemoryError first.
    np.empty(node_count * _BYTES_PER_NODE + edge_count * _BYTES_PER_EDGE, np.uint8)
    graph = maxflow.GraphFloat(node_count, edge_count)
    nodes = graph.add_nodes(node_count)
    graph.add_edges(network.tails, network.heads, network.forward, network.backward)
    graph.add_grid_tedges(nodes, network.bias, 0.0)
    graph.maxflow()
    return graph.get_grid_segments(nodes)


@lean_kernel
def _is_valid(network: Network) -> bool:
    bias, _, _, forward, backward = network
    valid = True
    for node in range(len(bias)):
        valid &= abs(bias[node]) < np.inf
    for edge in range(len(forward)):
        valid &= (min(forward[edge], backward[edge]) >= 0) & (
            forward[edge] + backward[edge] < np.inf
        )
    return valid


@lean_kernel
def _drop_settled(network: Network, pull: np.ndarray) -> int:
    """Fold away the edges of nodes whose bias outweighs them all; return how many edges are left.

    Each such node adds to its neighbours' bias, so one pass can settle a whole region.
    `pull[p, x]` is the most that p could save on its remaining edges by taking x.
    """
    bias, tails, heads, forward, backward = network
    count = len(tails)
    for edge in range(count):
        p, q = tails[edge], heads[edge]
        pull[p, 0] += backward[edge] * _ROUNDED_UP
        pull[p, 1] += forward[edge] * _ROUNDED_UP
        pull[q, 0] += forward[edge] * _ROUNDED_UP
        pull[q, 1] += backward[edge] * _ROUNDED_UP
    while True:
        kept = 0
        for edge in range(count):
            p, q, out, back = tails[edge], heads[edge], forward[edge], backward[edge]
            if -pull[p, 0] <= bias[p] < pull[p, 1]:
                if -pull[q, 0] <= bias[q] < pull[q, 1]:
                    tails[kept], heads[kept], forward[kept], backward[kept] = p, q, out, back
                    kept += 1
                    continue
                p, q, out, back = q, p, back, out
            bias[q] += -back if bias[p] < 0 else out
            pull[q, 0] -= out
            pull[q, 1] -= back
        if kept >= _WORTH_ANOTHER_PASS * count:
            return kept
        count = kept


@lean_kernel
def _renumber(network: Network, has_edge: np.ndarray, numbers: np.ndarray) -> int:
    """Mark the nodes that have an edge, and move them to the front; return their count."""
    bias, tails, heads, _, _ = network
    for edge in range(len(tails)):
        has_edge[tails[edge]] = has_edge[heads[edge]] = True
    count = 0
    for node in range(len(bias)):
        numbers[node], bias[count] = count, bias[node]
        count += has_edge[node]
    for edge in range(len(tails)):
        tails[edge], heads[edge] = numbers[tails[edge]], numbers[heads[edge]]
    return count


@lean_kernel
def _push_to_and_fro(network: Network) -> None:
    """Pass biases along the edge list and back, as far as capacities allow: E(x) stays the same.

    Biases of opposite sign cancel on the way and the others merge, which spares the maximum flow
    many of its augmenting paths.
    """
    bias, tails, heads, forward, backward = network
    for trip in range(2 * _ROUND_TRIPS):
        returning = trip % 2
        for step in range(len(tails)):
            edge = len(tails) - 1 - step if returning else step
            p, q = tails[edge], heads[edge]
            flow = max(min(-bias[q] if returning else bias[p], forward[edge]), -backward[edge])
            bias[p] -= flow
            bias[q] += flow
            forward[edge] -= flow
            backward[edge] += flow
