"""Gibbs sampling of a multivariate Gaussian, one coordinate at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.jit import lean_kernel
from grabseg.mrf.chains import Schedule, Seed
from grabseg.mrf.results import Samples


def sample_gaussian(
    mean: ArrayLike,
    covariance: ArrayLike,
    *,
    init: ArrayLike | None = None,
    rng: Seed = 0,
    **schedule: int,
) -> Samples:
    """A stream of (D,) samples; `sweeps`, `burn_in`, `thin` and `chains` are those of `sample`.

    Chains start at `init`, or scattered around the mean.
    """
    plan, generator, centre = Schedule(**schedule), np.random.default_rng(rng), np.ravel(mean)
    precision = precision_of(covariance, len(centre))
    if init is None:
        scatter = 2 * np.sqrt(np.diag(np.asarray(covariance)))
        deviations = scatter * generator.standard_normal((plan.chains, len(centre)))
    elif np.shape(init) == centre.shape:
        deviations = np.tile(np.asarray(init, np.float64) - centre, (plan.chains, 1))
    else:
        raise GrabsegError(f"init has shape {np.shape(init)}, but the mean has {centre.shape}")
    if not np.isfinite(centre + deviations).all():
        raise GrabsegError("the mean and init must be finite")

    def stream() -> Iterator[np.ndarray]:
        for pause in plan.pauses():
            for deviation in deviations:
                for _ in range(pause):
                    _sweep(precision, generator.standard_normal(len(centre)), deviation)
                yield centre + deviation

    return Samples(stream(), plan.chains, "gibbs")


def precision_of(covariance: ArrayLike, size: int) -> np.ndarray:
    """The inverse of a covariance matrix, or a refusal if it is not one."""
    matrix = np.asarray(covariance, np.float64)
    fits = matrix.shape == (size, size) and np.isfinite(matrix).all()
    if not (fits and np.allclose(matrix, matrix.T) and (np.linalg.eigvalsh(matrix) > 0).all()):
        raise GrabsegError(f"the covariance must be {size}x{size}, symmetric and positive definite")
    return np.linalg.inv(matrix)


@lean_kernel
def _sweep(precision: np.ndarray, noise: np.ndarray, x: np.ndarray) -> None:
    """With precision P and mean 0: x_i | rest ~ N(-sum_{j != i} P_ij x_j / P_ii, 1 / P_ii)."""
    for i in range(len(x)):
        x[i] = pull = 0.0
        for j in range(len(x)):
            pull -= precision[i, j] * x[j]
        x[i] = pull / precision[i, i] + noise[i] / np.sqrt(precision[i, i])
