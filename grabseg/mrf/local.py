"""Arithmetic on the K costs of one node, shared by the kernels of all solvers.

A temperature T turns costs c into probabilities proportional to exp(-c / T). At T = 0, sums become
minima and sampling becomes choosing the best, so one routine serves inference and decoding.
"""

import math

import numpy as np

from grabseg.jit import inline
from grabseg.mrf.graph import Adjacency
from grabseg.mrf.pairwise import PairCosts, cost_at

_NEGLIGIBLE = 40.0
"""exp(-40) vanishes beside 1 in float64, so it need not be computed."""


def random_key(rng: np.random.Generator) -> np.uint64:
    """The seed of one kernel call."""
    return np.uint64(rng.bit_generator.random_raw())


@inline
def random_bits(key: np.uint64, step: int) -> np.uint64:
    """The step-th output of the SplitMix64 generator (Steele, Lea and Flood 2014)."""
    bits = key + np.uint64(step) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(key: np.uint64, step: int) -> float:
    """A number in [0, 1)."""
    return float(np.int64(random_bits(key, step) >> np.uint64(11))) * 2.0**-53


@inline
def least(costs: np.ndarray) -> float:
    lowest = np.inf
    for label in range(len(costs)):
        lowest = min(lowest, costs[label])
    return lowest


@inline
def _to_weights(costs: np.ndarray, temperature: float) -> tuple[float, float]:
    """Overwrite costs by exp(-(c - lowest) / T), and return the lowest cost and their sum."""
    lowest, total, coldness = least(costs), 0.0, 1 / temperature
    for label in range(len(costs)):
        excess = (costs[label] - lowest) * coldness  # NaN, so weight 0, if all are forbidden.
        costs[label] = math.exp(-excess) if excess < _NEGLIGIBLE else 0.0
        total += costs[label]
    return lowest, max(total, 1.0)


@inline
def to_probabilities(costs: np.ndarray, temperature: float) -> float:
    """Overwrite costs by their probabilities, and return their `soft_min`."""
    lowest, total = _to_weights(costs, temperature)
    for label in range(len(costs)):
        costs[label] /= total
    return lowest - temperature * math.log(total)


@inline
def soft_min(costs: np.ndarray, temperature: float) -> float:
    """-T log sum exp(-c / T). Above T = 0, that leaves the costs' probabilities in their place."""
    return to_probabilities(costs, temperature) if temperature else least(costs)


@inline
def draw(costs: np.ndarray, temperature: float, chance: float, current: int) -> int:
    """Sample a label; at T = 0 take the cheapest, staying put on a tie. The costs are lost."""
    if not temperature:
        for label in range(len(costs)):
            if costs[label] < costs[current]:
                current = label
        return current
    threshold, below, chosen = chance * _to_weights(costs, temperature)[1], 0.0, 0
    for label in range(len(costs) - 1):
        below += costs[label]
        chosen += below <= threshold
    return chosen


@inline
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    for label in range(len(target)):
        target[label] = source[label]


@inline
def add_into(target: np.ndarray, source: np.ndarray) -> None:
    for label in range(len(target)):
        target[label] += source[label]


@inline
def add_edge(
    own: np.ndarray, costs: PairCosts, edge: int, node: int, other: int, share: float
) -> None:
    """Add to a node's costs a share of one edge's, given the label at the other end."""
    for label in range(len(own)):
        if own[label] < np.inf:
            own[label] += share * cost_at(costs, edge, node, label, other)


@inline
def add_neighbours(
    own: np.ndarray, adjacency: Adjacency, costs: PairCosts, node: int, labels: np.ndarray
) -> None:
    """Add to a node's costs those of all its edges, given the neighbours' labels."""
    for slot in range(adjacency.starts[node], adjacency.starts[node + 1]):
        add_edge(own, costs, adjacency.edges[slot], node, labels[adjacency.neighbours[slot]], 1.0)


@inline
def add_expected_edge(
    own: np.ndarray, costs: PairCosts, edge: int, node: int, others: np.ndarray
) -> None:
    """Add to a node's costs one edge's, averaged over the probabilities at the other end."""
    for other in range(len(others)):
        if others[other] > 0:
            add_edge(own, costs, edge, node, other, others[other])


@inline
def expectation(probabilities: np.ndarray, costs: np.ndarray) -> float:
    """The mean cost, in which a forbidden label of probability 0 counts for nothing."""
    total = 0.0
    for label in range(len(costs)):
        if probabilities[label] > 0:
            total += probabilities[label] * costs[label]
    return total


@inline
def message(
    own: np.ndarray,
    costs: PairCosts,
    edge: int,
    node: int,
    other: int,
    temperature: float,
    scratch: np.ndarray,
) -> float:
    """What a label at the far end of an edge costs once `node` is summed or minimised out."""
    copy_into(scratch, own)
    add_edge(scratch, costs, edge, node, other, 1.0)
    return soft_min(scratch, temperature)
