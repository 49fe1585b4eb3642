"""Alpha-beta swap: nodes labelled alpha or beta may take either (Boykov, Veksler, Zabih 2001)."""

from itertools import combinations

from numpy.typing import ArrayLike

from grabseg.mrf.model import Model
from grabseg.mrf.moves import make_moves
from grabseg.mrf.one_move import Move
from grabseg.mrf.results import Decoding


def decode(
    model: Model, *, init: ArrayLike | None = None, sweeps: int = 100, reach: int | None = None
) -> Decoding:
    """Swap each pair of labels in turn. Each move is the best possible for a semi-metric."""
    pairs = combinations(range(model.label_count), 2)
    moves = [Move(alpha, beta, expands=False) for alpha, beta in pairs]
    return make_moves(model, moves, init=init, sweeps=sweeps, reach=reach)
