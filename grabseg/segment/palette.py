"""Colour models that share their Gaussians, so that refitting one is only a weighted count.

Each label mixes the same components in its own proportions, over the whole sketch or varying from
place to place. The second kind is a mixture over colour and position.
"""

from functools import lru_cache

import numpy as np

_STRAY_SHARE = 0.02
"""The share of any colour that may turn up under the other label. It bounds the log ratios."""


def likelihoods(memberships: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """log p(colour | label), up to a shared term, for labels with (labels, H, W) weights."""
    flat = memberships.reshape(len(memberships), -1)
    shares = weights.reshape(len(weights), -1).astype(np.float32, copy=False) @ flat.T
    shares = shares / (shares.sum(axis=1, keepdims=True) + 1e-6) + _STRAY_SHARE / 100
    return np.log(shares / shares.mean(axis=0) @ flat + _STRAY_SHARE).reshape(weights.shape)


def log_ratio(memberships: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """log p(colour | inside) / p(colour | outside), for two (H, W) weightings of the pixels."""
    first, second = likelihoods(memberships, np.stack([inside, outside], dtype=np.float32))
    return first - second


def colour_average(memberships: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each pixel, the mean of (H, W) values over the pixels of like colour."""
    flat = memberships.reshape(len(memberships), -1)
    return (flat @ values.ravel() / flat.sum(axis=1) @ flat).reshape(values.shape)


def local_shares(memberships: np.ndarray, weights: np.ndarray, radius: float) -> np.ndarray:
    """The proportions (K, h, w) of the components among weighted pixels near each of some sites."""
    rows, columns = (_sites(size, radius)[0] for size in weights.shape)
    mass = rows @ (memberships * weights.astype(np.float32)) @ columns.T
    return mass / (mass.sum(axis=0) + 0.05)  # Where the label is absent, all shares fade.


def local_likelihood(memberships: np.ndarray, weights: np.ndarray, radius: float) -> np.ndarray:
    """One label's `likelihoods`, with the proportions that it has near each pixel."""
    rows, columns = (_sites(size, radius)[1] for size in weights.shape)
    shares = rows @ (local_shares(memberships, weights, radius) @ columns.T)
    return np.log(np.einsum("kij,kij->ij", shares, memberships) + _STRAY_SHARE / 10)


@lru_cache(maxsize=16)
def _sites(size: int, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Matrices that average a line of pixels onto evenly spaced sites, and interpolate back."""
    sites = np.linspace(0, size - 1, int(1.2 * size / radius) + 2)
    nearness = np.exp(-np.minimum(((np.arange(size) - sites[:, None]) / radius) ** 2, 20))
    nearness = nearness.astype(np.float32)
    return nearness / nearness.sum(axis=1, keepdims=True), (
        nearness / nearness.sum(axis=0)
    ).T.copy()
