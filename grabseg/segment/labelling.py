"""From a photo and its hints to a label for every pixel."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from grabseg.box import Box
from grabseg.errors import GrabsegError
from grabseg.pixels import checked, rgb8, split_alpha
from grabseg.segment.labeller import Labeller, Segmentation
from grabseg.segment.locate import main_object
from grabseg.segment.objects import label_objects
from grabseg.segment.options import CutOptions
from grabseg.segment.subject import BACKGROUND, BACKGROUND_STROKE, OBJECT, Subject

MAX_REGIONS, MAX_BOXES = 100, 65_535

_UNLIKE_ANY_OBJECT = (255, 0, 255)
"""Stands in for whatever colour hides under transparent pixels."""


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
    labeller = Labeller(options, uncertainty)
    with _thread_pools().limit(limits=1, user_api="blas"):
        if scribbles is not None and len(numbers) > 1 and numbers[-1] > BACKGROUND_STROKE:
            return _label_regions(rgb, scribbles, numbers, labeller, init)
        subject = Subject(rgb, marks=_object_marks(scribbles, hidden))
        if not boxes and numbers in ([], [BACKGROUND_STROKE]):
            boxes = [main_object(subject)]
        return label_objects(subject, list(boxes), labeller, init)


@cache
def _thread_pools() -> ThreadpoolController:
    """Threads only slow our small matrix products, and would make results vary with their count."""
    import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded to be found.

    return ThreadpoolController()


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
    """Marks as a `Subject` holds them. Transparent pixels are background."""
    if scribbles is None:
        return None if hidden is None else hidden * np.uint8(BACKGROUND + 1)
    marks = (scribbles > 0) * np.uint8(OBJECT + 1)
    marks[scribbles == BACKGROUND_STROKE] = BACKGROUND + 1
    if hidden is not None:
        marks[hidden] = BACKGROUND + 1
    return marks


def _label_regions(
    rgb: np.ndarray,
    scribbles: np.ndarray,
    numbers: list[int],
    labeller: Labeller,
    init: np.ndarray | None,
) -> Segmentation:
    if len(numbers) > MAX_REGIONS:
        raise GrabsegError(f"the scribbles mark {len(numbers)} regions; the limit is {MAX_REGIONS}")
    mark_of = np.zeros(2**16, np.uint8)
    mark_of[numbers] = np.arange(1, len(numbers) + 1)
    subject = Subject(rgb, None, mark_of[scribbles], len(numbers), regions=True)
    found = labeller.label(subject, None if init is None else mark_of[init] - np.uint8(1))
    labels = np.array(numbers, np.min_scalar_type(numbers[-1]))[found.labels]
    return Segmentation(
        labels, [], labeller.solve.used, regions=True, probability=found.probability
    )
