"""From a photo and its hints to a label for every pixel."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import NamedTuple

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.errors import GrabsegError
from grabseg.pixels import checked, rgb8, split_alpha
from grabseg.pyramid import Solver
from grabseg.segment import certainty
from grabseg.segment.belief import Belief
from grabseg.segment.locate import main_object
from grabseg.segment.options import CutOptions
from grabseg.segment.refine import refine
from grabseg.segment.subject import BACKGROUND, BACKGROUND_STROKE, OBJECT, Subject

log = logging.getLogger(__name__)

MAX_REGIONS, MAX_BOXES = 100, 65_535

_PRIOR_MODULES = {"geometry": "geometry_prior", "none": "textbook_prior", "sam": "sam_prior"}

_UNLIKE_ANY_OBJECT = (255, 0, 255)
"""Stands in for whatever colour hides under transparent pixels."""


@dataclass(frozen=True)
class Segmentation:
    """The labels of a photo, numbered as in a label map."""

    labels: np.ndarray
    boxes: list[Box]  # as given, or the one that was chosen
    solver: str
    regions: bool = False
    confidence: list[float] = field(default_factory=list)  # the expected IoU of each box's object
    probability: np.ndarray | None = None  # of being an object, or of the first region


class _Piece(NamedTuple):
    """One object, cut without regard to the others."""

    box: Box
    mask: np.ndarray  # in the shape of the box
    confidence: float


def segment(
    image: np.ndarray,
    boxes: Sequence[Box],
    scribbles: np.ndarray | None,
    options: CutOptions,
    *,
    init: np.ndarray | None = None,
    uncertainty: bool = False,
) -> Segmentation:
    """Label a photo by its boxes and scribbles; with neither, find its main object."""
    if len(boxes) > MAX_BOXES:
        raise GrabsegError(f"a picture can have {MAX_BOXES} boxes, not {len(boxes)}")
    numbers = [] if scribbles is None else _numbers_in(scribbles)
    if boxes and max(numbers, default=0) > BACKGROUND_STROKE:
        raise GrabsegError(
            f"with a box, strokes mark object (1) or background (2), but some are {numbers[-1]}"
        )
    rgb, hidden = _visible_colours(checked(image))
    solve = Solver(options.solver, options.seed)
    if scribbles is not None and len(numbers) > 1 and numbers[-1] > BACKGROUND_STROKE:
        return _regions(rgb, scribbles, numbers, options, solve, init, uncertainty)
    subject = Subject(rgb, marks=_object_marks(scribbles, hidden))
    if not boxes and numbers in ([], [BACKGROUND_STROKE]):
        boxes = [main_object(subject)]
        init = None if init is None else (init > 0).view(np.uint8)
    return _objects(subject, list(boxes), options, solve, init, uncertainty)


def _numbers_in(scribbles: np.ndarray) -> list[int]:
    return np.flatnonzero(np.bincount(scribbles[scribbles > 0])).tolist()


def _visible_colours(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    rgb, alpha = rgb8(pixels), split_alpha(pixels)[1]
    if alpha is None or alpha.all():
        return rgb, None
    hidden = alpha == 0
    rgb[hidden] = _UNLIKE_ANY_OBJECT
    return rgb, hidden


def _object_marks(scribbles: np.ndarray | None, hidden: np.ndarray | None) -> np.ndarray | None:
    background = None if scribbles is None else scribbles == BACKGROUND_STROKE
    if hidden is None and scribbles is None:
        return None
    marks = (
        np.zeros_like(hidden, np.uint8)
        if scribbles is None
        else (scribbles > 0) * np.uint8(OBJECT + 1)
    )
    for mask in background, hidden:
        if mask is not None:
            marks[mask] = BACKGROUND + 1
    return marks


def _solved(
    subject: Subject, options: CutOptions, solve: Solver, init: np.ndarray | None
) -> tuple[Belief, np.ndarray]:
    """The belief of the chosen prior, and full-size labels for its window."""
    prior = import_module(f"grabseg.segment.{_PRIOR_MODULES[options.prior]}")
    belief = prior.believe(subject, options, solve, init)
    # A solver chosen for a graph of superpixels need not suit a band of pixels.
    return belief, refine(belief, Solver() if options.superpixels else solve)


def _chance_of(mask: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """The probability of being in a full-size mask, from the sketch's certainty of its labels."""
    sure = cv2.resize(sure, mask.shape[::-1])
    return np.subtract(1, sure, out=sure, where=~mask)


