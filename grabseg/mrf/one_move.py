"""One move: list the nodes that have a choice, write it as a network, and take the minimum cut.

Kolmogorov and Zabih, "What Energy Functions Can Be Minimized via Graph Cuts?", 2004.
"""

from typing import NamedTuple

import numpy as np
from numba import int32

from grabseg.jit import inline, lean_kernel
from grabseg.mrf.graph import Adjacency
from grabseg.mrf.mincut import Network, min_cut
from grabseg.mrf.model import Model
from grabseg.mrf.pairwise import PairCosts, cost_at

_ROUNDING = 1e-14
"""A gain below this share of the costs involved is rounding error; taking it could cycle."""

_BLOCK = 128
"""Most blocks of nodes have nothing for a move, which vector instructions find out quickly.

They need unsigned node numbers, since a negative one would count from the end.
"""

_CLAMPED = -1


class Move(NamedTuple):
    """Nodes labelled alpha or beta may take either; if alpha `expands`, all others may take it."""

    alpha: int
    beta: int
    expands: bool


class Search(NamedTuple):
    """The present labels, when they changed, and the nodes that take part in the current move."""

    unary: np.ndarray
    ceiling: float  # stands in for an infinite pairwise cost
    labels: np.ndarray
    disturbed_at: np.ndarray  # the last turn that changed each node or a neighbour
    label_disturbed_at: np.ndarray  # the last turn that disturbed any node with each label
    nodes: np.ndarray  # the node behind each x_i of the cut, where x_i = 1 takes alpha
    places: np.ndarray  # i for each node in the list, and _CLAMPED for the others

    @classmethod
    def starting_at(cls, model: Model, labels: np.ndarray, ceiling: float) -> "Search":
        stamps = np.zeros_like(labels), np.zeros(model.label_count, np.int32)
        nodes, places = np.empty_like(labels), np.full_like(labels, _CLAMPED)
        return cls(model.unary, ceiling, labels, *stamps, nodes, places)

    def is_stale(self, move: Move, since: int) -> bool:
        """Whether a node that the move concerns may have been disturbed in or after that turn."""
        stamps = self.label_disturbed_at
        latest = stamps.max() if move.expands else max(stamps[move.alpha], stamps[move.beta])
        return latest >= since


def try_move(
    model: Model, search: Search, room: Network, move: Move, since: int, turn: int, reach: int
) -> None:
    """Offer the move within `reach` of what changed `since` a turn, and take it if it gains."""
    count = _select(search, model.adjacency, move, since, reach)
    if count:
        links = _link(search, model.adjacency, model.costs, move, count, room)
        count = _keep_changes(search, move, min_cut(room.part(count, links)))
    if count:
        _take_if_better(search, model.adjacency, model.costs, count, turn)


@inline
def _other_than_alpha(move: Move, label: int) -> int:
    """What a node with this label has if it does not take alpha."""
    return move.beta if label == move.alpha else label


@inline
def _is_offered(move: Move, label: int) -> bool:
    other = _other_than_alpha(move, label)
    return (other != move.alpha) & (move.expands | (other == move.beta))


@inline
def _has_choice(search: Search, move: Move, node: int) -> bool:
    unary, label = search.unary, search.labels[node]
    other = _other_than_alpha(move, label)
    return _is_offered(move, label) and unary[node, move.alpha] + unary[node, other] < np.inf


@lean_kernel
def _select(search: Search, adjacency: Adjacency, move: Move, since: int, reach: int) -> int:
    """List the nodes with a real choice that a disturbed one reaches through others like it."""
    labels, nodes, places, count = search.labels, search.nodes, search.places, 0
    for first in range(0, len(labels), _BLOCK):
        block = range(np.uint32(first), np.uint32(min(first + _BLOCK, len(labels))))
        hits = False
        for node in block:
            hits |= (search.disturbed_at[node] >= since) & _is_offered(move, labels[node])
        if hits:
            for node in block:
                if search.disturbed_at[node] >= since and _has_choice(search, move, int32(node)):
                    nodes[count], places[node] = node, count
                    count += 1
    start = depth = 0
    while since and start < count and depth < reach:  # Breadth first; a first turn has all nodes.
        layer, start, depth = range(start, count), count, depth + 1
        for i in layer:
            for slot in range(adjacency.starts[nodes[i]], adjacency.starts[nodes[i] + 1]):
                other = adjacency.neighbours[slot]
                if places[other] == _CLAMPED and _has_choice(search, move, other):
                    nodes[count], places[other] = other, count
                    count += 1
    return count


