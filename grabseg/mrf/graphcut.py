"""Exact decoding of a binary attractive model by one minimum cut (Greig et al. 1989)."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.mrf.model import Model
from grabseg.mrf.moves import make_moves
from grabseg.mrf.one_move import Move
from grabseg.mrf.results import Decoding


def is_attractive(model: Model) -> bool:
    """Whether there are two labels, and on every edge agreeing costs no more than disagreeing."""
    if model.label_count != 2:
        return False
    shared = len(model.costs.tables) == 1 and model.costs.weights.min(initial=0) >= 0
    tables = model.costs.tables if shared else model.edge_tables()
    agree, disagree = tables[:, 0, 0] + tables[:, 1, 1], tables[:, 0, 1] + tables[:, 1, 0]
    return bool(np.all(agree <= disagree + 1e-14 * (1 + np.abs(disagree))))  # Allow for rounding.


def decode(model: Model, *, init: ArrayLike | None = None) -> Decoding:
    """The labelling of least energy; `init` is kept if it is already one."""
    if model.label_count > 2:
        raise GrabsegError(f"graphcut needs two labels, not {model.label_count}; use expansion")
    if model.label_count == 2 and not is_attractive(model):
        raise GrabsegError(
            "graphcut needs an attractive model, where neighbours prefer to agree; "
            "use junction-tree or tree-reweighted"
        )
    free_choice = Move(model.label_count - 1, 0, expands=False)
    start = model.unary.argmin(axis=1) if init is None else init
    best = make_moves(model, [free_choice], init=start, sweeps=1)
    return replace(best, stopped="optimal", lower_bound=best.energy)
