"""A picture for checking a result: its outlines and the hints, over the photo."""

from collections.abc import Sequence

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.palette import colours_of
from grabseg.pixels import rgb8


def preview(
    pixels: np.ndarray,
    labels: np.ndarray,
    boxes: Sequence[Box] = (),
    scribbles: np.ndarray | None = None,
) -> np.ndarray:
    """8-bit RGB: label 0 dimmed, the others outlined in their colours, and the hints on top."""
    photo = rgb8(pixels)
    picture = photo // 2
    cv2.copyTo(photo, (labels > 0).view(np.uint8), picture)
    width = max(2, round(max(labels.shape) / 500))
    pen = np.ones((2 * width - 1,) * 2, np.uint8)
    outline = (cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, pen) > 0) & (labels > 0)
    _paint(picture, labels, outline)
    for box in boxes:
        corner = box.x + box.width - 1, box.y + box.height - 1
        cv2.rectangle(picture, box[:2], corner, (255, 255, 255), width - 1)
    if scribbles is not None:
        _paint(picture, scribbles, scribbles > 0)
    return picture


def _paint(picture: np.ndarray, numbers: np.ndarray, where: np.ndarray) -> None:
    places = np.flatnonzero(where)
    picture.reshape(-1, 3)[places] = colours_of(numbers.ravel()[places])
