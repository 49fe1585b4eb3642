"""Block ICM: whole trees take their best labels, given the rest, by dynamic programming."""

import numpy as np
from numpy.typing import ArrayLike

from grabseg.mrf import block_gibbs
from grabseg.mrf.chains import Chain, Seed
from grabseg.mrf.model import Model
from grabseg.mrf.results import Decoding
from grabseg.mrf.start import feasible_labels

_RANDOM_PATIENCE = 3
"""Random forests miss a better move by chance, so several sweeps must fail in a row."""


def decode(
    model: Model,
    *,
    init: ArrayLike | None = None,
    sweeps: int = 30,
    forests: str = "random",
    rng: Seed = 0,
) -> Decoding:
    """Block Gibbs sampling at temperature 0, until the energy stops falling."""
    sweep = block_gibbs.sampler(model, forests=forests)
    chain = Chain.at(model, feasible_labels(model, init), np.random.default_rng(rng))
    patience = _RANDOM_PATIENCE if forests == "random" else 1
    history: list[float] = []
    failures = 0
    while len(history) < sweeps and failures < patience:
        before = chain.energy
        sweep(chain, 0.0)
        failures = 0 if chain.energy < before else failures + 1
        history.append(chain.energy)
    stopped = "sweep limit" if failures < patience else "converged"
    return Decoding(chain.labels, chain.energy, tuple(history), stopped)
