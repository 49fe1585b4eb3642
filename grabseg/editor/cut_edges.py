"""Moving the boundaries of a draft cut onto the photo's real edges, at full size."""

from dataclasses import replace

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.editor.cut_corrections import are_regions
from grabseg.editor.hints import rescaled
from grabseg.editor.job import Labelling
from grabseg.pixels import rgb8
from grabseg.pyramid import Solver, resize_labels
from grabseg.segment.belief import Belief
from grabseg.segment.options import CutOptions
from grabseg.segment.refine import refine
from grabseg.segment.sketch import Sketch
from grabseg.segment.subject import OBJECT_STROKE, Subject


def sharpened(pixels: np.ndarray, draft: Labelling, cells: Box, options: CutOptions) -> np.ndarray:
    """Full-size labels for a window of the draft."""
    hints, part = draft.hints, draft.labels[cells.slices]
    window = rescaled(cells, draft.labels.shape, hints.shape)
    scribbles = hints.scribbles(hints.shape)[window.slices]
    marked = scribbles > 0
    forced = scribbles[marked]
    if not are_regions(draft):
        owners = resize_labels(np.where(part > 0, part, cv2.dilate(part, None)), marked.shape)
        forced = np.maximum(owners[marked], 1) * (forced == OBJECT_STROKE)
    numbers = np.union1d(part, forced)
    marks = np.zeros_like(scribbles)
    marks[marked] = np.searchsorted(numbers, forced) + 1
    subject = Subject(rgb8(pixels[window.slices]), None, marks, len(numbers), regions=True)
    labels = numbers[_refined(subject, np.searchsorted(numbers, part).astype(np.uint8), options)]
    for number, box in enumerate(hints.boxes, 1):
        if number in numbers:
            x, y, width, height = box.relative_to(window)
            strayed = (labels == number) & ~marked
            strayed[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = False
            labels[strayed] = 0
    return labels


def _refined(subject: Subject, start: np.ndarray, options: CutOptions) -> np.ndarray:
    """The fine levels of a cut, entered at the draft's size."""
    if subject.label_count == 1:
        return np.zeros(subject.rgb.shape[:2], np.uint8)
    sketch = Sketch(subject, replace(options, superpixels=None))
    costs = np.zeros((subject.label_count, *sketch.shape), np.float32)
    return refine(Belief(sketch, resize_labels(start, sketch.shape), costs), Solver(), start)
