"""Keeping a correction local, so that what was right elsewhere stays as it is."""

import cv2
import numpy as np

_JITTER = 1 / 200
"""How far, as a share of a window's size, a boundary wanders from one solve to the next."""


def spread(gained: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The marked pixels, and those that their label has gained in one piece with them."""
    # Slivers along a boundary would lead from the stroke to changes that are none of its doing.
    square = np.ones((2 * max(round(_JITTER * gained.size**0.5), 1) + 1,) * 2, np.uint8)
    solid = cv2.morphologyEx(gained.view(np.uint8), cv2.MORPH_OPEN, square)
    count, pieces = cv2.connectedComponents(solid | marked)
    touched = np.zeros(count, np.uint8)
    touched[pieces[marked]] = 1
    return gained & (cv2.dilate(touched.take(pieces), square, iterations=2) > 0) | marked
