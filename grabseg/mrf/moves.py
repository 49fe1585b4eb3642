"""Move making: offer every node a choice of two labels, and let a minimum cut choose for all.

Boykov, Veksler and Zabih, "Fast Approximate Energy Minimization via Graph Cuts", 2001.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grabseg.jit import inline, lean_kernel
from grabseg.mrf.graph import Adjacency
from grabseg.mrf.lookahead import first_guess
from grabseg.mrf.mincut import Network, min_cut
from grabseg.mrf.model import Model
from grabseg.mrf.pairwise import PairCosts, cost_at
from grabseg.mrf.results import Decoding

_SMALL_MODEL = 10_000
"""Up to this many nodes, the solvers take no short cut and end with no better move left."""

_LARGE_MODEL_REACH = 4

_ROUNDING = 1e-14
"""A gain below this share of the costs involved is rounding error; taking it could cycle."""

_CLAMPED = -1


class Move(NamedTuple):
    """Nodes labelled alpha or beta may take either; if alpha `expands`, all others may take it."""

    alpha: int
    beta: int
    expands: bool


class _Search(NamedTuple):
    """A model, its present labels, and the nodes that take part in the move being tried."""

    unary: np.ndarray
    ceiling: float  # stands in for an infinite pairwise cost
    labels: np.ndarray
    disturbed_at: np.ndarray  # the last turn that changed each node or a neighbour
    nodes: np.ndarray  # the node behind each x_i of the cut, where x_i = 1 takes alpha
    index: np.ndarray  # i for each node, or _CLAMPED


def make_moves(
    model: Model,
    moves: Sequence[Move],
    *,
    init: ArrayLike | None = None,
    sweeps: int = 100,
    reach: int | None = None,
) -> Decoding:
    """Sweep through the moves until none lowers the energy.

    After its first turn, a move is offered only to nodes within `reach` edges of a change made
    since. By default that is 4 in a large model. In a small one it is unlimited, which misses
    nothing: a part that no change is connected to would be cut as it was before.
    """
    size = model.node_count
    if reach is None:
        reach = size if size <= _SMALL_MODEL else _LARGE_MODEL_REACH
    ceiling = _stand_in_for_infinity(model)
    if init is None and not (moves and moves[0].expands and _only_forbids(model.unary)):
        init = first_guess(model, ceiling)
    labels = model.starting_labels(init)
    disturbed_at, nodes, index = np.zeros((3, size), np.int32)
    index[:] = _CLAMPED
    search = _Search(model.unary, ceiling, labels, disturbed_at, nodes, index)
    room = Network.empty(size, len(model.edges))
    offered_at = [0] * len(moves)
    history: list[float] = []
    turn = last_change = 0
    while len(history) < sweeps and last_change >= min(offered_at, default=1):
        for number, move in enumerate(moves):
            turn += 1
            since, offered_at[number] = offered_at[number], turn
            count = last_change >= since and _select(search, model.adjacency, move, since, reach)
            if count:
                links = _link(search, model.adjacency, model.costs, move, count, room)
                cut = min_cut(room.part(count, links))
                if _take_if_better(search, model.adjacency, model.costs, move, cut, turn):
                    last_change = turn
        history.append(model.energy(labels))
    stopped = "sweep limit" if last_change >= min(offered_at, default=1) else "converged"
    energy = history[-1] if history else model.energy(labels)
    return Decoding(labels, energy, tuple(history), stopped)


def _only_forbids(unary: np.ndarray) -> bool:
    """Then the first allowed labels make few, whole regions, from which expansions do better."""
    return bool(np.all((unary == 0) | (unary == np.inf)))


def _stand_in_for_infinity(model: Model) -> float:
    """A finite cost for forbidden pairs that no allowed labelling would ever pay."""
    tables = model.costs.tables
    if tables.max() < np.inf:
        return np.inf
    unary, pairwise = (np.abs(np.nan_to_num(costs, posinf=0)) for costs in (model.unary, tables))
    return 1 + 2 * (unary.max(axis=1).sum() + (model.costs.weights * pairwise.max((1, 2))).sum())


@inline
def _other_than_alpha(move: Move, label: int) -> int:
    """What a node with this label has if it does not take alpha."""
    return move.beta if label == move.alpha else label


@inline
def _is_offered(move: Move, label: int) -> bool:
    other = _other_than_alpha(move, label)
    return (other != move.alpha) & (move.expands | (other == move.beta))


@inline
def _is_allowed(search: _Search, move: Move, node: int) -> bool:
    other = _other_than_alpha(move, search.labels[node])
    return search.unary[node, move.alpha] + search.unary[node, other] < np.inf


@lean_kernel
def _select(search: _Search, adjacency: Adjacency, move: Move, since: int, reach: int) -> int:
    """List the nodes with a real choice that a disturbed one reaches through others like it."""
    _, _, labels, disturbed_at, nodes, index = search
    disturbed = count = 0
    for node in range(len(labels)):  # This runs for every move, and is fastest without a branch.
        nodes[disturbed] = node
        disturbed += (disturbed_at[node] >= since) & _is_offered(move, labels[node])
    for i in range(disturbed):
        node = nodes[i]
        if _is_allowed(search, move, node):
            nodes[count], index[node] = node, count
            count += 1
    start = depth = 0
    while since and start < count and depth < reach:  # Breadth first; a first turn has all nodes.
        layer, start, depth = range(start, count), count, depth + 1
        for i in layer:
            for slot in range(adjacency.starts[nodes[i]], adjacency.starts[nodes[i] + 1]):
                node = adjacency.neighbours[slot]
                is_new = index[node] == _CLAMPED and _is_offered(move, labels[node])
                if is_new and _is_allowed(search, move, node):
                    nodes[count], index[node] = node, count
                    count += 1
    return count


@lean_kernel
def _link(
    search: _Search, adjacency: Adjacency, costs: PairCosts, move: Move, count: int, room: Network
) -> int:
    """Write the listed nodes' costs as a network, and return its edge count."""
    unary, ceiling, labels, _, nodes, index = search
    alpha, bias, links = move.alpha, room.bias, 0
    for i in range(count):
        p = nodes[i]
        bias[i] = unary[p, alpha] - unary[p, _other_than_alpha(move, labels[p])]
    for i in range(count):
        p = nodes[i]
        p0 = _other_than_alpha(move, labels[p])
        for slot in range(adjacency.starts[p], adjacency.starts[p + 1]):
            q = adjacency.neighbours[slot]
            j = index[q]
            if 0 <= j < i:
                continue
            edge = adjacency.edges[slot]
            q0 = labels[q] if j == _CLAMPED else _other_than_alpha(move, labels[q])
            e00 = min(cost_at(costs, edge, p, p0, q0), ceiling)
            e10 = min(cost_at(costs, edge, p, alpha, q0), ceiling)
            if j == _CLAMPED:
                bias[i] += e10 - e00
                continue
            same_seam = costs.features.shape[2] and p0 == q0
            e01 = e10 if same_seam else min(cost_at(costs, edge, p, p0, alpha), ceiling)
            e11 = min(cost_at(costs, edge, p, alpha, alpha), ceiling)
            # A cut needs e01 + e10 >= e00 + e11. Overcharging outcomes other than the present one
            # restores that, and gives a bound that is tight now (Rother et al. 2005).
            deficit = e00 + e11 - e01 - e10
            if deficit > 0:
                if e01 == ceiling or (e10 < ceiling and labels[p] == alpha != labels[q]):
                    e01 += deficit
                elif e10 == ceiling or labels[p] != alpha == labels[q]:
                    e10 += deficit
                else:
                    e01, e10 = e01 + deficit / 2, e10 + deficit / 2
            # The ends share e11 - e00 as evenly as leaves both capacities non-negative.
            least, most = e11 - e01, e10 - e00
            share = min(max((e11 - e00) / 2, least), most)
            bias[i] += share
            bias[j] += e11 - e00 - share
            if least < most:
                room.tails[links], room.heads[links] = i, j
                room.forward[links], room.backward[links] = share - least, most - share
                links += 1
    return links


