"""The public object sets, and the overlap by which cuts are judged."""

import csv
import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from pycocotools.coco import COCO

BOX_KINDS = ("tight", "drawn", "loose", "uneven")


class Photo(NamedTuple):
    """A photo with its truth: 255 object, 0 background and 128 not judged, or region numbers."""

    image: np.ndarray
    truth: np.ndarray
    scribbles: np.ndarray | None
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


def coco_objects(folder: Path) -> list[Photo]:
    """One photo for each COCO object of 32x32 pixels or more that is not a crowd."""
    with redirect_stdout(io.StringIO()):
        coco = COCO(folder / "instances.json")
    objects = []
    for entry in coco.imgs.values():
        image = np.array(Image.open(folder / "images" / entry["file_name"]).convert("RGB"))
        objects += [
            Photo(image, coco.annToMask(found) * np.uint8(255), None, {"tight": found["bbox"]})
            for found in coco.imgToAnns[entry["id"]]
            if found["area"] >= 32 * 32 and not found["iscrowd"]
        ]
    return objects


def iou(mask: np.ndarray, truth: np.ndarray) -> float:
    """Intersection over union, leaving out the pixels that are not judged."""
    mask, true = (mask > 0) & (truth != 128), truth == 255
    return np.count_nonzero(mask & true) / np.count_nonzero(mask | true)


def regions_iou(labels: np.ndarray, truth: np.ndarray) -> float:
    """IoU averaged over the true regions."""
    return float(np.mean([iou(labels == k, 255 * (truth == k)) for k in np.unique(truth) if k]))
