"""Small random models, and their exact answers by listing every labelling."""

from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy.special import logsumexp

from grabseg.mrf import Model, Seams, potts

KINDS = ("ising", "attractive", "potts", "metric", "general", "seams", "constrained", "tree")


class Case:
    """A model beside its costs written out in full, which never pass through the package."""

    def __init__(self, unary, edges, pairwise, weights=None, offset=0.0):
        self.model = Model(unary, edges, pairwise, weights, offset=offset)
        self.unary, self.offset = np.asarray(unary, float), offset
        self.edges = np.asarray(edges, int).reshape(-1, 2)
        self.nodes, self.labels = self.unary.shape
        if isinstance(pairwise, Seams):
            features = pairwise.features.astype(float)
            steps = np.linalg.norm(features[:, :, None] - features[:, None], axis=3)
            pairwise = steps[self.edges].sum(axis=1) + potts(self.labels)
        factors = np.ones(len(self.edges)) if weights is None else np.asarray(weights)
        self.tables = factors[:, None, None] * np.asarray(pairwise, float)

    def energy(self, labels):
        labels = np.asarray(labels)
        first, second = labels[..., self.edges[:, 0]], labels[..., self.edges[:, 1]]
        pairs = self.tables[np.arange(len(self.edges)), first, second].sum(axis=-1)
        return self.offset + self.unary[np.arange(self.nodes), labels].sum(axis=-1) + pairs

    @cached_property
    def states(self):
        return np.array(list(product(range(self.labels), repeat=self.nodes)), int)

    @cached_property
    def energies(self):
        return self.energy(self.states)

    @property
    def log_z(self):
        return logsumexp(-self.energies)

    @property
    def probabilities(self):
        return np.exp(-self.energies - self.log_z)

    @property
    def marginals(self):
        return np.tensordot(self.probabilities, np.eye(self.labels)[self.states], 1)

    def best_among(self, choices):
        """The least energy when each node may take only the labels in its row of `choices`."""
        return self.energy(list(product(*map(set, choices)))).min()


@cache
def random_case(kind, seed, scale=1.0):
    """Loops, a repeated edge, an isolated node, an offset and forbidden labels, unless a tree."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    nodes, labels = (9, 2) if kind in ("ising", "attractive") else (7, 3 + seed % 2)
    edges = np.array([rng.choice(nodes - 1, 2, replace=False) for _ in range(nodes + 4)])
    edges[-1] = edges[0, ::-1]
    if kind == "tree":
        edges = rng.permutation(nodes)[[(rng.integers(n), n) for n in range(1, nodes)]]
    allowed = rng.integers(labels, size=nodes)
    unary = rng.normal(size=(nodes, labels))
    unary[(rng.random(unary.shape) < 0.15) & (np.arange(labels) != allowed[:, None])] = np.inf
    weights, pairwise = (
        rng.uniform(0.2, 1, len(edges)),
        rng.normal(size=(len(edges), labels, labels)),
    )
    if kind == "attractive":
        repelling = np.einsum("eab,ab->e", pairwise, [[1, -1], [-1, 1]]) > 0
        pairwise[repelling] = pairwise[repelling, ::-1]
    elif kind == "potts":
        pairwise = potts(labels)
    elif kind == "metric":
        pairwise = np.minimum(np.abs(np.subtract.outer(range(labels), range(labels))), 2)
    elif kind == "seams":
        pairwise = Seams(rng.random((nodes, labels, 3), np.float32) / 2)
        weights /= 2
    elif kind == "constrained":
        forbidden = rng.random(pairwise.shape) < 0.25
        forbidden[np.arange(len(edges)), *allowed[edges].T] = False
        pairwise[forbidden] = np.inf
    return Case(scale * unary, edges, pairwise, scale * weights, offset=rng.normal())


def random_cases(kinds=KINDS, count=4, scale=1.0):
    return [random_case(kind, seed, scale) for kind in kinds for seed in range(count)]


def spin_glass(side, seed, coupling=1.0):
    """A binary grid with fields and couplings of both signs."""
    rng = np.random.default_rng(seed)
    weights = coupling * rng.normal(size=2 * side * (side - 1))
    return Model.grid(rng.normal(size=(side, side, 2)) / 2, potts(2), weights)
