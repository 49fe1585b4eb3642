"""Mattes from trimaps, and the colours behind them, beside pymatting."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pymatting
from PIL import Image

import grabseg
from benchmarks.datasets import photos
from benchmarks.measure import Row, speed_row, timed
from grabseg.segment.finish import matted_cutout
from grabseg.segment.finish_options import Finish

Case = tuple[np.ndarray, np.ndarray, np.ndarray]  # Photo, trimap, true alpha.


def run(data: Path) -> Iterator[Row]:
    """The matting set, on which the constants were chosen, and a set that played no part."""
    mattes = [
        (
            _read(path, "RGB"),
            *(_read(data / "mattes" / kind / path.name) for kind in ("trimaps", "alpha")),
        )
        for path in sorted((data / "mattes" / "images").iterdir())
    ]
    yield from _alpha_rows("Mattes from trimaps", mattes)
    objects = [_banded(photo.image, photo.truth) for photo in photos(data / "objects" / "oxford")]
    yield from _alpha_rows("oxford's hard truths, 8 px either side unknown", objects)
    yield _colour_row(mattes)


def _read(path: Path, mode: str = "L") -> np.ndarray:
    return np.array(Image.open(path).convert(mode))


def _banded(image: np.ndarray, truth: np.ndarray) -> Case:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (17, 17))
    sure = cv2.morphologyEx(truth, cv2.MORPH_GRADIENT, disc) == 0
    middle = cv2.distanceTransform(np.uint8(truth == 255), cv2.DIST_L2, 5)
    sure.flat[middle.argmax()] = True  # Thin objects keep one known pixel.
    return image, np.where(sure, truth, np.uint8(128)), truth


def _ours(image: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    return grabseg.cut(image, trimap=trimap).image[..., 3] / 255


def _closed_form(image: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    return pymatting.estimate_alpha_cf(image / 255, trimap / 255)


def _error_and_time(method: Callable[..., np.ndarray], cases: list[Case]) -> tuple[float, float]:
    method(*cases[0][:2])
    results = []
    for image, trimap, truth in cases:
        alpha, seconds = timed(method, image, trimap)
        results.append((np.abs(alpha - truth / 255).sum() / 1000, seconds))
    return tuple(np.mean(results, axis=0))


def _alpha_rows(name: str, cases: list[Case]) -> Iterator[Row]:
    (ours, our_time), (peer, peer_time) = (_error_and_time(m, cases) for m in (_ours, _closed_form))
    yield _error_row(f"{name}: sum of absolute alpha error / 1000", ours, peer)
    measure = f"{name}: time a photo (grabseg's includes the colours)"
    yield speed_row(measure, our_time, "pymatting closed form", peer_time)


def _colour_row(mattes: list[Case]) -> Row:
    """Each photo laid over the next through its true alpha, so that its true colours are known."""
    errors = []
    for (front, _, alpha), (other, _, _) in zip(mattes, mattes[1:] + mattes[:1], strict=True):
        opacity, back = alpha[..., None] / 255, cv2.resize(other, alpha.shape[::-1])
        mixed = np.rint(opacity * front + (1 - opacity) * back).astype(np.uint8)
        ours = matted_cutout(mixed, alpha, Finish())[..., :3] / 255
        peer = pymatting.estimate_foreground_ml(mixed / 255, alpha / 255)
        soft = opacity * (opacity < 1)
        errors.append([(np.abs(found - front / 255) * soft).sum() / 1000 for found in (ours, peer)])
    measure = "Colour of soft pixels in synthetic composites: alpha-weighted error / 1000"
    return _error_row(measure, *np.mean(errors, axis=0))


def _error_row(measure: str, ours: float, peer: float) -> Row:
    return Row(measure, f"{ours:.2f}", f"pymatting {peer:.2f}", f"{ours / peer:.2f} of the error")
