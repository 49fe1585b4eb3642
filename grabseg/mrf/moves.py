"""Move making: offer every node a choice of two labels, and let a minimum cut choose for all.

Boykov, Veksler and Zabih, "Fast Approximate Energy Minimization via Graph Cuts", 2001.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grabseg.jit import lean_kernel
from grabseg.mrf.graph import Adjacency
from grabseg.mrf.mincut import min_cut
from grabseg.mrf.model import Model
from grabseg.mrf.pairwise import PairCosts, cost_at
from grabseg.mrf.results import Decoding

_CLAMPED, _WAITING = -1, -2

_ROUNDING = 1e-12
"""A gain below this share of the costs involved is rounding error; taking it could cycle."""


class Move(NamedTuple):
    """A node labelled l may take `first[l]` or `second[l]`, one of which is l itself."""

    first: np.ndarray
    second: np.ndarray


class _Choice(NamedTuple):
    """Room for one move's binary model: sum_i bias_i x_i + sum_ij capacity_ij [x_i != x_j]."""

    nodes: np.ndarray  # the model's node behind each x_i
    index: np.ndarray  # i for each of the model's nodes; negative if it takes no part
    bias: np.ndarray
    tails: np.ndarray
    heads: np.ndarray
    capacities: np.ndarray


def make_moves(
    model: Model,
    moves: Sequence[Move],
    *,
    init: ArrayLike | None = None,
    sweeps: int = 100,
    reach: int | None = None,
) -> Decoding:
    """Sweep through the moves until none lowers the energy.

    After its first turn, a move is offered only to nodes connected to a change made since its
    last, which leaves no better move. A `reach` saves time by stopping that many edges away.
    """
    reach = model.node_count if reach is None else reach
    labels = model.starting_labels(init)
    choice, ceiling = _room_for(model), _stand_in_for_infinity(model)
    disturbed_at, offered_at = np.zeros(model.node_count, np.int32), [-1] * len(moves)
    history: list[float] = []
    turn, last_change = 0, 0
    while len(history) < sweeps and last_change > min(offered_at, default=0):
        for number, move in enumerate(moves):
            turn += 1
            if last_change > offered_at[number]:
                disturbed = disturbed_at > offered_at[number]
                size = _select(model.adjacency, model.unary, move, disturbed, reach, labels, choice)
                changed = _make_move(model, move, labels, choice, size, ceiling)
                if len(changed):
                    last_change = turn
                    _disturb(model.adjacency, changed, turn, disturbed_at)
            offered_at[number] = turn
        history.append(model.energy(labels))
    stopped = "sweep limit" if last_change > min(offered_at, default=0) else "converged"
    energy = history[-1] if history else model.energy(labels)
    return Decoding(labels, energy, tuple(history), stopped)


def _room_for(model: Model) -> _Choice:
    nodes, index = np.empty((2, model.node_count), np.int32)
    tails, heads = np.empty((2, len(model.edges)), np.uint32)
    return _Choice(nodes, index, np.empty(len(nodes)), tails, heads, np.empty(len(tails)))


def _stand_in_for_infinity(model: Model) -> float:
    """A finite cost for forbidden pairs that no allowed labelling would ever pay."""
    tables = model.costs.tables
    if tables.max() < np.inf:
        return np.inf
    unary, pairwise = (np.abs(np.nan_to_num(costs, posinf=0)) for costs in (model.unary, tables))
    return 1 + 2 * (unary.max(axis=1).sum() + (model.costs.weights * pairwise.max((1, 2))).sum())


def _make_move(
    model: Model, move: Move, labels: np.ndarray, choice: _Choice, size: int, ceiling: float
) -> np.ndarray:
    """Take the best outcome of one move if it lowers the energy, and return the changed nodes."""
    links = _link(model.adjacency, model.costs, ceiling, move, labels, choice, size)
    nodes, bias = choice.nodes[:size], choice.bias[:size]
    tails, heads, capacities = choice.tails[:links], choice.heads[:links], choice.capacities[:links]
    current = labels.take(nodes)
    before, after = move.second.take(current) == current, min_cut(bias, tails, heads, capacities)
    flipped = np.flatnonzero(before != after)
    if not len(flipped) or not _is_better(bias, tails, heads, capacities, before, after):
        return nodes[:0]
    old = current[flipped]
    labels[nodes[flipped]] = np.where(after[flipped], move.second[old], move.first[old])
    return nodes[flipped]


