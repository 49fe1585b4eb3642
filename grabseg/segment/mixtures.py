"""Gaussian mixtures: scikit-learn fits them, and one matrix product evaluates them."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_SAMPLES = 1000
"""More pixels than this change the mixtures little."""

_EM_STEPS = 4
"""The components only need to cover the colours, not to converge."""

_VARIANCE_FLOOR = 2.0
"""About the noise of a JPEG in Lab. It also keeps flat and grey pictures from being singular."""


class Gaussians(NamedTuple):
    """Weighted Gaussian components over pixel features, of which colour comes first."""

    weights: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    covariances: np.ndarray  # (K, D, D)

    @classmethod
    def fit(cls, features: np.ndarray, among: np.ndarray, count: int, seed: int) -> "Gaussians":
        """A mixture for the (N, D) features that a mask picks, or for all if it is empty."""
        # Importing takes a second, which commands that fit no mixture should not pay.
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        rows = np.flatnonzero(among) if among.any() else np.arange(len(features))
        size = max(min(len(rows), _SAMPLES), 2)
        spread = np.linspace(0, len(rows), size, endpoint=False).astype(int)
        mixture = GaussianMixture(
            min(count, size),
            max_iter=_EM_STEPS,
            reg_covar=_VARIANCE_FLOOR,
            init_params="k-means++",
            random_state=seed % 2**32,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(features[rows[spread]].astype(np.float64))
        return cls(mixture.weights_, mixture.means_, mixture.covariances_)

    @classmethod
    def pooled(cls, mixtures: Sequence["Gaussians"]) -> "Gaussians":
        """The components of several mixtures, as one."""
        return cls(*(np.concatenate(parts) for parts in zip(*mixtures, strict=True)))

    def log_densities(self, features: np.ndarray) -> np.ndarray:
        """log(weight * density) up to a constant, as (K, N); missing features are marginalised."""
        size = features.shape[1]
        means, precisions = self.means[:, :size], np.linalg.inv(self.covariances[:, :size, :size])
        # -(x - m)' P (x - m) / 2 is linear in the products x_i x_j, in x and in 1.
        i, j = np.triu_indices(size)
        linear = np.einsum("kij,kj->ki", precisions, means)
        constant = np.linalg.slogdet(precisions)[1] - (linear * means).sum(axis=1)
        quadratic = precisions[:, i, j] * np.where(i == j, -0.5, -1)
        x = np.ascontiguousarray(features.T)
        densities = quadratic.astype(np.float32) @ (x[i] * x[j]) + linear.astype(np.float32) @ x
        densities += (constant / 2 + np.log(self.weights))[:, None].astype(np.float32)
        return densities

    def memberships(self, features: np.ndarray) -> np.ndarray:
        """The probability that each component explains each pixel, as (K, N)."""
        shares = self.log_densities(features)
        shares -= shares.max(axis=0)
        np.exp(np.maximum(shares, -30, out=shares), out=shares)  # The floor avoids slow denormals.
        shares /= shares.sum(axis=0)
        return shares
