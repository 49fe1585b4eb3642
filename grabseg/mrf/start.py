"""Where iterative solvers begin: a labelling of finite energy, which their steps keep finite."""

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.mrf.forest import Forest, resample
from grabseg.mrf.model import Model

_REPAIR_TEMPERATURES = np.tile(np.geomspace(0.5, 0.05, 10), 20)
"""In units of one violation: a quick cooling, and reheating whenever that gets stuck."""

_WORK, _FEWEST_SWEEPS, _MOST_SWEEPS = 5_000_000, 20, 1000


def feasible_labels(model: Model, init: ArrayLike | None = None) -> np.ndarray:
    """`Model.starting_labels`, repaired by annealing the count of forbidden pairs if it has any."""
    labels = model.starting_labels(init)
    if not model.forbids_pairs or model.energy(labels) < np.inf:
        return labels
    forbidden = (model.costs.tables == np.inf).astype(np.float64)
    violations = Model(
        np.where(model.unary == np.inf, np.inf, 0.0),
        model.edges,
        forbidden if len(forbidden) > 1 else forbidden[0],
    )
    rng = np.random.default_rng(0)
    for temperature in (0.0, *_REPAIR_TEMPERATURES):
        resample(violations, Forest.covering(violations, rng), temperature, rng, labels)
        if not violations.energy(labels):
            return labels
    raise GrabsegError(
        "found no labelling that avoids every forbidden pair; "
        "start from one, or let junction-tree decide whether one exists"
    )


def sweep_limit(model: Model, sweeps: int | None) -> int:
    """The given number of sweeps. By default small models get many, and large ones few."""
    if sweeps is None:
        return min(max(_WORK // max(model.unary.size, 1), _FEWEST_SWEEPS), _MOST_SWEEPS)
    check_count("sweeps", sweeps)
    return sweeps


def check_count(name: str, value: int, least: int = 1) -> None:
    """Refuse an option that is not a whole number of at least `least`."""
    if not isinstance(value, int | np.integer) or value < least:
        raise GrabsegError(f"{name} is a whole number of at least {least}, not {value!r}")
