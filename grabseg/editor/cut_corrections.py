"""How one more box or stroke changes a cut."""

from dataclasses import replace

import numpy as np

from grabseg.box import Box
from grabseg.editor.hints import Hints, Stroke, rescaled
from grabseg.editor.job import Labelling
from grabseg.editor.locality import spread
from grabseg.errors import GrabsegError
from grabseg.segment.labelling import segment
from grabseg.segment.options import CutOptions
from grabseg.segment.subject import BACKGROUND_STROKE, OBJECT_STROKE
from grabseg.segment.tidy import depth

_REACH_OF_LENGTH, _REACH_OF_RADIUS = 0.75, 5
"""A long stroke or a wide brush means a large change, and a dab with a fine one a small one."""

_RIM = 1.2
"""How much further than the reach a window extends, so that it shows the colours beyond."""

_CORE = 0.7
"""A label's core is all that lies at least this share as deep in it as its deepest pixel."""

_MOST_COMPONENTS = 5
"""A window holds fewer colours than a photo, and the mixtures take the most time."""

_OWN, _OTHER = 1, 3
"""Numbers for the two sides of a correction. They make regions, which are treated alike."""


def are_regions(labelling: Labelling) -> bool:
    """Whether the labels are scribbled regions, and not objects on a background."""
    hints, labels = labelling
    return not hints.boxes and bool(labels.min() > 0 and labels.max() > 1)


def reach(stroke: Stroke) -> float:
    """How far from a stroke labels can change, in pixels at full size."""
    length = float(np.hypot(*np.ptp(stroke.points, axis=0)))
    return _REACH_OF_LENGTH * length + _REACH_OF_RADIUS * stroke.radius


def corrected(
    pixels: np.ndarray, before: Labelling, mark: Box | Stroke, options: CutOptions
) -> Labelling:
    """The labelling after one more mark. `pixels` is the photo at the size of the labels."""
    if isinstance(mark, Box):
        return _with_box(pixels, before, mark, options)
    hints, labels = before.hints.adding(mark), before.labels
    if _only_sketched(before, mark):
        scribbles = hints.scribbles(labels.shape)
        if len(used := np.unique(scribbles[scribbles > 0])) < 2 and OBJECT_STROKE not in used:
            return Labelling(hints, np.zeros_like(labels))
        return Labelling(hints, segment(pixels, [], scribbles, options).labels)
    if are_regions(before):
        return _with_stroke(pixels, Labelling(hints, labels), mark.label, options)
    if mark.label > BACKGROUND_STROKE:
        regions = np.where(labels > 0, OBJECT_STROKE, BACKGROUND_STROKE).astype(np.uint8)
        return _with_stroke(
            pixels, Labelling(replace(hints, boxes=()), regions), mark.label, options
        )
    if mark.label == BACKGROUND_STROKE:
        return _with_stroke(pixels, Labelling(hints, labels), 0, options)
    return _with_object_stroke(pixels, Labelling(hints, labels), options)


def _only_sketched(before: Labelling, stroke: Stroke) -> bool:
    """Whether there is nothing to preserve yet: no box, and a single stroke for each label."""
    hints, labels = before
    if hints.boxes or not labels.any():
        return not hints.boxes
    drawn = [earlier.label for earlier in hints.strokes]
    first_of_each = not hints.underlay and len({*drawn, stroke.label}) > len(drawn)
    return first_of_each and bool(np.isin(labels, [0, *drawn]).all())


