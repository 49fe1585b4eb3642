"""How sharp each frame is at each pixel."""

import cv2
import numpy as np

from grabseg.composite.consensus import COLOUR_SPREAD
from grabseg.composite.layers import Layer, half_box, halve
from grabseg.composite.stack import Stack

_WINDOW = 1.5
"""In pixels. A wider window drags a halo of blurred background along with each sharp edge."""

_NOISE_MARGIN = 2.0
"""The flattest quarter of a frame shows only noise, which seldom reaches twice its usual level."""

_CELLS, _MOST_LOOKED_AT = (16, 16), 24


def sharpness(stack: Stack) -> list[np.ndarray]:
    """Local contrast, measured at full size. Below the noise all frames tie, and seams decide."""

    def contrast(index: int) -> np.ndarray:
        layer = stack.compared(index)
        energy, box = _detail(layer), layer.box
        for _ in range(stack.halvings):
            energy, box = halve(energy, box), half_box(box)
        return cv2.sqrt(cv2.GaussianBlur(energy, (0, 0), max(_WINDOW / 2**stack.halvings, 0.7)))

    contrasts = [each for _, each in stack.each("measuring sharpness", contrast)]
    noise = float(np.median([np.quantile(each[::8, ::8], 0.25) for each in contrasts]))
    return [each.clip(min=_NOISE_MARGIN * noise, out=each) for each in contrasts]


def is_focus_stack(stack: Stack) -> bool:
    """Whether the frames show the same picture, but each is sharp in other places."""
    if stack.layered or min(stack.reduced[0].colour.shape[:2]) < 4 * _CELLS[0]:
        return False
    layers = stack.reduced[:: len(stack) // _MOST_LOOKED_AT + 1]
    rough = np.array([_cell_means(layer.grey()) for layer in layers])
    detail = np.array([_cell_means(_detail(layer)) for layer in layers])
    best = detail.max(axis=0)
    detailed = best >= np.median(best)
    refocused = (best > 4 * detail.min(axis=0) + 4) & (np.ptp(rough, axis=0) < COLOUR_SPREAD)
    # One shaken frame also changes the detail everywhere, but then another is good throughout.
    widest_share = (detail > best / 2)[:, detailed].mean(axis=1).max()
    return bool(refocused[detailed].mean() > 1 / 3 and widest_share < 0.8)


def _detail(layer: Layer) -> np.ndarray:
    """The squared Laplacian, in a wide form that noise and resampling change little."""
    laplacian = cv2.Laplacian(layer.grey(), cv2.CV_16S, ksize=3)
    if layer.cover is not None:  # The edge of the data is no detail of the scene.
        laplacian[cv2.erode(layer.cover, np.ones((7, 7), np.uint8)) == 0] = 0
    return cv2.multiply(laplacian, laplacian, scale=1 / 16, dtype=cv2.CV_32F)


def _cell_means(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, _CELLS, interpolation=cv2.INTER_AREA)
