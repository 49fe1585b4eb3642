"""Alpha-expansion: any node may keep its label or take alpha (Boykov, Veksler and Zabih 2001)."""

from numpy.typing import ArrayLike

from grabseg.mrf.model import Model
from grabseg.mrf.moves import make_moves
from grabseg.mrf.one_move import Move
from grabseg.mrf.results import Decoding


def decode(
    model: Model, *, init: ArrayLike | None = None, sweeps: int = 100, reach: int | None = None
) -> Decoding:
    """Expand each label in turn. Each move is the best possible where the costs are a metric."""
    moves = [Move(alpha, alpha, expands=True) for alpha in range(model.label_count)]
    return make_moves(model, moves, init=init, sweeps=sweeps, reach=reach)
