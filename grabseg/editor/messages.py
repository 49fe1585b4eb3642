"""Reading what the page sends. Anything else is refused before it reaches a solver."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grabseg.box import Box
from grabseg.choices import OBJECTIVES
from grabseg.editor.hints import Shape, Stroke
from grabseg.editor.job import Job, Mark, Objective
from grabseg.editor.views import View
from grabseg.errors import GrabsegError

MAX_POINTS = 4000


def largest_radius(shape: Shape) -> float:
    return max(*shape, 16) / 8


def read_mark(message: Any, job: Job) -> Mark:
    """A box, a stroke or an objective, from a decoded JSON message."""
    match message:
        case {"box": [_, _, _, _] as numbers}:
            return Box.within(_coordinates(numbers, job.shape).tolist(), job.shape)
        case {"stroke": {"label": int(label), "radius": radius, "points": [*points]}}:
            return _stroke(label, radius, points, job)
        case {"keep": str(keep)} if keep in OBJECTIVES:
            return Objective(keep)
    raise GrabsegError("the message is no box, stroke or objective")


def read_view(query: Mapping[str, str], shape: Shape) -> View | None:
    """The part of the full-size picture that is asked for; None asks for the draft."""
    if "view" not in query:
        return None
    try:
        *window, width = map(float, query["view"].split(","))
    except ValueError:
        raise GrabsegError("a view is five numbers") from None
    if not width >= 1:
        raise GrabsegError("a view is at least one pixel wide")
    return View(Box.within(window, shape), round(min(width, shape[1])))


def _stroke(label: int, radius: Any, points: list, job: Job) -> Stroke:
    if not 1 <= label <= job.label_count:
        raise GrabsegError(f"strokes have numbers from 1 to {job.label_count}")
    if type(radius) not in (int, float) or not 0 < radius <= largest_radius(job.shape):
        raise GrabsegError(f"a brush has a radius of up to {largest_radius(job.shape):g} pixels")
    if len(points) % 2 or not 1 <= len(points) // 2 <= MAX_POINTS:
        raise GrabsegError(f"a stroke has 1 to {MAX_POINTS} pairs of x and y")
    return Stroke(int(label), radius, _coordinates(points, job.shape).reshape(-1, 2))


def _coordinates(numbers: list, shape: Shape) -> np.ndarray:
    """A stroke may leave the picture, but not by so much that drawing it overflows."""
    limit = 4 * max(*shape, 16)
    if not all(type(number) in (int, float) and abs(number) <= limit for number in numbers):
        raise GrabsegError("coordinates are numbers in or near the picture")
    return np.array(numbers, float)
