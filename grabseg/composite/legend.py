"""A picture for checking a montage: which frame went where."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from grabseg.palette import colours_of
from grabseg.pixels import rgb8
from grabseg.pyramid import near_boundary, resize_labels

_LONGEST_SIDE, _NARROWEST = 2000, 320
_TINT = 0.3


def shares(labels: np.ndarray, frame_count: int) -> list[float]:
    """The share of the picture that each frame supplies."""
    counts = sum(np.bincount(row, minlength=frame_count + 1) for row in labels)
    return (np.asarray(counts)[1:] / labels.size).tolist()


def preview(image: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """The composite tinted in each frame's colour, above a legend of the frames in their order."""
    scale = min(_LONGEST_SIDE / max(labels.shape), 1)
    height, width = (max(round(side * scale), 1) for side in labels.shape)
    photo = cv2.resize(rgb8(np.atleast_3d(image)), (width, height), interpolation=cv2.INTER_AREA)
    small = resize_labels(labels, (height, width))
    colours, seams = colours_of(small), near_boundary(small, 1)
    tinted = cv2.addWeighted(photo, 1 - _TINT, colours, _TINT, 0)
    tinted[seams] = colours[seams]
    entries = [
        f"{number}  {name}  {share:.0%}"
        for number, (name, share) in enumerate(
            zip(names, shares(labels, len(names)), strict=True), 1
        )
    ]
    legend = _legend(entries, max(width, _NARROWEST))
    return np.vstack([np.pad(tinted, ((0, 0), (0, legend.shape[1] - width), (0, 0))), legend])


def _legend(entries: Sequence[str], width: int) -> np.ndarray:
    size = max(width // 70, 13)
    font, line = ImageFont.load_default(size), 2 * size
    entry_width = round(max(map(font.getlength, entries))) + 3 * size
    across = max(width // entry_width, 1)
    sheet = Image.new("RGB", (width, -(-len(entries) // across) * line + size), "white")
    draw = ImageDraw.Draw(sheet)
    for index, entry in enumerate(entries):
        x, y = index % across * entry_width + size, index // across * line + size
        draw.rectangle((x, y, x + size, y + size), tuple(colours_of(np.array(index + 1))), "black")
        draw.text((x + 1.5 * size, y + size / 2), entry, "black", font, anchor="lm")
    return np.asarray(sheet)
