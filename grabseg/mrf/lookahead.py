"""A cheap first labelling for the move-making solvers, much closer than each node's cheapest label.

It is one backward pass of sequential message passing (Kolmogorov 2006) and one greedy pass forward,
with a message that costs O(K) rather than O(K^2): a neighbour either agrees or keeps its own best.
"""

import numpy as np
from numba import int64

from grabseg.jit import inline, lean_kernel
from grabseg.mrf.graph import Adjacency
from grabseg.mrf.model import Model
from grabseg.mrf.pairwise import PairCosts, cost_at


def first_guess(model: Model, ceiling: float) -> np.ndarray:
    """Labels that suit the neighbours too. No pairwise cost counts for more than `ceiling`."""
    outlook, labels = model.unary.copy(), np.empty(model.node_count, np.int32)
    _look_ahead(model.adjacency, model.costs, ceiling, outlook)
    _choose(model.adjacency, model.costs, ceiling, outlook, labels)
    return labels


@inline
def _cheapest(outlook: np.ndarray, node: int) -> int:
    best = 0
    for label in range(outlook.shape[1]):
        if outlook[node, label] < outlook[node, best]:
            best = label
    return best


@lean_kernel
def _look_ahead(
    adjacency: Adjacency, costs: PairCosts, ceiling: float, outlook: np.ndarray
) -> None:
    """Add to each node's costs what each label would cost the nodes after it."""
    for p in range(len(outlook) - 1, -1, -1):
        best, earlier = _cheapest(outlook, p), 0
        for slot in range(adjacency.starts[p], adjacency.starts[p + 1]):
            earlier += adjacency.neighbours[slot] < p
        for slot in range(adjacency.starts[p], adjacency.starts[p + 1]):
            q, edge = adjacency.neighbours[slot], adjacency.edges[slot]
            for label in range(outlook.shape[1] if q < p else 0):
                # The earlier neighbours share p's regret, so that none of it counts twice.
                regret = (outlook[p, label] - outlook[p, best]) * (1 / earlier)
                agree = regret + cost_at(costs, edge, p, label, label)
                outlook[q, label] += min(agree, cost_at(costs, edge, p, best, label), ceiling)


@lean_kernel
def _choose(
    adjacency: Adjacency, costs: PairCosts, ceiling: float, outlook: np.ndarray, labels: np.ndarray
) -> None:
    """Give each node in turn its best label, given the labels before it."""
    for p in range(len(outlook)):
        for slot in range(adjacency.starts[p], adjacency.starts[p + 1]):
            q, edge = adjacency.neighbours[slot], adjacency.edges[slot]
            for label in range(outlook.shape[1] if q < p else 0):
                outlook[p, label] += min(cost_at(costs, edge, p, label, int64(labels[q])), ceiling)
        labels[p] = _cheapest(outlook, p)
