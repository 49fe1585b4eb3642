"""Monte Carlo estimates, and how far to trust them (Gelman et al., Bayesian Data Analysis, 11.4).

A trace holds the values of some quantities along each chain, as (chains, samples, ...).
"""

import logging
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.mrf.results import Estimate, Samples

log = logging.getLogger(__name__)

R_HAT_LIMIT = 1.1


def estimate(function: Callable[[np.ndarray], ArrayLike], samples: Samples) -> Estimate:
    """The mean of a function of the samples. Its values are kept, but the samples are not."""
    values = np.array([function(sample) for sample in samples], np.float64)
    if not len(values) or len(values) % samples.chains:
        raise GrabsegError("these samples are already used; call sample again")
    trace = values.reshape(-1, samples.chains, *values.shape[1:]).swapaxes(0, 1)
    mixing, worth = split_r_hat(trace), effective_samples(trace)
    warn_if_unmixed(mixing.max())
    return Estimate(values.mean(axis=0), values.std(axis=0) / np.sqrt(worth), mixing, worth)


def warn_if_unmixed(worst_r_hat: float) -> None:
    if worst_r_hat > R_HAT_LIMIT:
        log.warning(
            "the chains disagree (split R-hat %.3g, above %g), so the estimates are unreliable; "
            "run more sweeps or use another sampler",
            worst_r_hat,
            R_HAT_LIMIT,
        )


def r_hat(within: np.ndarray, between: np.ndarray, length: int) -> np.ndarray:
    """sqrt(total variance / variance within chains); `between` is the variance of their means."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt((length - 1) / length + np.where(between > 0, between / within, 0))


def split_r_hat(trace: np.ndarray) -> np.ndarray:
    """R-hat over the halves of all chains: near 1 if they agree, and inf if they are too short."""
    halves = _halves(trace)
    if halves.shape[1] < 2:
        return np.full(trace.shape[2:], np.inf)
    return r_hat(*_variances(halves), halves.shape[1])


def effective_samples(trace: np.ndarray) -> np.ndarray:
    """The number of independent samples that would estimate the mean equally well."""
    halves = _halves(trace)
    count, length = halves.shape[:2]
    if length < 2:
        return np.ones(trace.shape[2:])
    within, between = _variances(halves)
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariances = np.fft.irfft(np.abs(spectrum) ** 2, axis=1)[:, :length].mean(axis=0)
    total = within * (length - 1) / length + between
    with np.errstate(divide="ignore", invalid="ignore"):
        correlations = np.where(total > 0, 1 - (within - covariances / (length - 1)) / total, 0)
    # Geyer's rule: sums of adjacent lags are positive and fall; whatever breaks that is noise.
    pairs = correlations[0 : length - 1 : 2] + correlations[1:length:2]
    correlation_time = 2 * np.minimum.accumulate(pairs).clip(0).sum(axis=0) - 1
    return count * length / np.maximum(correlation_time, 1)


def _halves(trace: np.ndarray) -> np.ndarray:
    length = trace.shape[1] // 2
    trace = (
        trace - trace[0, 0]
    )  # A constant becomes exactly 0, without a rounding error's variance.
    return np.concatenate([trace[:, :length], trace[:, length : 2 * length]])


def _variances(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return chains.var(axis=1, ddof=1).mean(axis=0), chains.mean(axis=1).var(axis=0, ddof=1)
