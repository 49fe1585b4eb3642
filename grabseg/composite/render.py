"""From labels to the composite."""

import logging

import cv2
import numpy as np

from grabseg.composite.layers import Layer, cells_holding
from grabseg.composite.stack import Stack
from grabseg.pixels import white

log = logging.getLogger(__name__)


def render(stack: Stack, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The composite, and its labels: those given, unless some name a frame that has no data."""
    blender = None
    if stack.blend:
        from grabseg.composite.blend import Blender  # SciPy's solver is slow to import.

        blender = Blender(labels, stack.tones, stack.channels)
    colour, pasted = (
        np.zeros((*stack.shape, stack.channels), stack.dtype),
        np.zeros_like(labels, bool),
    )
    used = np.flatnonzero(cells_holding(labels, max(stack.shape), len(stack) + 1)[1:]).tolist()
    for index, layer in stack.each("rendering", stack.aligned, used):
        window = layer.box.slices
        taken = _with_data(labels[window] == index + 1, layer)
        cv2.copyTo(layer.colour, taken.view(np.uint8), colour[window])
        pasted[window] |= taken
        if blender:
            blender.observe(index + 1, layer)
    if np.count_nonzero(pasted) < np.count_nonzero(labels):
        return render(stack, _mended(stack, labels, (labels > 0) & ~pasted))
    if blender:
        blender.correct(
            colour, np.sqrt(stack.reduced[stack.reference].box.area) * 2**stack.halvings
        )
    if stack.layered or not pasted.all():
        return cv2.merge([colour, pasted * stack.dtype.type(white(stack.dtype))]), labels
    return colour if stack.channels > 1 else colour[..., 0], labels


def _with_data(mask: np.ndarray, layer: Layer) -> np.ndarray:
    return mask if layer.cover is None else mask & (layer.cover > 0)


def _mended(stack: Stack, labels: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Give the missing pixels to the first frame that has them."""
    log.info("%d pixels are not in the frame named for them; taking another", missing.sum())
    labels = labels * ~missing
    for index, layer in stack.each("filling in", stack.aligned):
        taken = _with_data(missing[layer.box.slices].copy(), layer)
        labels[layer.box.slices][taken] = index + 1
        missing[layer.box.slices] &= ~taken
    return labels
