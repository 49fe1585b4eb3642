"""Tidying a label map: largest piece, holes, growing and shrinking."""

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.segment.subject import BACKGROUND_STROKE, OBJECT_STROKE


def tidied(
    labels: np.ndarray, scribbles: np.ndarray | None, *, largest: bool, fill_holes: bool, grow: int
) -> np.ndarray:
    """Tidy each object in turn. None takes another's pixels, and strokes keep their labels."""
    from scipy.ndimage import find_objects

    result = labels.copy()
    strokes = np.zeros(labels.shape, np.uint8) if scribbles is None else scribbles
    for label, found in enumerate(find_objects(labels), start=1):
        if found is None:
            continue
        rows, columns = found
        box = Box(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
        window = box.grown(max(grow, 0) + 1, max(grow, 0) + 1, labels.shape).slices
        place, marks = result[window], strokes[window]
        before = mask = place == label
        if largest:
            mask = _largest_piece(mask, marks == OBJECT_STROKE)
        if fill_holes:
            mask = _without_holes(mask, marks == BACKGROUND_STROKE)
        if grow:
            mask = depth(~mask) <= grow if grow > 0 else depth(mask) > -grow
        place[before & ~mask & (marks != OBJECT_STROKE)] = 0
        place[mask & (place == 0) & (marks != BACKGROUND_STROKE)] = label
    return result


def depth(mask: np.ndarray) -> np.ndarray:
    """Each set pixel's distance to the nearest unset one; the picture's frame is no boundary."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def _largest_piece(mask: np.ndarray, marked: np.ndarray) -> np.ndarray:
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    kept = np.zeros(len(stats), bool)
    kept[1 + stats[1:, cv2.CC_STAT_AREA].argmax()] = True
    kept[pieces[marked & mask]] = True
    return kept[pieces]


def _without_holes(mask: np.ndarray, marked: np.ndarray) -> np.ndarray:
    count, gaps = cv2.connectedComponents((~mask).view(np.uint8), connectivity=4)
    filled = np.ones(count, bool)
    for open_gaps in gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1], gaps[marked]:
        filled[open_gaps] = False
    return mask | filled[gaps]
