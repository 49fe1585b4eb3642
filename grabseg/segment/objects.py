"""Several objects in one photo: each is cut on its own, and then they share out the pixels."""

import logging

import numpy as np

from grabseg.box import Box
from grabseg.segment.labeller import Labelled, Labeller, Segmentation
from grabseg.segment.subject import BACKGROUND, OBJECT, Subject

log = logging.getLogger(__name__)


def label_objects(
    whole: Subject, boxes: list[Box], labeller: Labeller, init: np.ndarray | None
) -> Segmentation:
    """One object for each box, or the one that the strokes mark if there is no box."""
    strokes, owners = _stroke_owners(whole, boxes)
    subjects = [whole._replace(box=box) for box in boxes] or [whole]
    found = {}
    # From top to bottom, so that a prior that caches parts of the photo meets each part once.
    for index in np.argsort([box.y + box.height / 2 for box in boxes] or [0], kind="stable"):
        if whole.marks is not None:  # Another object's strokes are this one's background.
            whole.marks[strokes] = np.where(owners == index, OBJECT, BACKGROUND) + 1
        own = None if init is None else (init == index + 1 if boxes[1:] else init > 0)
        found[index] = labeller.label(subjects[index], None if own is None else own.view(np.uint8))
        if boxes and not found[index].labels.any() and index not in owners:
            log.warning("nothing stands out in the box %s, so its middle is kept", boxes[index])
            found[index] = found[index]._replace(labels=_middle(whole, boxes[index]), confidence=0)
    objects = [found[index] for index in sorted(found)]
    labels = _share_out(objects, whole.rgb.shape[:2])
    labels[strokes] = owners + 1
    return Segmentation(
        labels,
        boxes,
        labeller.solve.used,
        confidence=[each.confidence for each in objects[: len(boxes)]],
        probability=_probability(objects, whole, labels) if labeller.uncertainty else None,
    )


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


def _share_out(objects: list[Labelled], shape: tuple[int, ...]) -> np.ndarray:
    """Where objects overlap the smaller is in front, but each keeps at least one pixel."""
    labels = np.zeros(shape, np.min_scalar_type(len(objects)))
    areas = np.zeros(len(objects) + 1, int)
    for number, each in sorted(enumerate(objects, 1), key=lambda item: item[1].labels.sum()):
        view, mask = labels[each.extent.slices], each.labels == OBJECT
        own = mask & (view == 0)
        if mask.any() and not own.any():
            taken = np.unravel_index(np.argmax(areas[view] * mask), mask.shape)
            own[taken] = areas[view[taken]] > 1
            areas[view[taken]] -= own[taken]
        view[own], areas[number] = number, np.count_nonzero(own)
    return labels


def _probability(objects: list[Labelled], whole: Subject, labels: np.ndarray) -> np.ndarray:
    """Each pixel's probability of being in any object; strokes are certain."""
    probability = np.zeros(labels.shape, np.float32)
    for extent, _, _, own in objects:
        np.maximum(probability[extent.slices], own, out=probability[extent.slices])  # type: ignore[arg-type]
    if whole.marks is not None:
        np.copyto(probability, labels > 0, where=whole.marks > 0)
    return probability
