"""Exact inference on trees, and a way to cut any graph into them.

`collect` passes messages from the leaves to the root: sum-product at temperature 1, max-product at
0. After it, each node's costs plus the edge to its parent give its distribution given that parent,
so one pass back down yields a sample, the best labelling or the marginals.
"""

from typing import NamedTuple

import numpy as np

from grabseg.jit import inline, lean_kernel
from grabseg.mrf import local
from grabseg.mrf.graph import Adjacency
from grabseg.mrf.model import Model
from grabseg.mrf.pairwise import PairCosts

_NONE = -1

_CLOSED = -1.0
"""The strength of an edge that no tree may use."""


class Forest(NamedTuple):
    """Trees that share no node. No edge joins two nodes of one tree except parent and child."""

    nodes: np.ndarray  # tree after tree, each parent before its children
    starts: np.ndarray  # where each tree begins in `nodes`, and where the last one ends
    tree_of: np.ndarray  # (N,)
    parents: np.ndarray  # (N,)
    links: np.ndarray  # (N,) the edge to the parent

    @classmethod
    def covering(
        cls,
        model: Model,
        rng: np.random.Generator | None = None,
        blocks: np.ndarray | None = None,
    ) -> "Forest":
        """Grow trees along strong edges until every node is in one, never leaving its block.

        With `rng` the trees are random. On a uniform 4-neighbour grid the first then holds three
        fifths of the nodes, and small ones fill its gaps.
        """
        count, strengths = model.node_count, np.abs(model.interactions)
        if blocks is not None:
            strengths[blocks[model.edges[:, 0]] != blocks[model.edges[:, 1]]] = _CLOSED
        appeal, first = strengths, 0
        if rng is not None and count:
            appeal, first = strengths * (1 - rng.random(len(strengths))), int(rng.integers(count))
        nodes, tree_of, parents, links, touched, shut_out = np.full((6, count), _NONE, np.int32)
        forest = cls(nodes, np.zeros(count + 1, np.int32), tree_of, parents, links)
        stack = np.empty((len(appeal) + 1, 3), np.int32)
        tree_count = _grow(
            model.adjacency, _Growth(strengths, appeal, stack, touched, shut_out), first, forest
        )
        return forest._replace(starts=forest.starts[: tree_count + 1])


class _Growth(NamedTuple):
    strengths: np.ndarray  # (E,)
    appeal: np.ndarray  # (E,) the strengths, perhaps shaken
    stack: np.ndarray  # rows of node, parent and link
    touched: np.ndarray  # (N,) the last tree that had an edge to each node
    shut_out: np.ndarray  # (N,) the last tree that had two, so that the node would close a cycle


@lean_kernel
def _grow(adjacency: Adjacency, growth: _Growth, first: int, forest: Forest) -> int:
    """Search depth first from each node not yet taken, and return the number of trees."""
    tree, size, stack = 0, 0, growth.stack
    for step in range(len(forest.nodes)):
        stack[0, 0], stack[0, 2], height = (first + step) % len(forest.nodes), _NONE, 1
        while height:
            height -= 1
            node, parent, link = stack[height, 0], stack[height, 1], stack[height, 2]
            if forest.tree_of[node] == _NONE and _fits(adjacency, growth, forest, node, link, tree):
                forest.nodes[size], forest.tree_of[node] = node, tree
                forest.parents[node], forest.links[node] = parent, link
                size, height = size + 1, _push_children(adjacency, growth, forest, node, height)
        if size > forest.starts[tree]:
            tree += 1
            forest.starts[tree] = size
    return tree


@inline
def _fits(
    adjacency: Adjacency, growth: _Growth, forest: Forest, node: int, link: int, tree: int
) -> bool:
    """A node must close no cycle, nor shut out a neighbour to which it is tied more strongly."""
    if link == _NONE or growth.shut_out[node] == tree:
        return link == _NONE
    for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
        other = adjacency.neighbours[slot]
        at_risk = growth.touched[other] == tree and forest.tree_of[other] == _NONE
        if at_risk and growth.strengths[adjacency.edges[slot]] > growth.strengths[link]:
            return False
    return True


