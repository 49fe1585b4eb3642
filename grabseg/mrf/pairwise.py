"""Pairwise costs in one compact form, which every kernel reads through `pair_cost`."""

import math
from typing import NamedTuple

import numpy as np
from numba import int32, int64

from grabseg.jit import inline, lean_kernel


class Seams(NamedTuple):
    """Costs computed from what each label would show at each node, as in a photomontage.

    An edge (p, q) with labels a != b costs |f(p,a) - f(p,b)| + |f(q,a) - f(q,b)| + 1, where f is
    `features` (N, K, C). With `strengths` s (N, K), which are positive, that is divided by the mean
    of s(p,a), s(q,a), s(p,b) and s(q,b).
    """

    features: np.ndarray
    strengths: np.ndarray | None = None


class PairCosts(NamedTuple):
    """Weight times a table entry, plus the terms of `Seams` where their arrays have columns."""

    edges: np.ndarray  # (E, 2) int32
    weights: np.ndarray  # (E,) float64
    tables: np.ndarray  # (1 or E, K, K) float64
    features: np.ndarray  # (N, K, C or 0) float32
    strengths: np.ndarray  # (N, K or 0) float32


def potts(label_count: int) -> np.ndarray:
    """The table that charges 1 for any disagreement."""
    return 1.0 - np.eye(label_count)


@lean_kernel
def _seam_cost(
    features: np.ndarray, strengths: np.ndarray, p: int, q: int, a: int, b: int
) -> float:
    at_p = at_q = 0.0
    for c in range(features.shape[2]):
        at_p += (features[p, a, c] - features[p, b, c]) ** 2
        at_q += (features[q, a, c] - features[q, b, c]) ** 2
    cost = math.sqrt(at_p) + math.sqrt(at_q) + 1
    if strengths.shape[1]:
        cost *= 4 / (strengths[p, a] + strengths[q, a] + strengths[p, b] + strengths[q, b])
    return cost


@inline
def pair_cost(costs: PairCosts, edge: int, a: int, b: int) -> float:
    """The cost of an edge whose first node has label a and whose second has label b."""
    if costs.features.shape[2] and a != b:
        p, q = costs.edges[edge, 0], costs.edges[edge, 1]
        return costs.weights[edge] * _seam_cost(costs.features, costs.strengths, p, q, a, b)
    return costs.weights[edge] * costs.tables[edge if len(costs.tables) > 1 else 0, a, b]


@inline
def cost_at(costs: PairCosts, edge: int, node: int, own: int, other: int) -> float:
    """The cost of an edge as seen from either of its nodes."""
    a, b = (own, other) if costs.edges[edge, 0] == node else (other, own)
    return pair_cost(costs, int64(edge), int32(a), int32(b))  # One version to compile.
