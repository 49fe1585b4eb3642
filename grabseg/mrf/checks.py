"""Turning a user's arrays into those of a model, or refusing them."""

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.mrf.pairwise import PairCosts, Seams

MAX_COST = 1e12
"""Beside a larger finite cost, float64 sums would lose ordinary costs altogether."""


def checked_costs(what: str, values: ArrayLike) -> np.ndarray:
    try:
        costs = np.require(values, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError):
        raise GrabsegError(f"{what} must be a rectangular array of numbers") from None
    lowest, highest = costs.min(initial=0), costs.max(initial=0)
    if not lowest > -np.inf:
        raise GrabsegError(f"{what} hold NaN or -inf; only +inf, to forbid, has a meaning")
    if highest == np.inf:
        highest = np.where(costs == np.inf, 0, costs).max()
    if max(-lowest, highest) > MAX_COST:
        raise GrabsegError(f"{what} pass {MAX_COST:g}, which swamps other costs; use inf to forbid")
    return costs


def checked_edges(values: ArrayLike, node_count: int) -> np.ndarray:
    edges = np.asarray(values)
    if not edges.size:
        return np.empty((0, 2), np.int32)
    if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
        raise GrabsegError(f"edges are (E, 2) whole numbers, not {edges.shape} of {edges.dtype}")
    for node in edges.min(), edges.max():
        if not 0 <= node < node_count:
            raise GrabsegError(f"an edge names node {node}, but nodes run 0 to {node_count - 1}")
    for edge in np.flatnonzero(edges[:, 0] == edges[:, 1])[:1]:
        raise GrabsegError(f"edge {edge} joins a node to itself; add its cost to the unary costs")
    return np.require(edges, np.int32, ["C", "W", "E"])


def checked_pair_costs(
    edges: np.ndarray, pairwise: ArrayLike | Seams, weights: ArrayLike | None, shape: tuple
) -> PairCosts:
    edge_count, (node_count, label_count) = len(edges), shape
    factors = np.ones(edge_count) if weights is None else checked_costs("weights", weights)
    if factors.shape != (edge_count,) or factors.max(initial=0) == np.inf:
        raise GrabsegError(f"weights must be {edge_count} finite numbers, one for each edge")
    features, strengths = np.empty((*shape, 0), np.float32), np.empty((node_count, 0), np.float32)
    table_shape = (label_count, label_count)
    if isinstance(pairwise, Seams):
        features = np.require(pairwise.features, np.float32, ["C", "W"])
        if pairwise.strengths is not None and pairwise.strengths.size:
            strengths = np.require(pairwise.strengths, np.float32, ["C", "W"])
            if strengths.shape != shape or not strengths.min() > 0:
                raise GrabsegError(f"seam strengths must be positive numbers of shape {shape}")
        if features.shape[:-1] != shape or not np.isfinite(features.sum()):
            raise GrabsegError(f"seam features must be finite numbers of shape {shape} + (C,)")
        pairwise = np.zeros(table_shape)
    tables = checked_costs("pairwise costs", pairwise)
    if tables.shape not in (table_shape, (edge_count, *table_shape)):
        expected = f"{table_shape} or {(edge_count, *table_shape)}"
        raise GrabsegError(f"pairwise costs have shape {expected}, not {tables.shape}")
    if tables.max(initial=0) == np.inf and factors.min(initial=1) <= 0:
        raise GrabsegError("weights must be positive where pairwise costs are infinite")
    tables = tables.reshape(-1, *table_shape) if tables.size else np.zeros((1, *table_shape))
    return PairCosts(edges, factors, tables, features, strengths)
