"""Pixels as the models see them: resized, in Lab, and with a measure of texture."""

import cv2
import numpy as np

from grabseg.jit import vector_kernel
from grabseg.pyramid import level_shapes

CHROMA_GAIN = 2
"""Light and shade vary within an object more than hue does, so hue counts double."""

TEXTURE_GAIN = 10
"""Makes a step from smooth to busy count about as much as a clear step in lightness."""


def resized(picture: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The picture at another size; steps of about two avoid aliasing, faster than averaging."""
    if shape[0] < picture.shape[0] and shape[1] < picture.shape[1]:
        for step in level_shapes(shape, picture.shape[:2])[-2::-1]:
            picture = cv2.resize(picture, step[::-1])
    return cv2.resize(picture, shape[::-1])


def lab(rgb: np.ndarray) -> np.ndarray:
    """8-bit RGB of any shape as (N, 3) float32 CIELAB, centred on mid grey."""
    values = cv2.cvtColor(rgb.reshape(1, -1, 3) * np.float32(1 / 255), cv2.COLOR_RGB2Lab)
    scale = np.array([[1, 0, 0, -50], [0, CHROMA_GAIN, 0, 0], [0, 0, CHROMA_GAIN, 0]], np.float32)
    return cv2.transform(values, scale)[0]


def texture(rgb: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How much fine detail lies around each pixel of a smaller copy; the median ignores edges."""
    detail = np.abs(cv2.Laplacian(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.CV_32F))
    typical = cv2.medianBlur(cv2.resize(detail, shape[::-1]), 5)
    return TEXTURE_GAIN * (np.log(typical + 2) - 2)


def squared_steps(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The squared distance across each edge, between rows of (N, C) float32 values."""
    steps = np.empty(len(edges), np.float32)
    _squared_steps(values, edges, steps)
    return steps


@vector_kernel
def _squared_steps(values: np.ndarray, edges: np.ndarray, steps: np.ndarray) -> None:
    for edge in range(len(edges)):
        p, q, total = edges[edge, 0], edges[edge, 1], np.float32(0)
        for channel in range(values.shape[1]):
            total += (values[p, channel] - values[q, channel]) ** 2
        steps[edge] = total
