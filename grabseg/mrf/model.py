"""The pairwise Markov random field that every solver works on."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.jit import lean_kernel
from grabseg.mrf.checks import checked_costs, checked_edges, checked_pair_costs
from grabseg.mrf.graph import Adjacency, grid_edges
from grabseg.mrf.pairwise import PairCosts, Seams, cost_at, pair_cost

FREE = -1
"""Marks a node that `Model.clamp` leaves alone."""

NO_LABELLING = "every labelling is forbidden: the model, with any evidence, has probability 0"


class Model:
    """E(x) = offset + sum_p unary[p, x_p] + sum_pq weight_pq * pairwise[x_p, x_q], P(x) ~ exp(-E).

    Parameters
    ----------
    unary : (N, K) costs. +inf forbids a label, which also lets nodes differ in label count.
    edges : (E, 2) node numbers.
    pairwise : one (K, K) table, a table per edge (E, K, K), or `Seams`. A table's row is the label
        of the edge's first node, and +inf forbids a pair.
    weights : (E,) factors on the pairwise costs; 1 by default.
    offset : a constant added to every energy.

    Examples
    --------
    >>> Model([[0, 2], [3, 0]], [[0, 1]], [[0, 1], [1, 0]]).energy([0, 1])
    1.0
    """

    def __init__(
        self,
        unary: ArrayLike,
        edges: ArrayLike,
        pairwise: ArrayLike | Seams,
        weights: ArrayLike | None = None,
        *,
        offset: float = 0.0,
    ) -> None:
        self.unary = checked_costs("unary costs", unary)
        if self.unary.ndim != 2 or not self.unary.shape[1]:
            raise GrabsegError(f"unary costs have shape (nodes, labels), not {self.unary.shape}")
        self.node_count, self.label_count = self.unary.shape
        self.edges = checked_edges(edges, self.node_count)
        self.costs = checked_pair_costs(self.edges, pairwise, weights, self.unary.shape)
        self.offset = float(offset)
        self.shape: tuple[int, ...] = (self.node_count,)
        """The shape in which labels are returned."""

    @classmethod
    def grid(
        cls, unary: ArrayLike, pairwise: ArrayLike, weights: ArrayLike | None = None
    ) -> "Model":
        """A 4-neighbour grid with (H, W, K) costs; its edges come in the order of `grid_edges`."""
        costs = np.asarray(unary)
        if costs.ndim != 3:
            raise GrabsegError(f"a grid's unary costs have shape (H, W, K), not {costs.shape}")
        height, width, label_count = costs.shape
        flat = costs.reshape(height * width, label_count)
        model = cls(flat, grid_edges(height, width), pairwise, weights)
        model.shape = (height, width)
        return model

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency.of(self.edges, self.node_count)

    @cached_property
    def interactions(self) -> np.ndarray:
        """Each edge's extra cost of disagreeing, averaged over consecutive labels: J for Potts."""
        interactions = np.zeros(len(self.edges))
        _measure_interactions(self.costs, interactions)
        return np.nan_to_num(interactions, nan=np.inf, posinf=np.inf, neginf=-np.inf)

    @property
    def forbids_pairs(self) -> bool:
        return bool(self.costs.tables.max() == np.inf)

    def energy(self, labels: ArrayLike) -> float:
        """The total cost of one label per node."""
        return self.offset + _energy(self.unary, self.costs, self.checked_labels(labels))

    def checked_labels(self, labels: ArrayLike, lowest: int = 0) -> np.ndarray:
        """A flat int32 copy of one label per node."""
        given = np.asarray(labels)
        if given.shape not in (self.shape, (self.node_count,)):
            raise GrabsegError(f"labels have shape {given.shape}, but the model has {self.shape}")
        if given.size and not lowest <= given.min() <= given.max() < self.label_count:
            raise GrabsegError(f"labels run from 0 to {self.label_count - 1}")
        if given.dtype.kind == "f" and (given % 1).any():
            raise GrabsegError("labels are whole numbers")
        return given.astype(np.int32).ravel()

    def starting_labels(self, init: ArrayLike | None = None) -> np.ndarray:
        """`init` where it is given and allowed, and each node's cheapest label elsewhere."""
        nodes = np.arange(self.node_count)
        labels = self.checked_labels(self.unary.argmin(axis=1) if init is None else init)
        forbidden = np.flatnonzero(self.unary[nodes, labels] == np.inf)
        labels[forbidden] = self.unary[forbidden].argmin(axis=1)
        for node in forbidden[self.unary[forbidden, labels[forbidden]] == np.inf][:1]:
            raise GrabsegError(f"node {node} has no allowed label: all its costs are infinite")
        return labels

    def edge_tables(self) -> np.ndarray:
        """Every pairwise cost, as (E, K, K). That is large for an image with many labels."""
        tables = np.empty((len(self.edges), self.label_count, self.label_count))
        _fill_tables(self.costs, tables)
        return tables

    def clamp(self, labels: ArrayLike) -> "Clamped":
        """Fix every node whose label is not `FREE`, which leaves a smaller model of the others.

        The small model's energy equals this model's energy for the completed labelling.
        """
        fixed = self.checked_labels(labels, lowest=FREE)
        is_free = fixed == FREE
        unary, stays = self.unary.copy(), np.empty(len(self.edges), np.bool_)
        offset = self.offset + _absorb_fixed(unary, self.costs, fixed, stays)
        nodes, kept = np.flatnonzero(is_free), np.flatnonzero(stays)
        edges = (np.cumsum(is_free, dtype=np.int32) - 1).take(self.edges.take(kept, axis=0))
        rest = Model(unary.take(nodes, axis=0), edges, *self._pairs_of(nodes, kept), offset=offset)
        return Clamped(rest, nodes, fixed.reshape(self.shape))

    def part(
        self, nodes: np.ndarray, edges: np.ndarray, unary: np.ndarray | None = None
    ) -> "Model":
        """Some nodes (in rising order) and some edges among them, as if the rest did not exist."""
        ends = np.searchsorted(nodes, self.edges[edges])
        unary = self.unary[nodes] if unary is None else unary
        return Model(unary, ends, *self._pairs_of(nodes, edges))

    def _pairs_of(
        self, nodes: np.ndarray, edges: np.ndarray
    ) -> tuple[np.ndarray | Seams, np.ndarray]:
        _, weights, tables, features, strengths = self.costs
        pairwise: np.ndarray | Seams = tables[edges] if len(tables) > 1 else tables[0]
        if features.shape[2]:
            pairwise = Seams(features.take(nodes, axis=0), strengths.take(nodes, axis=0))
        return pairwise, weights[edges]

    def given(self, evidence: ArrayLike) -> "Clamped":
        """`clamp`, but refuse labels that are plainly impossible."""
        rest = self.clamp(evidence)
        if rest.model.offset == np.inf or (rest.model.unary == np.inf).all(axis=1).any():
            raise GrabsegError(NO_LABELLING)
        return rest

    def without_forced(self) -> "Clamped":
        """Clamp the nodes that have only one allowed label."""
        forced = np.count_nonzero(self.unary < np.inf, axis=1) == 1
        return self.given(np.where(forced, self.starting_labels(), FREE))


