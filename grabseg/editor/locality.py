"""Keeping a correction local, so that what was right elsewhere stays as it is."""

import cv2
import numpy as np

_JITTER = 1 / 400
"""How far, as a share of the picture's size, a boundary wanders from one solve to the next."""


def around_mark(before: np.ndarray, after: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """`before`, with those changes of `after` that spread from the marked pixels' new labels."""
    spreading = np.zeros(256, np.uint8)
    spreading[after[marked]] = 1
    gained = cv2.LUT(after, spreading) & (before != after)
    # Slivers along a boundary would lead from the mark all round the object.
    square = np.ones((2 * max(round(_JITTER * before.size**0.5), 1) + 1,) * 2, np.uint8)
    count, pieces = cv2.connectedComponents(
        cv2.morphologyEx(gained, cv2.MORPH_OPEN, square) | marked
    )
    touched = np.zeros(count, np.uint8)
    touched[pieces[marked]] = 1
    taken = cv2.dilate(touched.take(pieces), square, iterations=2) & gained
    return cv2.copyTo(after, taken, before.copy())
