"""Gibbs sampling: draw each node's label given its neighbours' (Geman and Geman 1984)."""

import math
from collections.abc import Callable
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

_Update = Callable[[np.ndarray, float, np.uint64, np.ndarray], float]
"""Redraws the given nodes in turn, and returns the change in energy."""


def sampler(model: Model, *, scan: str = "colored") -> Sweep:
    """A sweep that takes the nodes colour by colour, in `cyclic` order, or at `random`."""
    check_choice("scan", scan, ("colored", "cyclic", "random"))
    order = coloured_order(model.adjacency) if scan == "colored" else np.arange(model.node_count)
    has_choice = np.count_nonzero(model.unary < np.inf, axis=1) > 1
    order = order[has_choice[order]].astype(np.uint32)
    form = potts_form(model) if model.label_count == 2 else None
    update = _spin_update(model.adjacency, form) if form else _label_update(model)

    def sweep(chain: Chain, temperature: float) -> None:
        nodes = chain.rng.choice(order, len(order)) if scan == "random" else order
        chain.energy += update(nodes, temperature, local.random_key(chain.rng), chain.labels)

    return sweep


def _label_update(model: Model) -> _Update:
    def update(nodes: np.ndarray, temperature: float, key: np.uint64, labels: np.ndarray) -> float:
        scratch = np.empty((2, model.label_count))
        return _draw_labels(
            model.adjacency, model.unary, model.costs, scratch, nodes, temperature, key, labels
        )

    return update


@lean_kernel
def _draw_labels(
    adjacency: Adjacency,
    unary: np.ndarray,
    costs: PairCosts,
    scratch: np.ndarray,
    nodes: np.ndarray,
    temperature: float,
    key: np.uint64,
    labels: np.ndarray,
) -> float:
    own, change = scratch[0], 0.0
    for step in range(len(nodes)):
        node = np.int32(nodes[step])
        local.copy_into(own, unary[node])
        local.add_neighbours(own, adjacency, costs, node, labels)
        local.copy_into(scratch[1], own)
        label = local.draw(scratch[1], temperature, local.uniform(key, step), labels[node])
        change += own[label] - own[labels[node]]
        labels[node] = label
    return change


class _Spins(NamedTuple):
    """With two labels, label 1 saves bias_p + sum_q pull_pq x_q over label 0."""

    biases: np.ndarray
    starts: np.ndarray  # as in `Adjacency`, but unsigned, which spares each lookup a sign check
    neighbours: np.ndarray
    pulls: np.ndarray


def _spin_update(adjacency: Adjacency, form: PottsForm) -> _Update:
    couplings = form.couplings[adjacency.edges]
    totals = np.bincount(adjacency.neighbours, couplings, len(form.unary))
    biases = form.unary[:, 0] - form.unary[:, 1] - totals
    rows = adjacency.starts.view(np.uint32), adjacency.neighbours.view(np.uint32)
    spins = _Spins(biases, *rows, 2 * couplings)
    return lambda *arguments: _draw_spins(spins, *arguments)


@lean_kernel
def _draw_spins(
    spins: _Spins, nodes: np.ndarray, temperature: float, key: np.uint64, labels: np.ndarray
) -> float:
    """The heat bath: x = 1 if logit(u) < saving / T. The top bits of u nearly always decide."""
    change, coldness = 0.0, 1 / temperature
    for step in range(len(nodes)):
        node = nodes[step]
        saving = spins.biases[node]
        for slot in range(spins.starts[node], spins.starts[node + np.uint32(1)]):
            saving += spins.pulls[slot] * labels[spins.neighbours[slot]]
        cell = local.random_bits(key, step) >> np.uint64(64 - _QUANTILE_BITS)
        odds = saving * coldness
        label = odds > _LOGISTIC_QUANTILES[cell]
        if label != (odds > _LOGISTIC_QUANTILES[cell + np.uint64(1)]):
            label = local.uniform(key, step) * (1 + math.exp(-odds)) < 1
        change += saving * (labels[node] - label)
        labels[node] = label
    return change
