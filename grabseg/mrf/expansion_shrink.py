"""Alpha-expansion beta-shrink: any node may take alpha, and nodes labelled alpha may take beta.

Schmidt and Alahari, "Generalized Fast Approximate Energy Minimization via Graph Cuts", 2011.
"""

from numpy.typing import ArrayLike

from grabseg.mrf.model import Model
from grabseg.mrf.moves import make_moves
from grabseg.mrf.one_move import Move
from grabseg.mrf.results import Decoding


def decode(
    model: Model, *, init: ArrayLike | None = None, sweeps: int = 100, reach: int | None = None
) -> Decoding:
    """Expand each label in turn while it yields to the next: an expansion and a swap in one cut.

    Each move is the best possible for a metric. It then gains no more than its two halves would
    apart, each of them an expansion, so once these moves are stuck no other beta can help.
    """
    count = model.label_count
    moves = [Move(alpha, (alpha + 1) % count, expands=True) for alpha in range(count)]
    return make_moves(model, moves, init=init, sweeps=sweeps, reach=reach)
