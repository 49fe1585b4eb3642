"""Swendsen-Wang: bond agreeing neighbours at random, and relabel each cluster as a whole.

Swendsen and Wang, "Nonuniversal Critical Dynamics in Monte Carlo Simulations", 1987.
"""

from functools import lru_cache

import numpy as np

from grabseg.errors import GrabsegError
from grabseg.jit import inline, lean_kernel
from grabseg.mrf import local
from grabseg.mrf.chains import Chain, Sweep
from grabseg.mrf.model import Model
from grabseg.mrf.potts_form import PottsForm, potts_form


def attractive_form(model: Model) -> PottsForm | None:
    """The model's Potts form, if it has one in which no edge rewards disagreement."""
    form = potts_form(model)
    return form if form and form.couplings.min(initial=0) > -1e-12 else None


def sampler(model: Model) -> Sweep:
    """A sweep for an attractive Potts model, with any unary costs."""
    form = attractive_form(model)
    if form is None:
        raise GrabsegError(
            "swendsen-wang needs an attractive Potts model, where each edge charges one finite "
            "price for any disagreement; use gibbs or block-gibbs"
        )

    @lru_cache(maxsize=1)
    def bond_chances(temperature: float) -> np.ndarray:
        return -np.expm1(-form.couplings / temperature)

    def sweep(chain: Chain, temperature: float) -> None:
        roots, key = np.arange(model.node_count, dtype=np.uint32), local.random_key(chain.rng)
        bonds = np.empty(len(model.edges), np.uint32)
        _bond(model.edges, bond_chances(temperature), chain.labels, key, bonds, roots)
        _relabel(roots, form.unary.copy(), temperature, local.random_key(chain.rng), chain.labels)
        chain.energy = model.energy(chain.labels)

    return sweep


@lean_kernel
def _bond(
    edges: np.ndarray,
    chances: np.ndarray,
    labels: np.ndarray,
    key: np.uint64,
    bonds: np.ndarray,
    roots: np.ndarray,
) -> None:
    """Bond equal labels with probability 1 - exp(-J / T); link each cluster to its lowest node."""
    count = 0
    for edge in range(len(edges)):  # Listing bonds first avoids a branch that cannot be predicted.
        bonds[count] = edge
        agree = labels[edges[edge, 0]] == labels[edges[edge, 1]]
        count += agree & (local.uniform(key, edge) < chances[edge])
    for bond in bonds[:count]:
        p, q = _find(roots, np.uint32(edges[bond, 0])), _find(roots, np.uint32(edges[bond, 1]))
        roots[max(p, q)] = min(p, q)


@inline
def _find(roots: np.ndarray, node: np.uint32) -> np.uint32:
    root = roots[roots[node]]
    while roots[root] != root:
        roots[root] = roots[roots[root]]
        root = roots[root]
    roots[node] = root
    return root


@lean_kernel
def _relabel(
    roots: np.ndarray, own: np.ndarray, temperature: float, key: np.uint64, labels: np.ndarray
) -> None:
    """Draw each cluster's label from the sum of its nodes' unary costs."""
    for node in range(len(roots)):
        roots[node] = roots[roots[node]]  # Links point to lower nodes, which are already resolved.
        if roots[node] != node:
            local.add_into(own[roots[node]], own[node])
    for node in range(len(roots)):
        if roots[node] == node:
            labels[node] = local.draw(own[node], temperature, local.uniform(key, node), 0)
        labels[node] = labels[roots[node]]