@lean_kernel
def _take_if_better(
    search: _Search, adjacency: Adjacency, costs: PairCosts, move: Move, cut: np.ndarray, turn: int
) -> bool:
    """Relabel the listed nodes as the cut says if that lowers the energy, and clear the list."""
    unary, ceiling, labels, disturbed_at, nodes, index = search
    count = 0
    for i in range(len(cut)):  # Keep only the nodes that change, with the new label as index.
        p = nodes[count] = nodes[i]
        label = move.alpha if cut[i] else _other_than_alpha(move, labels[p])
        index[p] = _CLAMPED if label == labels[p] else label
        count += label != labels[p]
    gain = involved = 0.0
    for i in range(count):
        p = nodes[i]
        saving = unary[p, labels[p]] - unary[p, index[p]]
        gain, involved = gain + saving, involved + abs(saving)
        for slot in range(adjacency.starts[p], adjacency.starts[p + 1]):
            q, edge = adjacency.neighbours[slot], adjacency.edges[slot]
            if index[q] == _CLAMPED or q > p:
                new = labels[q] if index[q] == _CLAMPED else index[q]
                saving = min(cost_at(costs, edge, p, labels[p], labels[q]), ceiling)
                saving -= min(cost_at(costs, edge, p, index[p], new), ceiling)
                gain, involved = gain + saving, involved + abs(saving)
    is_better = gain > _ROUNDING * involved
    for i in range(count):
        p = nodes[i]
        if is_better:
            labels[p], disturbed_at[p] = index[p], turn
            for slot in range(adjacency.starts[p], adjacency.starts[p + 1]):
                disturbed_at[adjacency.neighbours[slot]] = turn
        index[p] = _CLAMPED
    return is_better