@lean_kernel
def _select(
    adjacency: Adjacency,
    unary: np.ndarray,
    move: Move,
    disturbed: np.ndarray,
    reach: int,
    labels: np.ndarray,
    choice: _Choice,
) -> int:
    """Number the nodes with a real choice that a disturbed one reaches through others like it."""
    index, queue = choice.index, choice.nodes
    start = end = waiting = 0
    for node in range(len(labels)):
        index[node] = _CLAMPED
        first, second = move.first[labels[node]], move.second[labels[node]]
        if first != second and unary[node, first] + unary[node, second] < np.inf:
            if disturbed[node]:
                index[node], queue[end] = 0, node
                end += 1
            else:
                index[node] = _WAITING
                waiting += 1
    while start < end and waiting and index[queue[start]] < reach:  # Breadth first; index is depth.
        node = queue[start]
        start += 1
        for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
            neighbour = adjacency.neighbours[slot]
            if index[neighbour] == _WAITING:
                index[neighbour], queue[end] = index[node] + 1, neighbour
                end, waiting = end + 1, waiting - 1
    size = 0
    for node in range(len(labels) if end else 0):
        if index[node] >= 0:
            first, second = move.first[labels[node]], move.second[labels[node]]
            choice.nodes[size], index[node] = node, size
            choice.bias[size] = unary[node, second] - unary[node, first]
            size += 1
    return size


@lean_kernel
def _link(
    adjacency: Adjacency,
    costs: PairCosts,
    ceiling: float,
    move: Move,
    labels: np.ndarray,
    choice: _Choice,
    size: int,
) -> int:
    """Add the pairwise costs of the chosen nodes to the binary model; return its edge count."""
    links = 0
    for i in range(size):
        p = choice.nodes[i]
        p0, p1 = move.first[labels[p]], move.second[labels[p]]
        for slot in range(adjacency.starts[p], adjacency.starts[p + 1]):
            q, edge = adjacency.neighbours[slot], adjacency.edges[slot]
            j = choice.index[q]
            if 0 <= j < i:
                continue
            q0 = labels[q] if j < 0 else move.first[labels[q]]
            e00 = min(cost_at(costs, edge, p, p0, q0), ceiling)
            e10 = min(cost_at(costs, edge, p, p1, q0), ceiling)
            if j < 0:
                choice.bias[i] += e10 - e00
                continue
            q1 = move.second[labels[q]]
            e01 = min(cost_at(costs, edge, p, p0, q1), ceiling)
            e11 = min(cost_at(costs, edge, p, p1, q1), ceiling)
            # A cut needs e01 + e10 >= e00 + e11. Overcharging outcomes other than the present one
            # restores that, and gives a bound that is tight now: the move cannot raise the energy.
            deficit = e00 + e11 - e01 - e10
            if deficit > 0:
                if e01 == ceiling or (e10 < ceiling and labels[p] == p1 and labels[q] == q0):
                    e01 += deficit
                elif e10 == ceiling or (labels[p] == p0 and labels[q] == q1):
                    e10 += deficit
                else:
                    e01, e10 = e01 + deficit / 2, e10 + deficit / 2
            choice.bias[i] += (e10 + e11 - e00 - e01) / 2
            choice.bias[j] += (e01 + e11 - e00 - e10) / 2
            if deficit < 0:
                choice.tails[links], choice.heads[links] = i, j
                choice.capacities[links] = -deficit / 2
                links += 1
    return links


@lean_kernel
def _is_better(
    bias: np.ndarray,
    tails: np.ndarray,
    heads: np.ndarray,
    capacities: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> bool:
    gain = involved = 0.0
    for i in range(len(bias)):
        if before[i] != after[i]:
            gain += bias[i] if before[i] else -bias[i]
            involved += abs(bias[i])
    for link in range(len(capacities)):
        was_cut = before[tails[link]] != before[heads[link]]
        if was_cut != (after[tails[link]] != after[heads[link]]):
            gain += capacities[link] if was_cut else -capacities[link]
            involved += capacities[link]
    return gain > _ROUNDING * involved


@lean_kernel
def _disturb(
    adjacency: Adjacency, changed: np.ndarray, turn: int, disturbed_at: np.ndarray
) -> None:
    """Stamp the turn on the changed nodes and their neighbours."""
    for node in changed:
        disturbed_at[node] = turn
        for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
            disturbed_at[adjacency.neighbours[slot]] = turn
