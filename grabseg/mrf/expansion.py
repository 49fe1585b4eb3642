"""Alpha-expansion: any node may keep its label or take alpha (Boykov, Veksler and Zabih 2001)."""

import numpy as np
from numpy.typing import ArrayLike

from grabseg.mrf.model import Model
from grabseg.mrf.moves import Move, make_moves
from grabseg.mrf.results import Decoding

_SMALL_MODEL, _LARGE_MODEL_REACH = 10_000, 4


def decode(
    model: Model, *, init: ArrayLike | None = None, sweeps: int = 100, reach: int | None = None
) -> Decoding:
    """Expand each label in turn. Each move is the best possible where the costs are a metric.

    Models of over 10,000 nodes try a label again only within `reach` edges of a change.
    """
    if reach is None and model.node_count > _SMALL_MODEL:
        reach = _LARGE_MODEL_REACH
    keep = np.arange(model.label_count, dtype=np.int32)
    moves = [Move(keep, np.full_like(keep, alpha)) for alpha in keep]
    return make_moves(model, moves, init=init, sweeps=sweeps, reach=reach)