class Clamped(NamedTuple):
    """The model that is left when some nodes are fixed."""

    model: Model
    nodes: np.ndarray  # the original number of each node that is left
    fixed: np.ndarray  # the labels given to `Model.clamp`

    def complete(self, labels: np.ndarray) -> np.ndarray:
        """Labels for the whole model, from labels for the small one."""
        whole = self.fixed.copy()
        whole.flat[self.nodes] = labels
        return whole

    def complete_marginals(self, marginals: np.ndarray) -> np.ndarray:
        """Marginals for the whole model, in which the fixed nodes are certain."""
        whole = certainly(self.fixed.ravel(), self.model.label_count)
        whole[self.nodes] = marginals
        return whole.reshape(*self.fixed.shape, self.model.label_count)


def certainly(labels: np.ndarray, label_count: int) -> np.ndarray:
    """The marginals that put all probability on the given labels."""
    return (labels[:, None] == np.arange(label_count)).astype(np.float64)


@lean_kernel
def _energy(unary: np.ndarray, costs: PairCosts, labels: np.ndarray) -> float:
    total = 0.0
    for node in range(len(labels)):
        total += unary[node, labels[node]]
    for edge in range(len(costs.edges)):
        total += pair_cost(costs, edge, labels[costs.edges[edge, 0]], labels[costs.edges[edge, 1]])
    return total


@lean_kernel
def _fill_tables(costs: PairCosts, tables: np.ndarray) -> None:
    for edge in range(len(tables)):
        for a in range(tables.shape[1]):
            for b in range(tables.shape[2]):
                tables[edge, a, b] = pair_cost(costs, edge, a, b)


@lean_kernel
def _measure_interactions(costs: PairCosts, interactions: np.ndarray) -> None:
    steps = costs.tables.shape[1] - 1
    for edge in range(len(interactions)):
        for a in range(steps):
            disagree = pair_cost(costs, edge, a, a + 1) + pair_cost(costs, edge, a + 1, a)
            agree = pair_cost(costs, edge, a, a) + pair_cost(costs, edge, a + 1, a + 1)
            interactions[edge] += (disagree - agree) / (2 * steps)


@lean_kernel
def _absorb_fixed(
    unary: np.ndarray, costs: PairCosts, fixed: np.ndarray, stays: np.ndarray
) -> float:
    """Move edges with one fixed end into the other's unary costs; return the cost now constant."""
    constant = 0.0
    for node in range(len(fixed)):
        if fixed[node] != FREE:
            constant += unary[node, fixed[node]]
    for edge in range(len(costs.edges)):
        p, q = costs.edges[edge, 0], costs.edges[edge, 1]
        stays[edge] = fixed[p] == FREE and fixed[q] == FREE
        if fixed[p] != FREE and fixed[q] != FREE:
            constant += pair_cost(costs, edge, fixed[p], fixed[q])
        elif not stays[edge]:
            node, other = (p, fixed[q]) if fixed[p] == FREE else (q, fixed[p])
            for label in range(unary.shape[1]):
                unary[node, label] += cost_at(costs, edge, node, label, other)
    return constant
