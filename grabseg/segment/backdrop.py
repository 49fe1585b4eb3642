"""A plain backdrop, such as a studio sweep or the sky. Where there is one, colour is decisive."""

from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

_NOISE_FLOOR = 2.0
"""In 8-bit levels: what compression leaves on even a perfectly flat colour."""

_CLEAR_CONTRAST = 40.0
"""In 8-bit levels: more than a fold in the cloth differs from the backdrop."""

_DEEPEST_SHADOW = 0.6
"""The share of the backdrop's brightness that is left in an ordinary shadow."""


class Backdrop(NamedTuple):
    """The smooth surface that best explains the pixels around an object."""

    rgb: np.ndarray  # (H, W, 3) uint8: the picture
    colours: np.ndarray  # (H, W, 3) float32: the backdrop, continued behind the object
    deviation: np.ndarray  # (H, W): how far each pixel's colour is from it
    noise: float  # the typical deviation of the backdrop's own pixels
    plainness: float  # from 0, for no backdrop, to 1

    @classmethod
    def fit(cls, rgb: np.ndarray, around: np.ndarray) -> "Backdrop":
        """Fit a quadratic in position to the better-fitting pixels of a mask, a few times over."""
        y, x = np.meshgrid(
            *(np.linspace(-1, 1, n, dtype=np.float32) for n in around.shape), indexing="ij"
        )
        terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y]).reshape(6, -1)
        sample = np.flatnonzero(around) if around.any() else np.arange(around.size)
        sample = sample[:: 1 + len(sample) // 1000]
        places, seen = terms[:, sample].T, rgb.reshape(-1, 3)[sample].astype(np.float32)
        coefficients = np.zeros((6, 3), np.float32)
        coefficients[0] = np.median(seen, axis=0)
        for _ in range(4):
            errors = np.linalg.norm(seen - places @ coefficients, axis=1)
            near = errors <= np.median(errors) + _NOISE_FLOOR
            ridge = np.diag(
                [0, 0.1, 0.1, 1, 1, 1]
            )  # Keeps a surface seen on one side from bending.
            normal = places[near].T @ places[near] + ridge
            coefficients = np.linalg.solve(normal, places[near].T @ seen[near]).astype(np.float32)
        errors = np.linalg.norm(seen - places @ coefficients, axis=1)
        noise = float(1.3 * np.quantile(errors, 0.3)) + _NOISE_FLOOR
        colours = (terms.T @ coefficients).reshape(rgb.shape)
        gaps = rgb - colours
        return cls(
            rgb,
            colours,
            np.sqrt(_dot(gaps, gaps)),
            noise,
            _plainness(errors, noise, np.median(seen)),
        )

    @property
    def is_plain(self) -> bool:
        return self.plainness > 0.5

    def matches(self) -> np.ndarray:
        """From 0 to 1: whether each pixel has the backdrop's colour, to within its noise."""
        return self.plainness * _ramp(self.deviation, 3 * self.noise, 1.5 * self.noise)

    def differs(self) -> np.ndarray:
        """From 0 to 1: whether each pixel's colour is clearly neither that nor its shadow."""
        least = 4 * self.noise
        light = _dot(self.rgb, self.colours) / (_dot(self.colours, self.colours) + 1)
        gaps = self.rgb - light.clip(_DEEPEST_SHADOW, 1)[..., None] * self.colours
        return self.plainness * _ramp(np.sqrt(_dot(gaps, gaps)), least, least + _CLEAR_CONTRAST)

    def thin_parts(self, rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Wires, stalks and spokes that join a full-size mask, but were too thin for the sketch."""
        behind = cv2.resize(self.colours.clip(0, 255).astype(np.uint8), mask.shape[::-1])
        contrast = reduce(cv2.max, cv2.split(cv2.absdiff(rgb, behind, dst=behind)))
        # A blurred outline lies where the contrast is half of its peak.
        half_peak = cv2.dilate(contrast, np.ones((5, 5), np.uint8)) // 2
        stands_out = (
            contrast > half_peak.clip(min(round(_CLEAR_CONTRAST + 2 * self.noise), 255))
        ).view(np.uint8)
        width = 2 * round(2 * mask.shape[0] / len(self.colours)) + 1
        thin = cv2.morphologyEx(stands_out, cv2.MORPH_TOPHAT, np.ones((width, width), np.uint8))
        thin = cv2.dilate(thin, np.ones((5, 5), np.uint8)) & stands_out  # Bridges the soft rim.
        count, pieces = cv2.connectedComponents(thin)
        joins = np.zeros(count, bool)
        joins[pieces[(thin > 0) & mask]] = True
        found = thin > 0
        found[found] = joins[pieces[found]]
        return found


def _plainness(errors: np.ndarray, noise: float, brightness: np.floating) -> float:
    """A backdrop is quiet, explains most of the surroundings, and is clearly unlike the rest."""
    # A dark scene hides its detail in a few levels, so the same noise means more there.
    roughness = (noise - _NOISE_FLOOR) * np.clip(80 / (brightness + 1), 1, 3)
    explained = np.mean(errors < 3 * noise)
    unclear = np.mean(errors < 3 * noise + _CLEAR_CONTRAST) - explained
    return float(_ramp(roughness, 7, 4) * _ramp(explained, 0.4, 0.55) * _ramp(unclear, 0.16, 0.08))


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ijk,ijk->ij", first, second, dtype=np.float32)


def _ramp(value: np.ndarray | np.floating | float, zero_at: float, one_at: float) -> np.ndarray:
    return np.clip((value - zero_at) / (one_at - zero_at), 0, 1)
