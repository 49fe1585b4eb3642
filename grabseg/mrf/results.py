"""What solvers return."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Decoding:
    """A labelling of low energy."""

    labels: np.ndarray
    energy: float
    history: tuple[float, ...]  # the energy after each sweep
    stopped: str  # why: "optimal", "converged" or "sweep limit"
    lower_bound: float | None = None  # no labelling has less energy
    solver: str = ""
