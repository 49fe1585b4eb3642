"""Tree-reweighted message passing (Wainwright, Jaakkola and Willsky 2005; Kolmogorov 2006).

A node's belief b is its unary costs plus its incoming messages. Each edge gets a share w of it:

    m_pq(y) = -wT log sum_x exp(-(w b_p(x) - m_qp(x) + pairwise(x, y)) / wT)

If its shares for later neighbours add up to at most 1, then by Hoelder's inequality this can only
understate the cost of summing the node out. So every forward pass yields a bound, converged or not:
on -log Z at T = 1, and on the least energy at T = 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.jit import lean_kernel
from grabseg.mrf import icm, local
from grabseg.mrf.graph import Adjacency, breadth_first
from grabseg.mrf.model import NO_LABELLING, Model
from grabseg.mrf.pairwise import PairCosts
from grabseg.mrf.results import Decoding, Inference
from grabseg.mrf.start import sweep_limit

_ROUNDING = 1e-12

_STALLED = 1e-3
"""Decoding stops when a sweep closes less than this share of the gap."""


class _Direction(NamedTuple):
    order: np.ndarray
    senders: np.ndarray  # (E,) the end of each edge that comes first in `order`
    fan_out: np.ndarray  # (N,) the number of edges on which each node sends


class _Messages:
    """One message per edge is enough: each is used up by the reply that replaces it."""

    def __init__(self, model: Model, temperature: float) -> None:
        self.model, self.temperature = model, temperature
        self.messages = np.zeros((len(model.edges), model.label_count))
        self.beliefs, self.scratch = np.empty_like(model.unary), np.empty((2, model.label_count))
        order = breadth_first(model.adjacency)  # In reverse, this goes from leaves to root.
        rank, (p, q) = np.argsort(order), model.edges.T
        first, last = np.where(rank[p] > rank[q], [p, q], [q, p])
        self.forward = _Direction(order[::-1].copy(), first, np.bincount(first, None, len(order)))
        self.backward = _Direction(order, last, np.bincount(last, None, len(order)))

    def send(self, direction: _Direction, shares: np.ndarray) -> float:
        graph = self.model.adjacency, self.model.unary, self.model.costs
        state = self.messages, self.beliefs, self.scratch
        bound = self.model.offset + _send(*graph, direction, shares, self.temperature, *state)
        if not bound < np.inf:
            raise GrabsegError(NO_LABELLING)
        return bound

    def labels(self) -> np.ndarray:
        """After a forward pass, go back, giving each node its best label beside those chosen."""
        labels = np.zeros(self.model.node_count, np.int32)
        graph = self.model.adjacency, self.model.unary, self.model.costs
        _choose(*graph, self.backward, self.messages, self.scratch[0], labels)
        return labels


def infer(model: Model, *, sweeps: int | None = None, tolerance: float = 1e-4) -> Inference:
    """An upper bound on log Z, and approximate marginals. Both are exact on a tree."""
    passing, history, stopped = _Messages(model, 1.0), [np.inf], "sweep limit"
    forward, backward = passing.forward, passing.backward
    # An edge's share is its chance of being in a tree where each node picks one later neighbour.
    shares, marginals = 1 / forward.fan_out[forward.senders], np.zeros_like(model.unary)
    for _ in range(sweep_limit(model, sweeps)):
        bound = -passing.send(forward, shares)
        if bound > history[-1] + tolerance:  # Nodes that give away more than 1 can overshoot.
            shares = np.minimum(shares, 1 / backward.fan_out[backward.senders])
        history.append(min(history[-1], bound))
        passing.send(backward, shares)
        before, marginals = marginals, passing.beliefs.copy()
        if np.abs(marginals - before).max(initial=0) <= tolerance:
            stopped = "converged"
            break
    return Inference(marginals, tuple(history[1:]), stopped, log_z_upper=history[-1])


def decode(model: Model, *, init: ArrayLike | None = None, sweeps: int | None = None) -> Decoding:
    """The best labelling read off after any sweep, and a lower bound on the energy of all."""
    passing, best = _Messages(model, 0.0), model.starting_labels(init)
    forward, backward = passing.forward, passing.backward
    # A node shares itself among the monotonic chains through it; then the bound never falls.
    chains = np.maximum(forward.fan_out, backward.fan_out)
    lowest, bound, history, stopped = model.energy(best), -np.inf, [], "sweep limit"
    for _ in range(sweep_limit(model, sweeps)):
        before, bound = bound, passing.send(forward, 1 / chains[forward.senders])
        labels = passing.labels()
        if (energy := model.energy(labels)) < lowest:
            best, lowest = labels, energy
        history.append(lowest)
        if lowest - bound <= _ROUNDING * max(abs(bound), 1):
            return Decoding(best, lowest, tuple(history), "optimal", lower_bound=lowest)
        if bound - before < _STALLED * (lowest - bound) < np.inf:
            stopped = "converged"
            break
        passing.send(backward, 1 / chains[backward.senders])
    finished = icm.decode(model, init=best)
    history[-1], bound = finished.energy, min(bound, finished.energy)
    return Decoding(finished.labels, finished.energy, tuple(history), stopped, lower_bound=bound)


@lean_kernel
def _send(
    adjacency: Adjacency,
    unary: np.ndarray,
    costs: PairCosts,
    direction: _Direction,
    shares: np.ndarray,
    temperature: float,
    messages: np.ndarray,
    beliefs: np.ndarray,
    scratch: np.ndarray,
) -> float:
    """One pass. The bound is what is taken out of the messages, and the beliefs' unshared rest."""
    bound, given = 0.0, scratch[0]
    for node in direction.order:
        belief, unshared = beliefs[node], 1.0
        slots = range(adjacency.starts[node], adjacency.starts[node + 1])
        local.copy_into(belief, unary[node])
        for slot in slots:
            local.add_into(belief, messages[adjacency.edges[slot]])
        for slot in slots:
            edge, other = adjacency.edges[slot], adjacency.neighbours[slot]
            if direction.senders[edge] != node:
                continue
            share, message = shares[edge], messages[edge]
            for x in range(len(belief)):
                given[x] = share * belief[x] - message[x] if belief[x] < np.inf else np.inf
            for y in range(len(belief)):
                message[y] = np.inf
                if unary[other, y] < np.inf:
                    heat = share * temperature
                    message[y] = local.message(given, costs, edge, node, y, heat, scratch[1])
            lowest = local.least(message)
            for y in range(len(belief)):
                message[y] -= lowest
            bound, unshared = bound + lowest, unshared - share
        bound += unshared * local.soft_min(belief, temperature)  # This leaves the marginals.
    return bound


@lean_kernel
def _choose(
    adjacency: Adjacency,
    unary: np.ndarray,
    costs: PairCosts,
    direction: _Direction,
    messages: np.ndarray,
    own: np.ndarray,
    labels: np.ndarray,
) -> None:
    for node in direction.order:
        local.copy_into(own, unary[node])
        for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
            edge = adjacency.edges[slot]
            if direction.senders[edge] == node:
                local.add_into(own, messages[edge])
            else:
                local.add_edge(own, costs, edge, node, labels[adjacency.neighbours[slot]], 1.0)
        labels[node] = local.draw(own, 0.0, 0.0, 0)
