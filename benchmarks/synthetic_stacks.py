"""Stacks made from one real photo, so that the right answer is known."""

from collections.abc import Iterator

import cv2
import numpy as np


def tiled(photo: np.ndarray, height: int, width: int) -> np.ndarray:
    """A large picture with real detail at full size: the photo, mirrored again and again."""
    margins = (0, max(height - photo.shape[0], 0), 0, max(width - photo.shape[1], 0))
    return cv2.copyMakeBorder(photo, *margins, cv2.BORDER_REFLECT)[:height, :width]


def noisy(picture: np.ndarray, sigma: float, seed: int) -> np.ndarray:
    cv2.setRNGSeed(seed + 1)
    noise = cv2.randn(np.empty(picture.size, np.float32), 0, sigma).reshape(picture.shape)
    return cv2.add(picture, noise, dtype=cv2.CV_8U)


def focus_stack(
    photo: np.ndarray, count: int, noise: float, blur: float = 6
) -> Iterator[np.ndarray]:
    """Frames focused at even steps through a sloping scene, with a near disc in front of it."""
    height, width = photo.shape[:2]
    y, x = np.ogrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    depth = np.where(np.hypot(x - 0.65, y - 0.6) < 0.18, 0.05, 0.7 * x + 0.3 * y).astype(np.float32)
    steps = 24
    ladder = [photo] + [
        cv2.GaussianBlur(photo, (0, 0), blur * k / steps) for k in range(1, steps + 1)
    ]
    for number, focus in enumerate(np.linspace(0, 1, count)):
        rung, frame = np.rint(np.abs(depth - focus) * steps).astype(np.uint8), photo.copy()
        for k, blurred in enumerate(ladder):
            cv2.copyTo(blurred, (rung == k).view(np.uint8), frame)
        yield noisy(frame, noise, number)


def hand_held(shape: tuple[int, ...], rng: np.random.Generator, shake: float = 0.02) -> np.ndarray:
    """A homography that moves each corner by up to `shake` of the picture's width."""
    moved = corners(shape) + rng.uniform(-shake, shake, (4, 2)) * shape[1]
    return cv2.getPerspectiveTransform(corners(shape), moved.astype(np.float32))


def corners(shape: tuple[int, ...]) -> np.ndarray:
    return np.float32([[0, 0], [1, 0], [0, 1], [1, 1]]) * np.float32(shape[1::-1])


def seen_through(photo: np.ndarray, motion: np.ndarray) -> np.ndarray:
    size = photo.shape[1::-1]
    return cv2.warpPerspective(photo, motion, size, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)


def busy_square(photo: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Hand-held frames, each with a few coloured figures in other places."""
    rng = np.random.default_rng(0)
    height, width = photo.shape[:2]
    for number in range(count):
        frame = seen_through(photo, hand_held(photo.shape, rng, 0.005))
        for x, y in rng.integers((width, height), size=(6, 2)).tolist():
            colour = rng.integers(256, size=3).tolist()
            cv2.ellipse(frame, (x, y), (width // 50, height // 10), 0, 0, 360, colour, -1)
        yield noisy(frame, 2, number)