@inline
def _push_children(
    adjacency: Adjacency, growth: _Growth, forest: Forest, node: int, base: int
) -> int:
    """Stack a node's free neighbours with the most appealing on top, and return the new height."""
    stack, tree, height = growth.stack, forest.tree_of[node], base
    for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
        child, edge = adjacency.neighbours[slot], adjacency.edges[slot]
        if growth.touched[child] == tree:
            growth.shut_out[child] = tree
        elif forest.tree_of[child] == _NONE and growth.strengths[edge] != _CLOSED:
            growth.touched[child], top = tree, height
            if top > base and growth.appeal[edge] <= growth.appeal[stack[top - 1, 2]]:
                local.copy_into(stack[top], stack[top - 1])
                top -= 1
            stack[top, 0], stack[top, 1], stack[top, 2] = child, node, edge
            height += 1
    return height


@inline
def collect(
    forest: Forest,
    nodes: np.ndarray,
    costs: PairCosts,
    temperature: float,
    own: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add to each node's `own` costs those of everything below it in the tree of `nodes`."""
    for position in range(len(nodes) - 1, 0, -1):
        node = nodes[position]
        parent, link = forest.parents[node], forest.links[node]
        for label in range(len(scratch)):
            if own[parent, label] < np.inf:
                below = local.message(own[node], costs, link, node, label, temperature, scratch)
                own[parent, label] += below


@inline
def draw_labels(
    forest: Forest,
    nodes: np.ndarray,
    costs: PairCosts,
    temperature: float,
    own: np.ndarray,
    key: np.uint64,
    labels: np.ndarray,
) -> None:
    """After `collect`, draw the root's label and then each child's given its parent's."""
    for position in range(len(nodes)):
        node = nodes[position]
        if position:
            local.add_edge(
                own[node], costs, forest.links[node], node, labels[forest.parents[node]], 1.0
            )
        labels[node] = local.draw(own[node], temperature, local.uniform(key, node), labels[node])


@inline
def spread_marginals(
    forest: Forest,
    nodes: np.ndarray,
    costs: PairCosts,
    own: np.ndarray,
    scratch: np.ndarray,
    marginals: np.ndarray,
) -> float:
    """After `collect`, set q(child) = sum_a q(parent = a) P(child | a); return the tree's log Z."""
    local.copy_into(marginals[nodes[0]], own[nodes[0]])
    log_z = -local.to_probabilities(marginals[nodes[0]], 1.0)
    for position in range(1, len(nodes)):
        node = nodes[position]
        above = marginals[forest.parents[node]]
        for label in range(len(scratch)):
            marginals[node, label] = 0.0
        for other in range(len(scratch)):
            if above[other] > 0:
                local.message(own[node], costs, forest.links[node], node, other, 1.0, scratch)
                for label in range(len(scratch)):  # `scratch` now holds P(child | other).
                    marginals[node, label] += above[other] * scratch[label]
    return log_z


def resample(
    model: Model, forest: Forest, temperature: float, rng: np.random.Generator, labels: np.ndarray
) -> None:
    """Draw each tree's labels in turn, given all the others. At temperature 0, take the best."""
    own, scratch, key = model.unary.copy(), np.empty(model.label_count), local.random_key(rng)
    _resample(model.adjacency, model.costs, forest, float(temperature), key, own, scratch, labels)


@lean_kernel
def _resample(
    adjacency: Adjacency,
    costs: PairCosts,
    forest: Forest,
    temperature: float,
    key: np.uint64,
    own: np.ndarray,
    scratch: np.ndarray,
    labels: np.ndarray,
) -> None:
    for tree in range(len(forest.starts) - 1):
        nodes = forest.nodes[forest.starts[tree] : forest.starts[tree + 1]]
        for node in nodes:
            for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
                other = adjacency.neighbours[slot]
                if forest.tree_of[other] != tree:
                    local.add_edge(
                        own[node], costs, adjacency.edges[slot], node, labels[other], 1.0
                    )
        collect(forest, nodes, costs, temperature, own, scratch)
        draw_labels(forest, nodes, costs, temperature, own, key, labels)
