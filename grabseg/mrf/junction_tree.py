"""The junction tree algorithm: exact answers, at a cost exponential in the graph's width.

Lauritzen and Spiegelhalter 1988. There is one clique per node, whose parent is the clique of its
next node to be eliminated. Collecting turns the model into a product of P(node | rest of clique).
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import numpy as np

from grabseg.errors import GrabsegError
from grabseg.mrf.chains import Schedule, Seed
from grabseg.mrf.elimination import HOPELESS_WIDTH, Clique, cliques_of, orders, width_of
from grabseg.mrf.graph import Adjacency, breadth_first
from grabseg.mrf.model import NO_LABELLING, Model
from grabseg.mrf.results import Decoding, Inference

MAX_BYTES = 4_000_000_000
MAX_NODES = 200_000

_TRIAL_NODES = 2_000
"""A large graph is too wide if this small a part of it is, which takes a moment to find out."""

_MOST_ORDERS, _BYTES_PER_SEARCH_STEP = 30, 100_000
"""Choosing one node of an order takes about as long as filling this much of a table."""

_LABELS_PER_BATCH = 1_000_000

_ALTERNATIVE = "use tree-reweighted or gibbs"


class TooLarge(GrabsegError):
    """The model does not fit the junction tree."""


def decode(model: Model, *, max_bytes: float = MAX_BYTES) -> Decoding:
    """The labelling of least energy."""
    rest = model.without_forced()
    tree = JunctionTree(rest.model, plan(rest.model, max_bytes), temperature=0)
    labels = rest.complete(tree.draw(1, None)[0])
    energy = model.energy(labels)
    return Decoding(labels, energy, (), "optimal", lower_bound=energy)


def infer(model: Model, *, max_bytes: float = MAX_BYTES) -> Inference:
    """The exact marginals and log Z."""
    rest = model.without_forced()
    tree = JunctionTree(rest.model, plan(rest.model, max_bytes))
    marginals = rest.complete_marginals(tree.marginals())
    return Inference(marginals, (), "exact", log_z_lower=tree.log_z, log_z_upper=tree.log_z)


def sample(
    model: Model, *, rng: Seed, schedule: Schedule, max_bytes: float = MAX_BYTES
) -> Iterator[np.ndarray]:
    """Independent exact samples, as many as Markov chains would keep."""
    generator, count = np.random.default_rng(rng), schedule.chains * schedule.kept
    rest = model.without_forced()
    tree = JunctionTree(rest.model, plan(rest.model, max_bytes))
    size = _LABELS_PER_BATCH // (model.node_count + 1) + 1
    batches = (tree.draw(min(size, count - done), generator) for done in range(0, count, size))
    return (rest.complete(labels) for batch in batches for labels in batch)


def plan(model: Model, max_bytes: float = MAX_BYTES) -> list[Clique]:
    """The cliques of the cheapest elimination order found, or a refusal if they do not fit."""
    if model.node_count > _TRIAL_NODES:
        nodes = np.sort(breadth_first(model.adjacency)[:_TRIAL_NODES])
        inside = np.flatnonzero(np.isin(model.edges, nodes).all(axis=1))
        _cheapest_cliques(model.part(nodes, inside), max_bytes, "a part of this model")
    if model.node_count > MAX_NODES:
        raise TooLarge(f"junction-tree takes at most {MAX_NODES:,} nodes; {_ALTERNATIVE}")
    return _cheapest_cliques(model, max_bytes, "this model")


def _cheapest_cliques(model: Model, max_bytes: float, subject: str) -> list[Clique]:
    sizes = np.count_nonzero(model.unary < np.inf, axis=1).tolist()
    cliques, needed = [], math.inf
    for tried, order in enumerate(islice(orders(model.adjacency), _MOST_ORDERS), 1):
        found = _within_hope(model.adjacency, order)
        if len(found) == model.node_count and (size := _bytes_for(found, sizes)) < needed:
            cliques, needed = found, size
        if needed <= tried * model.node_count * _BYTES_PER_SEARCH_STEP:
            break  # Solving is now quicker than searching on.
        if tried > 1 and (needed > 100 * max_bytes or model.node_count >= _TRIAL_NODES):
            break  # Luck with ties will not make up that much, and averages out in a large graph.
    if needed == math.inf:
        raise TooLarge(
            f"junction-tree cannot hold {subject}, of width over {HOPELESS_WIDTH}; {_ALTERNATIVE}"
        )
    if needed > max_bytes:
        raise TooLarge(
            f"junction-tree would need {needed / 1e9:.3g} GB (the limit is {max_bytes / 1e9:.3g}) "
            f"for {subject}, of width {width_of(cliques)}; {_ALTERNATIVE}"
        )
    return cliques


def _bytes_for(cliques: list[Clique], sizes: list[int]) -> int:
    """All the tables, and working space for the largest."""
    entries = [math.prod(sizes[node] for node in clique) for clique in cliques]
    return 8 * (sum(entries) + 2 * max(entries, default=0))


def _within_hope(adjacency: Adjacency, order: list[int]) -> list[Clique]:
    return list(takewhile(lambda c: len(c) <= HOPELESS_WIDTH + 1, cliques_of(adjacency, order)))


class JunctionTree:
    """A model after the collecting pass: sum-product at temperature 1, max-product at 0.

    A table has one axis for each node of its clique, which runs over that node's allowed labels.
    """

    def __init__(self, model: Model, cliques: list[Clique], temperature: int = 1) -> None:
        self.model, self.cliques = model, cliques
        self.allowed = [np.flatnonzero(costs < np.inf) for costs in model.unary]
        self.conditionals: list[np.ndarray] = []
        buckets, free_energy = self._edge_factors(), model.offset
        for clique in cliques:
            node, separator = clique[0], clique[1:]
            own = model.unary[node, self.allowed[node]]
            table = self._sum(clique, [((node,), own), *buckets.pop(node, ())])
            message = _eliminate_first_axis(table, temperature)
            self.conditionals.append(table)
            if separator:
                buckets[separator[0]].append((separator, message))
            else:
                free_energy += float(message)
        if free_energy == np.inf:
            raise GrabsegError(NO_LABELLING)
        self.log_z = -free_energy

    def _edge_factors(self) -> dict[int, list[tuple[Clique, np.ndarray]]]:
        """Each edge's table, in the bucket of the end that is eliminated first."""
        rank = {clique[0]: position for position, clique in enumerate(self.cliques)}
        buckets: dict[int, list[tuple[Clique, np.ndarray]]] = defaultdict(list)
        for (p, q), table in zip(self.model.edges.tolist(), self.model.edge_tables(), strict=True):
            table = table[self.allowed[p]][:, self.allowed[q]]
            scope, table = ((p, q), table) if rank[p] < rank[q] else ((q, p), table.T)
            buckets[scope[0]].append((scope, table))
        return buckets

    def _sum(self, clique: Clique, factors: list[tuple[Clique, np.ndarray]]) -> np.ndarray:
        """Add small factors first, so that few additions have the clique's full size."""
        total, shape = np.zeros(()), tuple(len(self.allowed[node]) for node in clique)
        for scope, table in sorted(factors, key=lambda factor: factor[1].size):
            axes = [size if node in scope else 1 for node, size in zip(clique, shape, strict=True)]
            total = np.add(total, table.reshape(axes), out=total if total.shape == shape else None)
        return total if total.shape == shape else np.broadcast_to(total, shape).copy()

    def draw(self, count: int, rng: np.random.Generator | None) -> np.ndarray:
        """(count, N) labels, from the roots down. At temperature 0 there is no need for `rng`."""
        picks = np.zeros((self.model.node_count, count), np.int32)
        labels = np.empty_like(picks)
        for clique, table in zip(self.cliques[::-1], self.conditionals[::-1], strict=True):
            node, given = clique[0], table[:, *picks[list(clique[1:])]].reshape(len(table), -1)
            if rng is None:
                picks[node] = given.argmin(axis=0)
            else:
                sums = given.cumsum(axis=0)
                picks[node] = (sums <= rng.random(count) * sums[-1]).sum(axis=0)
            labels[node] = self.allowed[node][picks[node]]
        return labels.T

    def joints(self) -> Iterator[tuple[Clique, np.ndarray]]:
        """Distribute, which uses the tree up: P(clique) = P(node | separator) P(separator)."""
        separators = defaultdict(set)
        known: dict[Clique, np.ndarray] = {(): np.ones(())}
        for clique in self.cliques:
            if clique[1:]:
                separators[clique[1]].add(clique[1:])
        for clique in self.cliques[::-1]:
            joint = self.conditionals.pop()
            joint *= known[clique[1:]]
            known |= {scope: marginal(clique, joint, scope) for scope in separators[clique[0]]}
            yield clique, joint

    def marginals(self) -> np.ndarray:
        marginals = np.zeros(self.model.unary.shape)
        for clique, joint in self.joints():
            marginals[clique[0], self.allowed[clique[0]]] = marginal(clique, joint, clique[:1])
        return marginals


def marginal(clique: Clique, joint: np.ndarray, scope: Sequence[int]) -> np.ndarray:
    """Sum out the nodes that are not in `scope`."""
    return joint.sum(axis=tuple(axis for axis, node in enumerate(clique) if node not in scope))


def _eliminate_first_axis(table: np.ndarray, temperature: int) -> np.ndarray:
    """The (soft) minimum over the first axis. At temperature 1 the costs become conditionals."""
    lowest = table.min(axis=0)
    if not temperature:
        return lowest
    np.exp(np.subtract(np.where(lowest < np.inf, lowest, 0), table, out=table), out=table)
    total = np.maximum(table.sum(axis=0), 1)  # It is 0 only where every label is forbidden.
    table /= total
    return lowest - np.log(total)
