"""Pictures and labels in the forms that the page draws: small files and polygons."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.editor.hints import Shape
from grabseg.io.encoders import encode_picture
from grabseg.io.metadata import Metadata
from grabseg.pixels import split_alpha, to_depth
from grabseg.segment.colour import resized


class View(NamedTuple):
    """A window of the full-size picture, and how many pixels across the screen has for it."""

    window: Box
    width: int


class Encoded(NamedTuple):
    data: bytes
    mimetype: str


def shrunk(pixels: np.ndarray, shape: Shape) -> np.ndarray:
    """A picture at a size no larger than its own, with a channel axis even if it is grey."""
    return np.atleast_3d(pixels if pixels.shape[:2] == shape else resized(pixels, shape))


def seen(pixels: np.ndarray, view: View) -> np.ndarray:
    """The window of a picture, with no more pixels than the screen shows."""
    window, scale = view.window, min(view.width / view.window.width, 1)
    shape = max(round(window.height * scale), 1), max(round(window.width * scale), 1)
    return shrunk(pixels[window.slices], shape)


def encoded(pixels: np.ndarray, metadata: Metadata) -> Encoded:
    """8 bits with the photo's colour profile: JPEG, which is quick, unless some are transparent."""
    pixels = to_depth(np.atleast_3d(pixels), np.uint8)
    colour, alpha = split_alpha(pixels)
    profile = Metadata(icc=metadata.icc)
    if alpha is None or alpha.min() == 255:
        return Encoded(encode_picture(colour, ".jpg", profile), "image/jpeg")
    return Encoded(encode_picture(pixels, ".png", profile), "image/png")


def outlines(labels: np.ndarray) -> dict[str, Any]:
    """For each label but 0, the rings of x, y, x, y... that enclose exactly its pixels."""
    counts = cv2.calcHist([labels], [0], None, [256], [0, 256]).ravel()
    rings = {int(number): _rings(labels == number) for number in np.flatnonzero(counts[1:]) + 1}
    return {"width": labels.shape[1], "height": labels.shape[0], "rings": rings}


def _rings(mask: np.ndarray) -> list[list[int]]:
    """OpenCV traces pixel centres; at twice the size, those round to the pixels' corners."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    part = mask[y : y + height, x : x + width].view(np.uint8)
    doubled = cv2.resize(part, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    rings, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    corners = [(ring[:, 0] + 1) // 2 + (x, y) for ring in rings]
    return [
        ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)].ravel().tolist() for ring in corners
    ]
