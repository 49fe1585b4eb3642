"""Mean field: the product of one distribution per node that is closest to the model in KL(q || p).

log Z = H(q) - <E>_q + KL(q || p), so the first two terms are a lower bound, which each update
raises. Jordan, Ghahramani, Jaakkola and Saul, "An Introduction to Variational Methods for
Graphical Models", 1999.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.jit import inline, lean_kernel
from grabseg.mrf import local
from grabseg.mrf.graph import Adjacency
from grabseg.mrf.model import Model, certainly
from grabseg.mrf.pairwise import PairCosts
from grabseg.mrf.results import Decoding, Inference
from grabseg.mrf.start import check_count, feasible_labels


def infer(
    model: Model, *, init: ArrayLike | None = None, sweeps: int = 100, tolerance: float = 1e-4
) -> Inference:
    """Update node by node, until no probability moves by more than `tolerance`."""
    check_count("sweeps", sweeps)
    marginals = starting_marginals(model, init)
    stale, own = np.ones(model.node_count, np.bool_), np.empty(model.label_count)
    gains: list[float] = []
    while len(gains) < sweeps and stale.any():
        arguments = model.adjacency, model.unary, model.costs, float(tolerance)
        gains.append(_sweep(*arguments, stale, own, marginals))
    bound = -_free_energy(model.unary, marginals) - model.offset
    bound = checked_bound(bound - energy_between(model, np.arange(model.node_count), marginals))
    history = bound - np.cumsum([0.0, *gains[:0:-1]])[::-1]
    stopped = "sweep limit" if stale.any() else "converged"
    return Inference(marginals, tuple(history.tolist()), stopped, log_z_lower=bound)


def decode(
    infer: Callable[..., Inference], model: Model, *, init: ArrayLike | None = None, **options: Any
) -> Decoding:
    """Each node's likeliest label under either kind of mean field, unless the start is better."""
    result = infer(model, init=init, **options)
    start = feasible_labels(model, None if _is_marginals(model, init) else init)
    labels = min(result.marginals.argmax(axis=1).astype(np.int32), start, key=model.energy)
    free_energies = tuple(-bound for bound in result.history)
    return Decoding(labels, model.energy(labels), free_energies, result.stopped)


def _is_marginals(model: Model, init: Any) -> bool:
    shapes = model.unary.shape, (*model.shape, model.label_count)
    return np.shape(init) in shapes and np.shape(init) != model.shape


def starting_marginals(model: Model, init: ArrayLike | None) -> np.ndarray:
    """`init` may be labels or marginals. Without it, each node follows its own costs."""
    if init is not None and _is_marginals(model, init):
        weights = np.reshape(init, model.unary.shape) * (model.unary < np.inf).astype(np.float64)
        if not (np.isfinite(weights.sum()) and (weights >= 0).all() and weights.any(axis=1).all()):
            raise GrabsegError("starting marginals give each node some weight on an allowed label")
    else:
        labels = feasible_labels(model, init)
        if init is not None or model.forbids_pairs:  # Spread out, q would cover forbidden pairs.
            return certainly(labels, model.label_count)
        weights = np.exp(np.take_along_axis(model.unary, labels[:, None], 1) - model.unary)
    return np.ascontiguousarray(weights / weights.sum(axis=1, keepdims=True))


def checked_bound(bound: float) -> float:
    if not math.isfinite(bound):
        raise GrabsegError("the starting marginals give weight to forbidden pairs of labels")
    return bound


def energy_between(model: Model, blocks: np.ndarray, marginals: np.ndarray) -> float:
    """The mean cost of the edges that join different blocks, which are independent under q."""
    own = np.empty(model.label_count)
    return _energy_between(model.costs, blocks.astype(np.int32, copy=False), marginals, own)


@lean_kernel
def _sweep(
    adjacency: Adjacency,
    unary: np.ndarray,
    costs: PairCosts,
    tolerance: float,
    stale: np.ndarray,
    own: np.ndarray,
    marginals: np.ndarray,
) -> float:
    """Set q_p ~ exp(-unary_p - sum_n <pairwise_pn>) where stale, and return the bound's gain."""
    gain = 0.0
    for node in range(len(stale)):
        if not stale[node]:
            continue
        slots = range(adjacency.starts[node], adjacency.starts[node + 1])
        local.copy_into(own, unary[node])
        for slot in slots:
            others = marginals[adjacency.neighbours[slot]]
            local.add_expected_edge(own, costs, adjacency.edges[slot], node, others)
        before = _node_free_energy(own, marginals[node])
        gain += max(before - local.to_probabilities(own, 1.0), 0.0)
        moved = 0.0
        for label in range(len(own)):
            moved = max(moved, abs(own[label] - marginals[node, label]))
            marginals[node, label] = own[label]
        stale[node] = False
        if moved > tolerance:
            for slot in slots:
                stale[adjacency.neighbours[slot]] = True
    return gain


@inline
def _node_free_energy(own: np.ndarray, probabilities: np.ndarray) -> float:
    """Mean cost minus entropy. A node left with no label at all costs infinitely much."""
    total = mass = 0.0
    for label in range(len(own)):
        if probabilities[label] > 0:
            total += probabilities[label] * (own[label] + math.log(probabilities[label]))
            mass += probabilities[label]
    return total if mass else np.inf


@lean_kernel
def _free_energy(unary: np.ndarray, marginals: np.ndarray) -> float:
    total = 0.0
    for node in range(len(unary)):
        total += _node_free_energy(unary[node], marginals[node])
    return total


@lean_kernel
def _energy_between(
    costs: PairCosts, blocks: np.ndarray, marginals: np.ndarray, own: np.ndarray
) -> float:
    total = 0.0
    for edge in range(len(costs.edges)):
        p, q = costs.edges[edge, 0], costs.edges[edge, 1]
        if blocks[p] != blocks[q]:
            for label in range(len(own)):
                own[label] = 0.0 if marginals[p, label] > 0 else np.inf  # inf is skipped.
            local.add_expected_edge(own, costs, edge, p, marginals[q])
            total += local.expectation(marginals[p], own)
    return total
