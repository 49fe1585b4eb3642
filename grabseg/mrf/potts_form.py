"""Rewriting a model so that each edge only charges for disagreement."""

from typing import NamedTuple

import numpy as np

from grabseg.mrf.model import Model
from grabseg.mrf.pairwise import potts


class PottsForm(NamedTuple):
    """E(x) = constant + sum_p unary[p, x_p] + sum_pq coupling_pq [x_p != x_q]."""

    unary: np.ndarray
    couplings: np.ndarray


def potts_form(model: Model) -> PottsForm | None:
    """The same energy in Potts form, if it has one. Every binary model with finite pairs does."""
    tables, weights, label_count = model.costs.tables, model.costs.weights, model.label_count
    has_seams = model.costs.features.size > 0
    if model.forbids_pairs or (has_seams and label_count > 2):
        return None
    if has_seams:
        tables, weights = model.edge_tables(), np.ones(len(weights))
    # Solve table[a, b] = J [a != b] + row[a] + column[b], and see whether anything is left over.
    couplings = (tables[:, 0, -1] + tables[:, -1, 0] - tables[:, 0, 0] - tables[:, -1, -1]) / 2
    rest = tables - couplings[:, None, None] * potts(label_count)
    rows, columns = rest[:, :, 0], rest[:, 0, :] - rest[:, 0, :1]
    left_over = np.abs(rest - rows[:, :, None] - columns[:, None, :]).max(axis=(1, 2))
    if (left_over > 1e-9 * np.abs(tables).max(axis=(1, 2))).any():
        return None
    unary = model.unary.copy()
    for ends, shares in zip(model.edges.T, (rows, columns), strict=True):
        for label in np.flatnonzero(shares.any(axis=0)):
            unary[:, label] += np.bincount(ends, weights * shares[:, label], model.node_count)
    return PottsForm(unary, weights * couplings)
