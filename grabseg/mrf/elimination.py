"""Triangulating a graph by eliminating its nodes in a good order."""

import heapq
import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from grabseg.mrf.graph import Adjacency, breadth_first

Clique = tuple[int, ...]
"""A node, then the neighbours that it has when it is eliminated, in the order of elimination."""

HOPELESS_WIDTH = 48
"""No memory holds a table over more nodes, so there is no point in ordering them well."""


def orders(adjacency: Adjacency) -> Iterator[list[int]]:
    """Ever more orders to try: a sweeping front for lattices, then min-fill with varied ties."""
    yield breadth_first(adjacency)[::-1].tolist()
    rng = np.random.default_rng(0)
    while True:
        yield _min_fill(_neighbour_sets(adjacency), rng.random(len(adjacency.starts) - 1).tolist())


def cliques_of(adjacency: Adjacency, order: list[int]) -> Iterator[Clique]:
    """Eliminating a node joins its neighbours; it is enough to tell the first of them to go."""
    neighbours, rank = _neighbour_sets(adjacency), np.argsort(order).tolist()
    for node in order:
        later = sorted((n for n in neighbours[node] if rank[n] > rank[node]), key=rank.__getitem__)
        neighbours[node].clear()
        if later:
            neighbours[later[0]].update(later[1:])
        yield (node, *later)


def width_of(cliques: list[Clique]) -> int:
    return max(map(len, cliques), default=1) - 1


def _neighbour_sets(adjacency: Adjacency) -> list[set[int]]:
    starts, neighbours = adjacency.starts.tolist(), adjacency.neighbours.tolist()
    return [set(neighbours[starts[node] : starts[node + 1]]) for node in range(len(starts) - 1)]


def _min_fill(neighbours: list[set[int]], luck: list[float]) -> list[int]:
    """Always eliminate the node whose neighbours lack the fewest edges among themselves."""

    def score(node: int) -> tuple[float, float, int]:
        near = neighbours[node]
        if len(near) > HOPELESS_WIDTH:
            return math.inf, len(near), node
        present = sum(len(near & neighbours[other]) for other in near)
        return len(near) * (len(near) - 1) - present, luck[node], node

    scores = {node: score(node) for node in range(len(neighbours))}
    queue, order = sorted(scores.values()), []
    while queue and queue[0][0] < math.inf:
        entry = heapq.heappop(queue)
        if scores.get(node := entry[2]) == entry:  # Otherwise a newer entry has replaced it.
            order.append(node)
            del scores[node]
            for other in _eliminate(neighbours, node):
                scores[other] = score(other)
                heapq.heappush(queue, scores[other])
    return order + sorted(scores, key=scores.__getitem__)


def _eliminate(neighbours: list[set[int]], node: int) -> set[int]:
    """Remove a node and join its neighbours; return the nodes whose fill has changed."""
    near = neighbours[node]
    for other in near:
        neighbours[other].remove(node)
    changed = set(near)
    for a, b in combinations(near, 2):
        if b not in neighbours[a]:
            changed |= neighbours[a] & neighbours[b]
            neighbours[a].add(b)
            neighbours[b].add(a)
    return changed
