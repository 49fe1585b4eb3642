"""The public object sets, and the overlap by which cuts are judged."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

BOX_KINDS = ("tight", "drawn", "loose", "uneven")


class Photo(NamedTuple):
    """A photo with its truth: 255 object, 0 background and 128 not judged, or region numbers."""

    image: np.ndarray
    truth: np.ndarray
    scribbles: np.ndarray
    boxes: dict[str, tuple[int, ...]]


def photos(folder: Path) -> list[Photo]:
    """All photos of one set, such as `objects/oxford` or `regions/graz`."""
    boxes: dict[str, dict[str, tuple[int, ...]]] = {}
    for table in folder.glob("boxes-*.csv"):
        for name, *numbers in list(csv.reader(table.read_text().splitlines()))[1:]:
            boxes.setdefault(name, {})[table.stem.removeprefix("boxes-")] = tuple(map(int, numbers))
    return [
        Photo(
            np.array(Image.open(path).convert("RGB")),
            np.array(Image.open(folder / "truth" / f"{path.stem}.png")),
            np.array(Image.open(folder / "scribbles" / f"{path.stem}.png")),
            boxes.get(path.name, {}),
        )
        for path in sorted((folder / "images").iterdir())
    ]


def iou(mask: np.ndarray, truth: np.ndarray) -> float:
    """Intersection over union, leaving out the pixels that are not judged."""
    mask, true = (mask > 0) & (truth != 128), truth == 255
    return np.count_nonzero(mask & true) / np.count_nonzero(mask | true)


def regions_iou(labels: np.ndarray, truth: np.ndarray) -> float:
    """IoU averaged over the true regions."""
    return float(np.mean([iou(labels == k, 255 * (truth == k)) for k in np.unique(truth) if k]))
