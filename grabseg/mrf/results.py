"""What solvers return."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Decoding:
    """A labelling of low energy."""

    labels: np.ndarray
    energy: float
    history: tuple[float, ...]  # after each sweep, the lowest energy so far (mean field: free)
    stopped: str  # why: "optimal", "converged" or "sweep limit"
    lower_bound: float | None = None  # no labelling has less energy
    solver: str = ""

    @property
    def gap(self) -> float | None:
        """The most by which `energy` can exceed the optimum, if the solver can tell."""
        return None if self.lower_bound is None else self.energy - self.lower_bound


@dataclass(frozen=True)
class Inference:
    """Each node's distribution over labels, and what is known of Z = sum_x exp(-E(x))."""

    marginals: np.ndarray
    history: tuple[float, ...]  # the bound after each sweep; for a sampler, the energy
    stopped: str  # why: "exact", "converged" or "sweep limit"
    log_z_lower: float | None = None
    log_z_upper: float | None = None
    r_hat: float | None = None  # samplers: near 1 if all halves of chains agree
    effective_samples: float | None = None
    solver: str = ""

    @property
    def log_z(self) -> float | None:
        """The natural logarithm of Z, if it is known exactly."""
        return self.log_z_lower if self.stopped == "exact" else None

    @property
    def gap(self) -> float | None:
        """The distance between the bounds on log Z, if there are both."""
        if self.log_z_lower is None or self.log_z_upper is None:
            return None
        return self.log_z_upper - self.log_z_lower


@dataclass(frozen=True)
class Samples(Iterator[np.ndarray]):
    """A stream of samples, each drawn when it is asked for. The chains take turns."""

    stream: Iterator[np.ndarray]
    chains: int
    solver: str

    def __next__(self) -> np.ndarray:
        return next(self.stream)


@dataclass(frozen=True)
class Estimate:
    """A Monte Carlo estimate. Each field has the shape of the function's value."""

    mean: np.ndarray
    standard_error: np.ndarray
    r_hat: np.ndarray
    effective_samples: np.ndarray
