"""The minimum cut of a graph: the one place that calls PyMaxflow."""

import maxflow
import numpy as np

from grabseg.errors import GrabsegError

_BYTES_PER_NODE, _BYTES_PER_EDGE = 48, 64


def min_cut(
    bias: np.ndarray, tails: np.ndarray, heads: np.ndarray, capacities: np.ndarray
) -> np.ndarray:
    """The booleans x that minimise sum_p bias_p x_p + sum_pq capacity_pq [x_p != x_q]."""
    if not len(capacities):
        return bias < 0
    # PyMaxflow hangs on NaN or infinity, and is silently wrong on negative capacities.
    if not (np.isfinite(bias.sum() + capacities.sum()) and capacities.min() >= 0):
        raise GrabsegError("a minimum cut needs finite costs and no negative capacity")
    # It also ends the process when memory runs out, so let NumPy raise MemoryError first.
    np.empty(len(bias) * _BYTES_PER_NODE + len(capacities) * _BYTES_PER_EDGE, np.uint8)
    graph = maxflow.GraphFloat(len(bias), len(capacities))
    nodes = graph.add_nodes(len(bias))
    graph.add_edges(tails, heads, capacities, capacities)
    graph.add_grid_tedges(nodes, bias, 0.0)
    graph.maxflow()
    return graph.get_grid_segments(nodes)