def _regions(
    rgb: np.ndarray,
    scribbles: np.ndarray,
    numbers: list[int],
    options: CutOptions,
    solve: Solver,
    init: np.ndarray | None,
    uncertainty: bool,
) -> Segmentation:
    if len(numbers) > MAX_REGIONS:
        raise GrabsegError(f"the scribbles mark {len(numbers)} regions; the limit is {MAX_REGIONS}")
    mark_of = np.zeros(2**16, np.uint8)
    mark_of[numbers] = np.arange(1, len(numbers) + 1)
    subject = Subject(rgb, None, mark_of[scribbles], len(numbers), regions=True)
    start = None if init is None else mark_of[init] - np.uint8(1)
    belief, labels = _solved(subject, options, solve, start)
    chance = _chance_of(labels == 0, certainty.probability(belief)) if uncertainty else None
    numbered = np.array(numbers, np.min_scalar_type(numbers[-1]))[labels]
    return Segmentation(numbered, [], solve.used, regions=True, probability=chance)


def _objects(
    whole: Subject,
    boxes: list[Box],
    options: CutOptions,
    solve: Solver,
    init: np.ndarray | None,
    uncertainty: bool,
) -> Segmentation:
    shape = whole.rgb.shape[:2]
    chance = np.zeros(shape, np.float32) if uncertainty else None
    strokes, owners = _stroke_owners(whole, boxes)
    pieces = []
    for index, box in enumerate(boxes or [None]):
        subject = whole._replace(box=box)
        if whole.marks is not None:  # Another object's strokes are this one's background.
            whole.marks[strokes] = np.where(owners == index, OBJECT, BACKGROUND) + 1
        start = None if init is None else (init == index + 1).view(np.uint8)
        belief, labels = _solved(subject, options, solve, start)
        window, sure = belief.sketch.window, certainty.probability(belief)
        extent = box or window
        mask = labels[extent.relative_to(window).slices] == OBJECT
        confidence = certainty.expected_iou(belief.labels == OBJECT, sure)
        if box and not mask.any() and not (owners == index).any():
            log.warning("nothing stands out in the box %s, so its middle is kept", box)
            mask, confidence = _middle(subject, box), 0.0
        pieces.append(_Piece(extent, mask, confidence))
        if chance is not None:
            own = _chance_of(labels == OBJECT, sure)[extent.relative_to(window).slices]
            np.maximum(chance[extent.slices], own, out=chance[extent.slices])
    labels = _share_out(pieces, shape)
    labels[strokes] = owners + 1
    if chance is not None and whole.marks is not None:
        chance[whole.marks > 0], chance[strokes] = 0, 1
    confidences = [piece.confidence for piece in pieces[: len(boxes)]]
    return Segmentation(labels, boxes, solve.used, confidence=confidences, probability=chance)


def _stroke_owners(whole: Subject, boxes: list[Box]) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The pixels marked as object, and each one's nearest box: the smallest, if several hold it."""
    rows, columns = np.nonzero([[]] if whole.marks is None else whole.marks == OBJECT + 1)
    owners, nearest = np.zeros(len(rows), int), np.full(len(rows), np.inf)
    for index, (x, y, width, height) in sorted(enumerate(boxes), key=lambda item: item[1].area):
        gap = np.hypot(
            rows - rows.clip(y, y + height - 1), columns - columns.clip(x, x + width - 1)
        )
        owners[gap < nearest] = index
        np.minimum(nearest, gap, out=nearest)
    return (rows, columns), owners


def _middle(subject: Subject, box: Box) -> np.ndarray:
    """The ellipse that fills a box, less any strokes of background."""
    y, x = ((np.arange(size) + 0.5) * 2 / size - 1 for size in (box.height, box.width))
    mask = x * x <= 1 - (y * y)[:, None]
    return mask if subject.marks is None else mask & (subject.marks[box.slices] != BACKGROUND + 1)


def _share_out(pieces: list[_Piece], shape: tuple[int, ...]) -> np.ndarray:
    """Where objects overlap the smaller is in front, but each keeps at least one pixel."""
    labels = np.zeros(shape, np.min_scalar_type(len(pieces)))
    areas = np.zeros(len(pieces) + 1, int)
    for number, (box, mask, _) in sorted(enumerate(pieces, 1), key=lambda item: item[1].mask.sum()):
        view = labels[box.slices]
        own = mask & (view == 0)
        if mask.any() and not own.any():
            taken = np.unravel_index(np.argmax(areas[view] * mask), mask.shape)
            own[taken] = areas[view[taken]] > 1
            areas[view[taken]] -= own[taken]
        view[own], areas[number] = number, np.count_nonzero(own)
    return labels
