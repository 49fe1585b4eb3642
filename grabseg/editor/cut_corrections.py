"""How one more box or stroke changes a cut."""

from dataclasses import replace

import numpy as np

from grabseg.box import Box
from grabseg.editor.hints import Stroke
from grabseg.editor.job import Labelling
from grabseg.editor.locality import around_mark
from grabseg.errors import GrabsegError
from grabseg.segment.labelling import segment
from grabseg.segment.options import CutOptions
from grabseg.segment.tidy import BACKGROUND_STROKE, OBJECT_STROKE, depth

_CORE = 0.7
"""A region's core is all that lies at least this share as deep in it as its deepest pixel."""


def are_regions(labelling: Labelling) -> bool:
    """Whether the labels are scribbled regions, and not objects on a background."""
    hints, labels = labelling
    return not hints.boxes and bool(labels.min() > 0 and labels.max() > 1)


def corrected(
    pixels: np.ndarray, before: Labelling, mark: Box | Stroke, options: CutOptions
) -> Labelling:
    """The labelling after one more mark. `pixels` is the photo at the size of the labels."""
    if isinstance(mark, Box):
        return _with_box(pixels, before, mark, options)
    if are_regions(before):
        return _with_region_stroke(pixels, before, mark, options)
    if mark.label > BACKGROUND_STROKE:
        labels = np.where(before.labels > 0, OBJECT_STROKE, BACKGROUND_STROKE).astype(np.uint8)
        regions = Labelling(replace(before.hints, boxes=()), labels)
        return _with_region_stroke(pixels, regions, mark, options)
    return _with_object_stroke(pixels, before, mark, options)


def _with_box(pixels: np.ndarray, before: Labelling, box: Box, options: CutOptions) -> Labelling:
    if are_regions(before):
        raise GrabsegError("boxes do not combine with three or more regions")
    hints, shape = before.hints.adding(box), before.labels.shape
    boxes, scribbles = hints.boxes_at(shape), hints.scribbles(shape)
    if not before.hints.boxes:
        return Labelling(hints, segment(pixels, boxes, scribbles, options).labels)
    rivals = _boxes_near(boxes[-1], boxes)
    labels = _solved_among(rivals, pixels, boxes, scribbles, before.labels, options)
    return Labelling(hints, np.where(labels == len(boxes), labels, before.labels))


def _with_object_stroke(
    pixels: np.ndarray, before: Labelling, stroke: Stroke, options: CutOptions
) -> Labelling:
    hints, shape = before.hints.adding(stroke), before.labels.shape
    boxes, scribbles = hints.boxes_at(shape), hints.scribbles(shape)
    if not boxes and not (scribbles == OBJECT_STROKE).any():
        return Labelling(hints, np.zeros_like(before.labels))
    if not boxes and not before.labels.any():
        return Labelling(hints, segment(pixels, [], scribbles, options).labels)
    marked, once = stroke.covered(shape, hints.shape), replace(options, iterations=1)
    if not boxes:
        labels = segment(pixels, [], scribbles, once, init=before.labels).labels
    else:
        rivals = _boxes_near(Box.around(marked) or boxes[0], boxes)
        owners = before.labels * ~marked
        labels = _solved_among(rivals, pixels, boxes, scribbles, owners, once, start=before.labels)
    return Labelling(hints, around_mark(before.labels, labels, marked))


def _boxes_near(place: Box, boxes: list[Box]) -> list[int]:
    """The numbers of the boxes that touch a place, or else of the nearest."""
    corners, sizes = np.hsplit(np.array(boxes), 2)
    gaps = np.maximum(corners - place[:2] - place[2:], place[:2] - corners - sizes).clip(0)
    distances = np.hypot(*gaps.T)
    return (np.flatnonzero(distances == distances.min()) + 1).tolist()


def _solved_among(
    numbers: list[int],
    pixels: np.ndarray,
    boxes: list[Box],
    scribbles: np.ndarray,
    owners: np.ndarray,
    options: CutOptions,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Cut only the objects with these numbers again, and leave the others as they are."""
    chosen = [boxes[number - 1] for number in numbers]
    if len(numbers) == len(boxes):
        return segment(pixels, chosen, scribbles, options, init=start).labels
    number_of, rank_of = np.array([0, *numbers], np.uint8), np.zeros(len(boxes) + 1, np.uint8)
    rank_of[number_of] = range(len(number_of))
    others = (owners > 0) & (rank_of[owners] == 0)
    scribbles = np.where(others & (scribbles > 0), BACKGROUND_STROKE, scribbles)
    init = None if start is None else rank_of[start]
    labels = number_of[segment(pixels, chosen, scribbles, options, init=init).labels]
    return np.where(others, owners, labels)


def _with_region_stroke(
    pixels: np.ndarray, before: Labelling, stroke: Stroke, options: CutOptions
) -> Labelling:
    hints, shape = before.hints.adding(stroke), before.labels.shape
    seeds, marked = hints.scribbles(shape), stroke.covered(shape, hints.shape)
    # A region that came from a box has no strokes, so its core stands in for them.
    unseeded = np.setdiff1d(_numbers(before.labels), _numbers(before.hints.scribbles(shape)))
    for number in unseeded:
        depths = depth((before.labels == number) & (seeds == 0))
        seeds[depths > _CORE * depths.max()] = number
    numbers = _numbers(seeds)
    if len(numbers) < 2:
        return Labelling(hints, np.full(shape, max(numbers, default=0), np.uint8))
    labels = segment(pixels, [], seeds, options).labels
    if numbers[-1] <= BACKGROUND_STROKE:
        labels[labels == 0] = BACKGROUND_STROKE
    return Labelling(hints, around_mark(before.labels, labels, marked))


def _numbers(labels: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(labels.ravel())[1:]) + 1
