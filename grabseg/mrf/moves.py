"""Move making: offer every node a choice of two labels, and let a minimum cut choose for all.

Boykov, Veksler and Zabih, "Fast Approximate Energy Minimization via Graph Cuts", 2001.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from grabseg.mrf.lookahead import first_guess
from grabseg.mrf.mincut import Network
from grabseg.mrf.model import Model
from grabseg.mrf.one_move import Move, Search, try_move
from grabseg.mrf.results import Decoding
from grabseg.mrf.start import check_count

_SMALL_MODEL, _LARGE_MODEL_REACH = 10_000, 4


def make_moves(
    model: Model,
    moves: Sequence[Move],
    *,
    init: ArrayLike | None = None,
    sweeps: int = 100,
    reach: int | None = None,
) -> Decoding:
    """Sweep through the moves until none lowers the energy.

    After its first turn, a move is offered only to nodes within `reach` edges of a change made
    since. By default that is 4 in a large model. In a small one it is unlimited, which misses
    nothing: a part that no change is connected to would be cut as it was before.
    """
    if reach is None:
        reach = model.node_count if model.node_count <= _SMALL_MODEL else _LARGE_MODEL_REACH
    check_count("sweeps", sweeps, least=0)
    check_count("reach", reach, least=0)
    ceiling = _stand_in_for_infinity(model)
    if init is None:
        init = _first_labels(model, ceiling, expanding=any(move.expands for move in moves))
    search = Search.starting_at(model, model.starting_labels(init), ceiling)
    room = Network.empty(model.node_count, len(model.edges))
    offered_at = [0] * len(moves)
    history: list[float] = []
    turn = 0
    while (stale := any(map(search.is_stale, moves, offered_at))) and len(history) < sweeps:
        for number, move in enumerate(moves):
            turn += 1
            if search.is_stale(move, offered_at[number]):
                try_move(model, search, room, move, offered_at[number], turn, reach)
            offered_at[number] = turn
        history.append(model.energy(search.labels))
    energy = history[-1] if history else model.energy(search.labels)
    return Decoding(search.labels, energy, tuple(history), "sweep limit" if stale else "converged")


def _first_labels(model: Model, ceiling: float, expanding: bool) -> np.ndarray:
    """If unary costs only forbid, expansions do better from the whole regions of first choices."""
    if expanding and np.all((model.unary == 0) | (model.unary == np.inf)):
        return model.unary.argmin(axis=1)
    return first_guess(model, ceiling)


def _stand_in_for_infinity(model: Model) -> float:
    """A finite cost for forbidden pairs that no allowed labelling would ever pay."""
    if not model.forbids_pairs:
        return np.inf
    tables = model.costs.tables
    unary, pairwise = (np.abs(np.nan_to_num(costs, posinf=0)) for costs in (model.unary, tables))
    return 1 + 2 * (unary.max(axis=1).sum() + (model.costs.weights * pairwise.max((1, 2))).sum())
