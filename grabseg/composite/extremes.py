"""The brightest or darkest frame at each pixel."""

import numpy as np

from grabseg.box import Box
from grabseg.composite.stack import Stack

_DECISIVE_LEVELS = 3.0
"""A pixel this much brighter than the one chosen is taken whatever its seams cost."""


def brightness(stack: Stack) -> list[np.ndarray]:
    return [layer.grey().astype(np.float32) for layer in stack.reduced]


def with_specks(stack: Stack, labels: np.ndarray, keep: str, smoothness: float) -> np.ndarray:
    """Give back the specks, such as stars, that reducing the frames has averaged away."""

    def score(index: int) -> tuple[Box, np.ndarray]:
        layer = stack.compared(index)
        grey = layer.grey() if keep == "brightest" else ~layer.grey()
        return layer.box, grey if layer.cover is None else grey & layer.cover

    chosen, best = np.zeros((2, *labels.shape), np.uint8)
    winners = labels.copy()
    for index, (box, grey) in stack.each("finding specks", score):
        np.copyto(chosen[box.slices], grey, where=labels[box.slices] == index + 1)
        np.copyto(winners[box.slices], index + 1, where=grey > best[box.slices])
        np.maximum(best[box.slices], grey, out=best[box.slices])
    return np.where(best - chosen > _DECISIVE_LEVELS * smoothness, winners, labels)
