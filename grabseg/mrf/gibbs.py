"""Gibbs sampling: draw each node's label given its neighbours' (Geman and Geman 1984)."""

import math
from typing import NamedTuple

import numpy as np

from grabseg.errors import check_choice
from grabseg.jit import lean_kernel
from grabseg.mrf import local
from grabseg.mrf.chains import Chain, Sweep
from grabseg.mrf.graph import Adjacency, coloured_order
from grabseg.mrf.model import Model
from grabseg.mrf.pairwise import PairCosts
from grabseg.mrf.potts_form import PottsForm, potts_form

_QUANTILE_BITS = 10
_STEPS = np.arange(1, 2**_QUANTILE_BITS)
_LOGISTIC_QUANTILES = np.r_[-np.inf, np.log(_STEPS / _STEPS[::-1]), np.inf]


def sampler(model: Model, *, scan: str = "colored") -> Sweep:
    """A sweep that takes the nodes colour by colour, in `cyclic` order, or at `random`."""
    check_choice("scan", scan, ("colored", "cyclic", "random"))
    nodes = np.arange(model.node_count, dtype=np.int32)
    order = coloured_order(model.adjacency) if scan == "colored" else nodes
    has_choice = np.count_nonzero(model.unary < np.inf, axis=1) > 1
    turns = np.flatnonzero(has_choice[order]).astype(np.uint32)
    form = potts_form(model) if model.label_count == 2 else None
    spins = _Spins.of(form, model.edges, order) if form else None

    def sweep(chain: Chain, temperature: float) -> None:
        taken = chain.rng.choice(turns, len(turns)) if scan == "random" else turns
        step = taken, temperature, local.random_key(chain.rng), chain.labels
        if spins:
            chain.energy += _draw_spins(spins, *step)
        else:
            scratch = np.empty((2, model.label_count))
            fixed = model.adjacency, model.unary, model.costs, scratch, order
            chain.energy += _draw_labels(*fixed, *step)

    return sweep


@lean_kernel
def _draw_labels(
    adjacency: Adjacency,
    unary: np.ndarray,
    costs: PairCosts,
    scratch: np.ndarray,
    order: np.ndarray,
    turns: np.ndarray,
    temperature: float,
    key: np.uint64,
    labels: np.ndarray,
) -> float:
    """Redraw the node `order[turn]` for each turn, and return the change in energy."""
    own, spent, change = scratch[0], scratch[1], 0.0
    for step in range(len(turns)):
        node = order[turns[step]]
        local.copy_into(own, unary[node])
        local.add_neighbours(own, adjacency, costs, node, labels)
        local.copy_into(spent, own)
        label = local.draw(spent, temperature, local.uniform(key, step), labels[node])
        change += own[label] - own[labels[node]]
        labels[node] = label
    return change


class _Spins(NamedTuple):
    """With two labels, label 1 saves bias_p + sum_q pull_pq x_q over label 0.

    Rows lie in the order of the scan, so that a sweep streams through memory once. Indices are
    unsigned, which spares each lookup a test for counting from the end.
    """

    nodes: np.ndarray
    biases: np.ndarray
    starts: np.ndarray
    neighbours: np.ndarray
    pulls: np.ndarray

    @classmethod
    def of(cls, form: PottsForm, edges: np.ndarray, order: np.ndarray) -> "_Spins":
        rows = Adjacency.of(np.argsort(order).astype(np.int32)[edges], len(order))
        couplings, nodes = form.couplings[rows.edges], order.view(np.uint32)
        biases = (form.unary[:, 0] - form.unary[:, 1])[order]
        biases -= np.bincount(rows.neighbours, couplings, len(order))
        return cls(
            nodes, biases, rows.starts.view(np.uint32), nodes[rows.neighbours], 2 * couplings
        )


@lean_kernel
def _draw_spins(
    spins: _Spins, turns: np.ndarray, temperature: float, key: np.uint64, labels: np.ndarray
) -> float:
    """The heat bath: x = 1 if logit(u) < saving / T. The top bits of u nearly always decide."""
    change, coldness, one = 0.0, 1 / temperature, np.uint32(1)
    for step in range(len(turns)):
        row = turns[step]
        node, saving = spins.nodes[row], spins.biases[row]
        for slot in range(spins.starts[row], spins.starts[row + one]):
            saving += spins.pulls[slot] * labels[spins.neighbours[slot]]
        cell = local.random_bits(key, step) >> np.uint64(64 - _QUANTILE_BITS)
        log_odds = saving * coldness
        label = log_odds > _LOGISTIC_QUANTILES[cell]
        if label != (log_odds > _LOGISTIC_QUANTILES[cell + one]):
            label = local.uniform(key, step) * (1 + math.exp(-log_odds)) < 1
        change += saving * (labels[node] - label)
        labels[node] = label
    return change
