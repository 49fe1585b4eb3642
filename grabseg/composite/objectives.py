"""What it costs to take a pixel from each frame: one map for each reduced frame.

Costs are in the units of the colour seam cost, levels of 255, for one reduced pixel.
"""

import itertools
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.composite.layers import WHOLE, Layer, half_box, halve, overlap
from grabseg.composite.stack import Stack

_COLOUR_SPREAD = 15.0
"""In levels of 255: colours this close count as the same thing seen twice."""

_MOST_VOTERS = 24
_COMMON_WEIGHT, _SHARPNESS_WEIGHT, _BRIGHTNESS_WEIGHT = 12.0, 4.0, 1.0

_SHARPNESS_WINDOW = 1.5
"""In pixels. A wider window drags a halo of blurred background along with each sharp edge."""

_NOISE_MARGIN = 2.0
"""The flattest quarter of a frame shows only noise, which seldom reaches twice its usual level."""

_DECISIVE_LEVELS = 3.0
"""A pixel this much brighter than the one chosen is taken whatever its seams cost."""


def frame_costs(stack: Stack, keep: str, strokes: np.ndarray) -> list[np.ndarray]:
    """An objective's costs, or none if only seams count; the strokes are reduced like the frames."""
    if keep == "any":
        return _patch(stack, strokes) if len(np.unique(strokes[strokes > 0])) == 1 else []
    if keep not in stack.memo:
        stack.memo.clear()
        stack.memo[keep] = _OBJECTIVES[keep](stack)
    return stack.memo[keep]


def keep_extremes(stack: Stack, labels: np.ndarray, keep: str, smoothness: float) -> np.ndarray:
    """Give back the specks, such as stars, that reducing the frames has averaged away."""

    def score(index: int) -> tuple[Box, np.ndarray]:
        layer = stack.compared(index)
        grey = _grey(layer) if keep == "brightest" else ~_grey(layer)
        return layer.box, grey if layer.cover is None else grey & layer.cover

    chosen, best = np.zeros((2, *labels.shape), np.uint8)
    winners = labels.copy()
    for index, (box, grey) in stack.each("finding specks", score):
        np.copyto(chosen[box.slices], grey, where=labels[box.slices] == index + 1)
        np.copyto(winners[box.slices], index + 1, where=grey > best[box.slices])
        np.maximum(best[box.slices], grey, out=best[box.slices])
    return np.where(best - chosen > _DECISIVE_LEVELS * smoothness, winners, labels)


