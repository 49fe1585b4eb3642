"""Structured mean field: blocks are independent under q, and exact inside (Saul and Jordan 1996).

The best q for a block is its own part of the model, plus the field f that it feels on average from
outside. Then H(q) - <E> = sum_blocks (log Z_block + <f>) - <the edges between blocks>.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.jit import inline, lean_kernel
from grabseg.mrf import junction_tree, local, mean_field
from grabseg.mrf.elimination import Clique
from grabseg.mrf.forest import Forest, collect, spread_marginals
from grabseg.mrf.graph import Adjacency
from grabseg.mrf.model import Model
from grabseg.mrf.pairwise import PairCosts
from grabseg.mrf.results import Inference
from grabseg.mrf.start import check_count


class _State(NamedTuple):
    blocks: np.ndarray  # (N,) each node's block
    marginals: np.ndarray  # (N, K)
    fields: np.ndarray  # (N, K) f, when the node's block was last updated
    own: np.ndarray  # (N, K) unary costs plus f


class _LoopyBlock(NamedTuple):
    nodes: np.ndarray
    edges: np.ndarray
    cliques: list[Clique]


def infer(
    model: Model,
    *,
    init: ArrayLike | None = None,
    blocks: ArrayLike | None = None,
    sweeps: int = 30,
    tolerance: float = 1e-4,
) -> Inference:
    """Update block by block, until no probability moves by more than `tolerance`.

    `blocks` numbers each node's block; by default they are trees that follow the strong edges.
    Without `init` it starts from plain mean field, and so is at least as tight.
    """
    check_count("sweeps", sweeps)
    block_of, forest, trees, loopy = _partition(model, blocks)
    start = mean_field.infer(model).marginals if init is None else init
    marginals = mean_field.starting_marginals(model, start)
    state = _State(block_of, marginals, *np.empty((2, *marginals.shape)))
    scratch, history, moved = np.empty(model.label_count), [], np.inf
    for _ in range(sweeps):
        before = marginals.copy()
        bound = _update_trees(
            model.adjacency, model.unary, model.costs, state, forest, trees, scratch
        )
        bound += sum(_update_loopy(model, state, block) for block in loopy)
        bound -= mean_field.energy_between(model, block_of, marginals) + model.offset
        history.append(mean_field.checked_bound(bound))
        moved = np.abs(marginals - before).max(initial=0)
        if moved <= tolerance:
            break
    stopped = "converged" if moved <= tolerance else "sweep limit"
    return Inference(marginals, tuple(history), stopped, log_z_lower=history[-1])


def _partition(
    model: Model, given: ArrayLike | None
) -> tuple[np.ndarray, Forest, np.ndarray, list[_LoopyBlock]]:
    """Each node's block, the trees that make up blocks without cycles, and the other blocks."""
    if given is None:
        forest = Forest.covering(model)
        return forest.tree_of, forest, np.arange(len(forest.starts) - 1), []
    if np.shape(given) not in (model.shape, (model.node_count,)):
        raise GrabsegError(f"blocks have shape {np.shape(given)}, but the model has {model.shape}")
    block_of = np.unique(np.ravel(given), return_inverse=True)[1].astype(np.int32)
    forest, (p, q) = Forest.covering(model, blocks=block_of), model.edges.T
    edge_block = np.where(block_of[p] == block_of[q], block_of[p], -1)
    cyclic = np.unique(edge_block[(edge_block >= 0) & (forest.tree_of[p] != forest.tree_of[q])])
    trees = np.flatnonzero(~np.isin(block_of[forest.nodes[forest.starts[:-1]]], cyclic))
    parts = zip(_members(block_of, cyclic), _members(edge_block, cyclic), strict=True)
    loopy = [_LoopyBlock(*part, junction_tree.plan(model.part(*part))) for part in parts]
    return block_of, forest, trees, loopy


def _members(groups: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(groups, kind="stable")
    starts, ends = np.searchsorted(groups[order], [wanted, wanted + 1])
    return [order[start:end] for start, end in zip(starts, ends, strict=True)]


def _update_loopy(model: Model, state: _State, block: _LoopyBlock) -> float:
    nodes = block.nodes.astype(np.int32)
    _feel_outside(model.adjacency, model.unary, model.costs, state, nodes)
    tree = junction_tree.JunctionTree(
        model.part(nodes, block.edges, state.own[nodes]), block.cliques
    )
    state.marginals[nodes] = tree.marginals()
    return tree.log_z + _mean_field(state, nodes)


@lean_kernel
def _update_trees(
    adjacency: Adjacency,
    unary: np.ndarray,
    costs: PairCosts,
    state: _State,
    forest: Forest,
    trees: np.ndarray,
    scratch: np.ndarray,
) -> float:
    total = 0.0
    for tree in trees:
        nodes = forest.nodes[forest.starts[tree] : forest.starts[tree + 1]]
        _feel_outside(adjacency, unary, costs, state, nodes)
        collect(forest, nodes, costs, 1.0, state.own, scratch)
        total += spread_marginals(forest, nodes, costs, state.own, scratch, state.marginals)
        total += _mean_field(state, nodes)
    return total


@inline
def _feel_outside(
    adjacency: Adjacency, unary: np.ndarray, costs: PairCosts, state: _State, nodes: np.ndarray
) -> None:
    for node in nodes:
        own = state.own[node]
        local.copy_into(own, unary[node])
        for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
            other = adjacency.neighbours[slot]
            if state.blocks[other] != state.blocks[node]:
                local.add_expected_edge(
                    own, costs, adjacency.edges[slot], node, state.marginals[other]
                )
        for label in range(len(own)):
            state.fields[node, label] = own[label] - unary[node, label]


@inline
def _mean_field(state: _State, nodes: np.ndarray) -> float:
    total = 0.0
    for node in nodes:
        total += local.expectation(state.marginals[node], state.fields[node])
    return total