def _with_box(pixels: np.ndarray, before: Labelling, box: Box, options: CutOptions) -> Labelling:
    hints, labels = before.hints.adding(box), before.labels
    scaled, scribbles = hints.boxes_at(labels.shape)[-1], hints.scribbles(labels.shape)
    if are_regions(before) or scribbles.max() > BACKGROUND_STROKE:
        raise GrabsegError("boxes do not combine with three or more regions; undo, or start over")
    if not before.hints.boxes:
        return Labelling(hints, segment(pixels, [scaled], scribbles, options).labels)
    scribbles[scribbles > 0] = BACKGROUND_STROKE  # The object strokes so far are other objects'.
    own = segment(pixels, [scaled], scribbles, options).labels > 0
    # As in the command, the smaller of two objects is in front.
    smaller = np.bincount(labels[labels > 0], minlength=1) < np.count_nonzero(own)
    smaller[0] = False
    own[own] = ~smaller[labels[own]]
    return Labelling(hints, np.where(own, len(hints.boxes), labels))


def _with_object_stroke(pixels: np.ndarray, before: Labelling, options: CutOptions) -> Labelling:
    """The object stays in its box, unless the stroke leaves it: then the box grows."""
    hints, shape = before.hints, before.labels.shape
    if not hints.boxes:
        return _with_stroke(pixels, before, 1, options)
    number, inside = _owner(hints)
    bounds = hints.boxes_at(shape)[number - 1] if inside else None
    labels = _with_stroke(pixels, before, number, options, bounds).labels
    if not inside and (extent := Box.around(labels == number)):
        boxes = list(hints.boxes)
        boxes[number - 1] = boxes[number - 1].union(rescaled(extent, shape, hints.shape))
        hints = replace(hints, boxes=tuple(boxes))
    return Labelling(hints, labels)


def _owner(hints: Hints) -> tuple[int, bool]:
    """The number of the nearest and smallest box for the last stroke, and whether it holds it."""
    points = hints.strokes[-1].points
    ranking = [
        (np.abs(points - points.clip(box[:2], np.add(box[:2], box[2:]))).sum(), box.area, number)
        for number, box in enumerate(hints.boxes, 1)
    ]
    distance, _, number = min(ranking)
    return number, distance == 0


def _with_stroke(
    pixels: np.ndarray,
    before: Labelling,
    label: int,
    options: CutOptions,
    bounds: Box | None = None,
) -> Labelling:
    """Let `label` spread from the last stroke, in a cut of its surroundings alone."""
    hints, labels = before.hints, before.labels.copy()
    marked = hints.strokes[-1].covered(labels.shape, hints.shape)
    if (extent := Box.around(marked)) is None:
        return before
    radius = max(reach(hints.strokes[-1]) * max(labels.shape) / max(hints.shape), 2)
    window = extent.grown(_RIM * radius, _RIM * radius, labels.shape)
    part, marked = labels[window.slices], marked[window.slices]
    distance = depth(~marked)
    held = (distance > radius) | (hints.scribbles(labels.shape)[window.slices] > 0)
    if bounds:
        held |= ~_mask_of(bounds, labels.shape)[window.slices]
    _hold_cores(held, part, labels, distance, label)
    seeds = np.where((part == label) | marked, _OWN, _OTHER).astype(np.uint8) * held
    gained = part != label
    if (seeds == _OTHER).any():
        # The network would have to encode each window anew, which takes seconds.
        prior = "geometry" if options.prior == "sam" else options.prior
        components = min(options.components, _MOST_COMPONENTS)
        once = replace(options, prior=prior, iterations=1, components=components)
        gained &= segment(pixels[window.slices].copy(), [], seeds, once).labels == _OWN
    part[spread(gained, marked)] = label
    return Labelling(hints, labels)


def _hold_cores(
    held: np.ndarray, part: np.ndarray, labels: np.ndarray, distance: np.ndarray, gaining: int
) -> None:
    """A label that lies wholly within reach keeps the part of its core far from the stroke."""
    free = np.bincount(part[~held | (distance == 0)])
    for label in np.flatnonzero(free):
        if label != gaining and free[label] == np.count_nonzero(labels == label):
            safety = depth(np.pad(part == label, 1))[1:-1, 1:-1] * distance
            held |= safety > _CORE * safety.max()


def _mask_of(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    mask[box.slices] = True
    return mask