def is_focus_stack(stack: Stack) -> bool:
    """Whether the frames show the same picture, but each is sharp in other places."""
    if stack.layered or min(stack.reduced[0].colour.shape[:2]) < 64:
        return False
    layers = stack.reduced[:: len(stack) // _MOST_VOTERS + 1]
    greys = [_grey(layer) for layer in layers]
    rough = np.array([cv2.resize(g, (16, 16), interpolation=cv2.INTER_AREA) for g in greys])
    detail = np.array(
        [cv2.resize(_detail(g), (16, 16), interpolation=cv2.INTER_AREA) for g in greys]
    )
    detailed = detail.max(axis=0) >= np.median(detail.max(axis=0))
    refocused = detailed & (detail.max(axis=0) > 4 * detail.min(axis=0) + 4)
    refocused &= np.ptp(rough, axis=0) < _COLOUR_SPREAD
    # One shaken frame also changes the detail everywhere, but then another is as good throughout.
    best_share = (detail[:, detailed] > detail.max(axis=0)[detailed] / 2).mean(axis=1).max()
    return bool(refocused.sum() > detailed.sum() / 3 and best_share < 0.8)


def _patch(stack: Stack, strokes: np.ndarray) -> list[np.ndarray]:
    """Keep the reference frame everywhere but near the strokes, which all name one frame."""
    away = cv2.distanceTransform((strokes == 0).view(np.uint8), cv2.DIST_L2, 3)
    away *= 1000 / strokes.size
    costs = {int(strokes.max()) - 1: away, stack.reference: np.zeros_like(away)}
    other = away + _COMMON_WEIGHT
    return [costs.get(k, other)[layer.box.slices].copy() for k, layer in enumerate(stack.reduced)]


def _agreement(layers: Sequence[Layer]) -> list[np.ndarray]:
    """For each pixel of each frame, how many other frames show about the same colour there."""
    votes = [np.zeros(layer.colour.shape[:2], np.float32) for layer in layers]
    # Squared distances are held in 8 bits, where 255 stands for three spreads.
    squares = (
        np.rint((np.arange(256) / (3 * _COLOUR_SPREAD)) ** 2 * 255).clip(max=255).astype(np.uint8)
    )
    gaussian = np.exp(-4.5 * np.arange(256) / 255, dtype=np.float32) - np.float32(np.exp(-4.5))
    pairs = [p for p in itertools.combinations(range(len(layers)), 2)]
    for a, b in pairs:
        shared = overlap(layers[a].box, layers[b].box)
        if shared is None:
            continue
        in_a, in_b = (shared.relative_to(layers[n].box).slices for n in (a, b))
        difference = cv2.absdiff(layers[a].colour[in_a], layers[b].colour[in_b])
        distance = cv2.transform(cv2.LUT(difference, squares), np.ones((1, 3)))
        for cover, window in (layers[a].cover, in_a), (layers[b].cover, in_b):
            if cover is not None:
                distance[cover[window] != WHOLE] = 255
        vote = cv2.LUT(distance, gaussian)
        votes[a][in_a] += vote
        votes[b][in_b] += vote
    return votes


def _common(stack: Stack) -> list[np.ndarray]:
    return [-_COMMON_WEIGHT * np.log1p(votes) for votes in _agreement(stack.reduced)]


def _different(stack: Stack) -> list[np.ndarray]:
    return [-cost for cost in _common(stack)]


def _sharpest(stack: Stack) -> list[np.ndarray]:
    """Local contrast at full size. Below the noise all frames tie, and the seams decide."""

    def contrast(index: int) -> np.ndarray:
        layer = stack.compared(index)
        energy, box = _detail(_grey(layer)), layer.box
        if layer.cover is not None:  # The edge of the data is no detail of the scene.
            energy[cv2.erode(layer.cover, np.ones((7, 7), np.uint8)) == 0] = 0
        for _ in range(stack.halvings):
            energy, box = halve(energy, box), half_box(box)
        window = max(_SHARPNESS_WINDOW / 2**stack.halvings, 0.7)
        return cv2.sqrt(cv2.GaussianBlur(energy, (0, 0), window))

    contrasts = [each for _, each in stack.each("measuring sharpness", contrast)]
    noise = _NOISE_MARGIN * float(
        np.median([np.quantile(each[::8, ::8], 0.25) for each in contrasts])
    )
    for each in contrasts:
        np.multiply(each.clip(min=noise, out=each), -_SHARPNESS_WEIGHT, out=each)
    return contrasts


def _darkest(stack: Stack) -> list[np.ndarray]:
    return [_grey(layer) * np.float32(_BRIGHTNESS_WEIGHT) for layer in stack.reduced]


def _brightest(stack: Stack) -> list[np.ndarray]:
    return [-cost for cost in _darkest(stack)]


def _grey(layer: Layer) -> np.ndarray:
    return cv2.cvtColor(layer.colour, cv2.COLOR_RGB2GRAY)


def _detail(grey: np.ndarray) -> np.ndarray:
    """The squared Laplacian, of a picture smoothed enough that noise and resampling matter little."""
    laplacian = cv2.Laplacian(grey, cv2.CV_16S, ksize=3)
    return cv2.multiply(laplacian, laplacian, scale=1 / 16, dtype=cv2.CV_32F)


_OBJECTIVES: dict[str, Callable[[Stack], list[np.ndarray]]] = {
    "common": _common,
    "different": _different,
    "sharpest": _sharpest,
    "brightest": _brightest,
    "darkest": _darkest,
}
