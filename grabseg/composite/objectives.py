"""What it costs to take a pixel from each frame: one map for each reduced frame.

Costs are in the units of the colour seam cost, levels of 255, for one reduced pixel.
"""

from collections.abc import Callable

import cv2
import numpy as np

from grabseg.composite.consensus import agreement, objects_under
from grabseg.composite.extremes import brightness
from grabseg.composite.focus import sharpness
from grabseg.composite.level import Reduced
from grabseg.composite.stack import Stack

_AGREEMENT_WEIGHT, _SHARPNESS_WEIGHT = 12.0, 4.0
_PATCH_WEIGHT = 1000.0
"""Makes the far side of the picture too dear for a patch, and the nearest tenth almost free."""

_OBJECTIVES: dict[str, tuple[float, Callable[[Stack], list[np.ndarray]]]] = {
    "common": (-_AGREEMENT_WEIGHT, agreement),
    "different": (2 * _AGREEMENT_WEIGHT, agreement),  # Poses that overlap need dear seams.
    "sharpest": (-_SHARPNESS_WEIGHT, sharpness),
    "brightest": (-1.0, brightness),
    "darkest": (1.0, brightness),
}


def with_costs(stack: Stack, keep: str, strokes: np.ndarray) -> Reduced:
    """The reduced stack with an objective's costs; the strokes are reduced likewise."""
    plain = Reduced(stack.shape_at(stack.halvings), stack.halvings, stack.reduced, [])
    stroked = np.unique(strokes[strokes > 0]).tolist()
    if keep == "any":
        return plain._replace(costs=_patch(stack, strokes)) if len(stroked) == 1 else plain
    if keep not in stack.memo:
        stack.memo.clear()
        weight, measure = _OBJECTIVES[keep]
        stack.memo[keep] = [np.multiply(values, weight, out=values) for values in measure(stack)]
    reduced = plain._replace(costs=stack.memo[keep])
    if stroked and keep in ("common", "different"):
        return _overruled(reduced, strokes, stroked)
    return reduced


def _patch(stack: Stack, strokes: np.ndarray) -> list[np.ndarray]:
    """Keep the reference frame everywhere but near the strokes, which all name one frame."""
    away = cv2.distanceTransform((strokes == 0).view(np.uint8), cv2.DIST_L2, 3)
    away *= _PATCH_WEIGHT / strokes.size
    costs = {int(strokes.max()) - 1: away, stack.reference: np.zeros_like(away)}
    other = away + _AGREEMENT_WEIGHT
    return [costs.get(k, other)[layer.box.slices].copy() for k, layer in enumerate(stack.reduced)]


def _overruled(reduced: Reduced, strokes: np.ndarray, stroked: list[int]) -> Reduced:
    """Let a stroke claim the whole of what it touches, or it would punch a hole in a person."""
    favourites, least = reduced.favourites()
    expected = np.zeros((*reduced.shape, 3), np.uint8)
    for label, layer in enumerate(reduced.layers, 1):
        window = layer.box.slices
        cv2.copyTo(layer.colour, (favourites[window] == label).view(np.uint8), expected[window])
    costs = list(reduced.costs)
    for label in stroked:
        layer = reduced.layers[label - 1]
        window = layer.box.slices
        claimed = objects_under(strokes[window] == label, layer, expected[window])
        claimed &= np.isfinite(least[window])
        costs[label - 1] = np.where(claimed, least[window] - _AGREEMENT_WEIGHT, costs[label - 1])
    return reduced._replace(costs=costs)
