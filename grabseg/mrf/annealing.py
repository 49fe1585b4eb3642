"""Decoding with any sampler: simulated annealing (Kirkpatrick, Gelatt and Vecchi 1983)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.mrf import icm
from grabseg.mrf.chains import Sampler, Seed, start_chains
from grabseg.mrf.model import Model
from grabseg.mrf.results import Decoding
from grabseg.mrf.start import check_count, sweep_limit

_COOLING = 20
"""By default the last temperature is this much below the first, where hardly anything moves."""


def decode(
    sampler: Sampler,
    model: Model,
    *,
    init: ArrayLike | None = None,
    rng: Seed = 0,
    sweeps: int | None = None,
    chains: int = 1,
    temperatures: tuple[float, float] | None = None,
    **options: Any,
) -> Decoding:
    """Cool geometrically between two temperatures, and finish the best sample with ICM.

    `temperatures=(1, 1)` decodes from plain samples.
    """
    sweeps = sweep_limit(model, sweeps)
    check_count("chains", chains)
    hot, cold = temperatures or _default_temperatures(model)
    if not 0 < cold <= hot < np.inf:
        raise GrabsegError(f"temperatures are positive and fall, unlike {temperatures}")
    sweep, started = sampler(model, **options), start_chains(model, chains, init, rng)
    best, lowest, history = started[0].labels.copy(), started[0].energy, []
    for temperature in np.geomspace(hot, cold, sweeps):
        for chain in started:
            sweep(chain, temperature)
            if chain.energy < lowest:
                best, lowest = chain.labels.copy(), chain.energy
        history.append(lowest)
    finished = icm.decode(model, init=best)
    return Decoding(finished.labels, finished.energy, (*history, finished.energy), "sweep limit")


def _default_temperatures(model: Model) -> tuple[float, float]:
    """Start at the typical coupling, which is about where a grid's order melts."""
    strengths = np.abs(model.interactions)
    strengths = strengths[(strengths > 0) & (strengths < np.inf)]
    hot = float(strengths.mean()) if len(strengths) else 1.0
    return hot, hot / _COOLING
