"""Which colours the frames agree on, and the things that only some of them show."""

from collections.abc import Sequence

import cv2
import numpy as np

from grabseg.composite.frames import in_parallel
from grabseg.composite.layers import WHOLE, Layer, overlap
from grabseg.composite.stack import Stack

COLOUR_SPREAD = 15.0
"""In levels of 255: colours this close count as the same thing seen twice."""

_VOTING_SIDE = 200
"""Votes count as on a picture of this side. At twice, look-alike leaves outvote a wall behind them;
at a quarter, people stay because removing them needs seams."""

_MAJORITY_WEIGHT = 0.75
"""Twice this cuts the head or the arm off somebody who lingers but fidgets."""

_MOST_VOTERS = 32
"""In a deeper stack each frame is compared with every second or third, to keep the time linear."""

# The Gaussian of a colour distance, by tables. In 8 bits, 255 stands for three spreads squared.
_SQUARES = np.rint((np.arange(256) / (3 * COLOUR_SPREAD)).clip(max=1) ** 2 * 255).astype(np.uint8)
_GAUSSIAN = (np.exp(-4.5 * np.arange(256) / 255) - np.exp(-4.5)).astype(np.float32)


def agreement(stack: Stack) -> list[np.ndarray]:
    """How well the other frames support each frame's colour at each pixel.

    Votes add up over areas and seams along lines, so the votes' weight falls with the picture's
    side: a scene then gets the same answer at any resolution. A majority of the whole stack earns
    a bonus that falls more slowly, so that a large photo loses its distant birds too.
    """
    layers, area = stack.reduced, float(np.prod(stack.shape_at(stack.halvings)))
    stride = int(np.ceil(sum(layer.box.area for layer in layers) / area / _MOST_VOTERS))
    weight = min(_VOTING_SIDE / area**0.5, 1)
    supports = _votes(layers, stride)
    for votes in supports:
        majority = (4 * stride / len(layers) * votes - 2).clip(0, 1)  # From half to three quarters
        votes[:] = weight * np.log(votes) + _MAJORITY_WEIGHT * weight**0.5 * majority
    return supports


def _votes(layers: Sequence[Layer], stride: int) -> list[np.ndarray]:
    """A kernel density: how many frames show about this frame's colour, itself included."""
    votes = [np.ones(layer.colour.shape[:2], np.float32) for layer in layers]
    pairs = [
        (a, b, shared)
        for a in range(len(layers))
        for b in range(a + stride, len(layers), stride)
        if (shared := overlap(layers[a].box, layers[b].box))
    ]
    likenesses = in_parallel(lambda p: _likeness(*(layers[k].cropped(p[2]) for k in p[:2])), pairs)
    for (a, b, shared), likeness in zip(pairs, likenesses, strict=True):
        for k in a, b:
            votes[k][shared.relative_to(layers[k].box).slices] += likeness
    return votes


def objects_under(stroke: np.ndarray, layer: Layer, expected: np.ndarray) -> np.ndarray:
    """The connected areas, touched by a stroke, in which a frame is not as expected."""
    difference = cv2.absdiff(cv2.blur(layer.colour, (3, 3)), cv2.blur(expected, (3, 3)))
    differs = cv2.transform(cv2.LUT(difference, _SQUARES), np.ones((1, 3))) > 255 / 4
    differs &= layer.cover_map() == WHOLE
    # Opening drops the lines along edges that are slightly out of place; closing then joins the
    # parts of a person across a belt or collar that happens to match the background.
    solid = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    gap = 2 * round(max(stroke.shape) / 150) + 1
    joined = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
    _, areas = cv2.connectedComponents(joined)
    touched = np.isin(areas, areas[stroke]) & (areas > 0)
    return cv2.dilate(touched.view(np.uint8), np.ones((5, 5), np.uint8)) > 0


def _likeness(first: Layer, second: Layer) -> np.ndarray:
    squares = cv2.LUT(cv2.absdiff(first.colour, second.colour), _SQUARES)
    distance = cv2.transform(squares, np.ones((1, 3)))
    for cover in first.cover, second.cover:
        if cover is not None:
            distance[cover != WHOLE] = 255
    return cv2.LUT(distance, _GAUSSIAN)
