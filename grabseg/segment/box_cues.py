"""What a box says about each pixel inside it. Every cue is a term of the object's log odds."""

import cv2
import numpy as np

from grabseg.segment import palette
from grabseg.segment.sketch import Cues, Sketch
from grabseg.segment.subject import BACKGROUND, OBJECT


def _box_coordinates(sketch: Sketch) -> tuple[np.ndarray, np.ndarray]:
    """A column and a row of coordinates that run from -1 to 1 across the box."""
    y, x = (
        ((np.arange(size) + 0.5 - span.start) / (span.stop - span.start) * 2 - 1).astype(np.float32)
        for size, span in zip(
            sketch.shape, sketch.subject.in_box(sketch.window, sketch.shape), strict=True
        )
    )
    return y[:, None], x[None, :]


def _log_relative(sketch: Sketch, distance: np.ndarray) -> np.ndarray:
    return np.log(distance / (distance[sketch.inside].mean() + 1e-3) + 0.1)


def first_cues(sketch: Sketch) -> Cues:
    y, x = _box_coordinates(sketch)
    inside, rim, outside = sketch.inside, sketch.rim, sketch.known == BACKGROUND
    radius = x * x + y * y
    likely = np.exp(-2 * radius) * ~outside + 5 * (sketch.marked == OBJECT)
    unlikely = outside + 5 * rim + 0.025 * inside * radius**2
    colour = palette.log_ratio(sketch.memberships, likely, unlikely)
    cues = {"colour": colour, "radius": radius, "rim": rim, "bias": np.ones((1, 1), np.float32)}
    for name, lengths in (
        ("walled in", sketch.colour_lengths),
        ("walled in by texture", sketch.mix_steps),
    ):
        start = sketch.distance(lengths, outside | rim)
        handicap = np.where(outside, 0, 1e6)
        handicap[rim] = np.maximum(colour[rim] + 1, 0) * start[inside].mean()
        cues[name] = _log_relative(sketch, sketch.distance(lengths, handicap))
    centre = (radius < max(0.1, 1.01 * radius.min())) | (sketch.marked == OBJECT)
    cues["far from centre"] = _log_relative(sketch, sketch.distance(sketch.colour_lengths, centre))
    return cues


def later_cues(sketch: Sketch, first: Cues, mask: np.ndarray) -> Cues:
    y, x = _box_coordinates(sketch)
    score = (
        first["colour"]
        + first["walled in"]
        + first["walled in by texture"]
        - first["far from centre"] / 2
    )
    score = np.where(sketch.inside, cv2.GaussianBlur(score, (0, 0), 1.5), -6)
    peak = sum(
        np.exp(score - score.max(a, keepdims=True)) * ~mask.any(a, keepdims=True) * (1 - abs(t))
        for a, t in ((0, x), (1, y))
    )
    local = palette.local_likelihood(sketch.memberships, mask, 10) - palette.local_likelihood(
        sketch.memberships, ~mask, 10
    )
    return first | {"local colour": local, "unreached peak": 3 * peak}