@lean_kernel
def _link(
    search: Search, adjacency: Adjacency, costs: PairCosts, move: Move, count: int, room: Network
) -> int:
    """Write the listed nodes' costs as a network, and return its edge count."""
    unary, ceiling, labels, _, _, nodes, places = search
    alpha, bias, links = move.alpha, room.bias, 0
    for i in range(count):
        p = nodes[i]
        bias[i] = unary[p, alpha] - unary[p, _other_than_alpha(move, labels[p])]
    for i in range(count):
        p = nodes[i]
        p0 = _other_than_alpha(move, labels[p])
        # Last slot first: on a grid, `min_cut` then pushes down and back left, across any band.
        for slot in range(adjacency.starts[p + 1] - 1, adjacency.starts[p] - 1, -1):
            q = adjacency.neighbours[slot]
            j = places[q]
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
            if e00 + e11 > e01 + e10:
                e01, e10 = _overcharged(
                    e00, e01, e10, e11, ceiling, labels[p] == alpha, labels[q] == alpha
                )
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


@inline
def _overcharged(
    e00: float, e01: float, e10: float, e11: float, ceiling: float, x_p: bool, x_q: bool
) -> tuple[float, float]:
    """Raise e01 and e10 until e01 + e10 = e00 + e11, which a cut needs (Rother et al. 2005).

    A forbidden outcome takes all of it, and the present one, (x_p, x_q), is spared: the network is
    then an upper bound that is tight now, so its minimum is no worse.
    """
    deficit = e00 + e11 - e01 - e10
    if e01 == ceiling or (e10 < ceiling and x_p > x_q):
        return e01 + deficit, e10
    if e10 == ceiling or x_p < x_q:
        return e01, e10 + deficit
    return e01 + deficit / 2, e10 + deficit / 2


@lean_kernel
def _keep_changes(search: Search, move: Move, cut: np.ndarray) -> int:
    """Cut the list down to the nodes that would change, each with its new label in `places`."""
    count = 0
    for i in range(len(cut)):
        p = search.nodes[count] = search.nodes[i]
        old = search.labels[p]
        new = move.alpha if cut[i] else _other_than_alpha(move, old)
        search.places[p] = _CLAMPED if new == old else new
        count += new != old
    return count


@lean_kernel
def _take_if_better(
    search: Search, adjacency: Adjacency, costs: PairCosts, count: int, turn: int
) -> None:
    """Make the listed changes if they lower the model's own energy, and clear the list."""
    unary, ceiling, labels, disturbed_at, label_disturbed_at, nodes, places = search
    gain = involved = 0.0
    for i in range(count):
        p = nodes[i]
        saving = unary[p, labels[p]] - unary[p, places[p]]
        gain, involved = gain + saving, involved + abs(saving)
        for slot in range(adjacency.starts[p], adjacency.starts[p + 1]):
            q, edge = adjacency.neighbours[slot], adjacency.edges[slot]
            if places[q] == _CLAMPED or q > p:
                new = labels[q] if places[q] == _CLAMPED else places[q]
                saving = min(cost_at(costs, edge, p, labels[p], labels[q]), ceiling)
                saving -= min(cost_at(costs, edge, p, places[p], new), ceiling)
                gain, involved = gain + saving, involved + abs(saving)
    is_better = gain > _ROUNDING * involved
    for i in range(count):
        p = nodes[i]
        if is_better:
            labels[p] = places[p]
            disturbed_at[p] = label_disturbed_at[labels[p]] = turn
            for slot in range(adjacency.starts[p], adjacency.starts[p + 1]):
                q = adjacency.neighbours[slot]
                disturbed_at[q] = label_disturbed_at[labels[q]] = turn
        places[p] = _CLAMPED
