"""Alpha-beta swap: nodes labelled alpha or beta may take either (Boykov, Veksler, Zabih 2001)."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from grabseg.mrf.model import Model
from grabseg.mrf.moves import Move, make_moves
from grabseg.mrf.results import Decoding


def decode(
    model: Model, *, init: ArrayLike | None = None, sweeps: int = 100, reach: int | None = None
) -> Decoding:
    """Swap each pair of labels in turn. Each move is the best possible for a semi-metric."""
    keep = np.arange(model.label_count, dtype=np.int32)
    moves = [
        Move(np.where(keep == beta, alpha, keep), np.where(keep == alpha, beta, keep))
        for alpha, beta in combinations(keep, 2)
    ]
    return make_moves(model, moves, init=init, sweeps=sweeps, reach=reach)
