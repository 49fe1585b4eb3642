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

_NO_TREE = -1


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

        With `rng` the trees are random. On a 4-neighbour grid the first holds up to two thirds of
        the nodes, and small ones fill its gaps.
        """
        count, appeal, first = model.node_count, np.abs(model.interactions), 0
        if rng is not None and count:
            appeal, first = appeal * (1 - rng.random(len(appeal))), int(rng.integers(count))
        if blocks is not None:
            appeal[blocks[model.edges[:, 0]] != blocks[model.edges[:, 1]]] = -1
        nodes, tree_of, parents, links = np.full((4, count), _NO_TREE, np.int32)
        forest = cls(nodes, np.zeros(count + 1, np.int32), tree_of, parents, links)
        stack = np.empty((len(appeal) + 1, 3), np.int32)
        tree_count = _grow(model.adjacency, appeal, first, stack, forest)
        return forest._replace(starts=forest.starts[: tree_count + 1])


@lean_kernel
def _grow(
    adjacency: Adjacency, appeal: np.ndarray, first: int, stack: np.ndarray, forest: Forest
) -> int:
    """Depth first, most appealing edge first, skipping nodes that would close a cycle."""
    tree = size = 0
    for step in range(len(forest.nodes)):
        stack[0, 0], height = (first + step) % len(forest.nodes), 1
        while height:
            height -= 1
            node, parent, link = stack[height, 0], stack[height, 1], stack[height, 2]
            if forest.tree_of[node] != _NO_TREE or _touches(adjacency, forest, node, tree) > 1:
                continue
            forest.nodes[size], forest.tree_of[node] = node, tree
            forest.parents[node], forest.links[node] = parent, link
            size, base = size + 1, height
            for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
                child, edge = adjacency.neighbours[slot], adjacency.edges[slot]
                if forest.tree_of[child] == _NO_TREE and appeal[edge] >= 0:
                    top = height
                    if top > base and appeal[edge] <= appeal[stack[top - 1, 2]]:
                        local.copy_into(stack[top], stack[top - 1])
                        top -= 1
                    stack[top, 0], stack[top, 1], stack[top, 2] = child, node, edge
                    height += 1
        if size > forest.starts[tree]:
            tree += 1
            forest.starts[tree] = size
    return tree


@inline
def _touches(adjacency: Adjacency, forest: Forest, node: int, tree: int) -> int:
    count = 0
    for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
        count += forest.tree_of[adjacency.neighbours[slot]] == tree
    return count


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
