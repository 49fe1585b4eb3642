"""Iterated conditional modes: each node takes its best label, given its neighbours (Besag 1986)."""

import numpy as np
from numpy.typing import ArrayLike

from grabseg.jit import lean_kernel
from grabseg.mrf import local
from grabseg.mrf.graph import Adjacency, coloured_order
from grabseg.mrf.model import Model
from grabseg.mrf.pairwise import PairCosts
from grabseg.mrf.results import Decoding
from grabseg.mrf.start import feasible_labels


def decode(model: Model, *, init: ArrayLike | None = None, sweeps: int = 100) -> Decoding:
    """Sweep colour by colour until no single node can lower the energy."""
    labels, order = feasible_labels(model, init), coloured_order(model.adjacency)
    stale, own = np.ones(model.node_count, np.bool_), np.empty(model.label_count)
    history: list[float] = []
    while len(history) < sweeps and stale.any():
        _sweep(model.adjacency, model.unary, model.costs, order, stale, own, labels)
        history.append(model.energy(labels))
    stopped = "sweep limit" if stale.any() else "converged"
    return Decoding(labels, model.energy(labels), tuple(history), stopped)


@lean_kernel
def _sweep(
    adjacency: Adjacency,
    unary: np.ndarray,
    costs: PairCosts,
    order: np.ndarray,
    stale: np.ndarray,
    own: np.ndarray,
    labels: np.ndarray,
) -> None:
    """A node is stale if a neighbour has changed since its last visit; the others would stay."""
    for node in order:
        if stale[node]:
            local.copy_into(own, unary[node])
            local.add_neighbours(own, adjacency, costs, node, labels)
            best = local.draw(own, 0.0, 0.0, labels[node])
            if best != labels[node]:
                for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
                    stale[adjacency.neighbours[slot]] = True
            labels[node], stale[node] = best, False
