"""COCO's boxes to masks beside an OpenCV loop, and those masks read back from each format."""

import csv
import io
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image, ImageDraw
from pycocotools.coco import COCO

from benchmarks.datasets import iou
from benchmarks.measure import GRABSEG, Row, process, speed_row

WORKERS = 2
LEAST_AREA = 32 * 32

Masks = Iterator[tuple[int, np.ndarray]]


def run(data: Path) -> Iterator[Row]:
    images, truth = (
        data / "annotations/coco/images",
        _load(data / "annotations/coco/instances.json"),
    )
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        boxes = _without_masks(truth, folder / "boxes.json")
        batch = (GRABSEG, "batch", boxes, "--images", images, "--jobs", WORKERS, "-o")
        process(*batch, folder / "polygons.json", "--polygons")  # Also fills the compiler's cache.
        ours = process(*batch, folder / "ours.json")
        loop = sys.executable, "-m", "benchmarks.opencv_loop"
        peer = process(*loop, boxes, images, folder / "peer.json", WORKERS)
        found, peers = _load(folder / "ours.json"), _load(folder / "peer.json")
        yield from _accuracy(truth, found, peers)
        measure = f"{len(truth.imgs)} COCO pictures, whole process, {WORKERS} workers"
        yield speed_row(measure, ours.seconds, "OpenCV loop", peer.seconds)
        for kind in "png", "yolo", "labelme":
            process(*batch, folder / kind, "--format", kind)
        for name, masks in (
            ("Label maps", _label_maps(folder / "png")),
            ("COCO polygons", _coco(_load(folder / "polygons.json"))),
            ("YOLO polygons", _yolo(folder / "yolo")),
            ("labelme polygons", _labelme(folder / "labelme")),
        ):
            scores = [iou(mask, 255 * found.annToMask(found.anns[key])) for key, mask in masks]
            figures = f"{np.mean(scores):.4f} / {min(scores):.4f}"
            yield Row(f"{name} read back, IoU with the run lengths: mean / least", figures)


def _load(path: Path) -> COCO:
    with redirect_stdout(io.StringIO()):
        return COCO(str(path))


def _without_masks(truth: COCO, path: Path) -> Path:
    annotations = [
        {name: value for name, value in annotation.items() if name not in ("segmentation", "area")}
        for annotation in truth.dataset["annotations"]
    ]
    path.write_text(json.dumps(truth.dataset | {"annotations": annotations}))
    return path


def _accuracy(truth: COCO, found: COCO, peers: COCO) -> Iterator[Row]:
    scores, confidences = [], []
    for key, annotation in truth.anns.items():
        if not annotation["iscrowd"] and annotation["area"] >= LEAST_AREA:
            true = 255 * truth.annToMask(annotation)
            masks = [coco.annToMask(coco.anns[key]) for coco in (found, peers)]
            confidences.append(found.anns[key]["confidence"])
            masks.append(_ellipse(annotation["bbox"], true.shape))
            scores.append([*(iou(mask, true) for mask in masks), *(not m.any() for m in masks[:2])])
    ours, peer, ellipse, empty, peer_empty = np.mean(scores, axis=0)
    others = f"OpenCV {peer:.3f}; an ellipse {ellipse:.3f}"
    yield Row(f"COCO boxes, IoU over {len(scores)} objects", f"{ours:.3f}", others)
    doubtful, *_, sure = np.array_split(np.array(scores)[np.argsort(confidences), 0], 4)
    yield Row(
        "IoU of the least / most confident quarter", f"{doubtful.mean():.3f} / {sure.mean():.3f}"
    )
    yield Row("Empty masks", f"{empty:.0%}", f"OpenCV {peer_empty:.0%}")


def _ellipse(box: list[float], shape: tuple[int, ...]) -> np.ndarray:
    (x, y, width, height), (rows, columns) = box, np.ogrid[: shape[0], : shape[1]]
    return np.hypot((columns + 0.5 - x) / width - 0.5, (rows + 0.5 - y) / height - 0.5) <= 0.5


def _objects(folder: Path, column: str) -> dict[Path, list[dict[str, str]]]:
    """The rows of objects.csv that have a mask, for each output file."""
    objects = defaultdict(list)
    for row in csv.DictReader((folder / "objects.csv").read_text().splitlines()):
        if row["area"]:
            objects[folder / row[column]].append(row)
    return objects


def _label_maps(folder: Path) -> Masks:
    for path, rows in _objects(folder, "labels_file").items():
        labels = np.array(Image.open(path))
        yield from ((int(row["id"]), labels == int(row["object"])) for row in rows)


def _coco(coco: COCO) -> Masks:
    return ((key, coco.annToMask(a)) for key, a in coco.anns.items() if "segmentation" in a)


def _yolo(folder: Path) -> Masks:
    """As Ultralytics fills them: corners rounded down, with OpenCV."""
    for path, rows in _objects(folder, "yolo_file").items():
        for row, line in zip(rows, path.read_text().splitlines(), strict=True):
            size = int(row["image_width"]), int(row["image_height"])
            points = (np.array(line.split()[1:], float).reshape(-1, 2) * size).astype(np.int32)
            yield int(row["id"]), cv2.fillPoly(np.zeros(size[::-1], np.uint8), [points], 1)


def _labelme(folder: Path) -> Masks:
    """As labelme fills them, with Pillow."""
    for path in folder.glob("*.json"):
        document, masks = json.loads(path.read_text()), {}
        size = document["imageWidth"], document["imageHeight"]
        for shape in document["shapes"]:
            mask = masks.setdefault(shape["id"], Image.new("L", size))
            ImageDraw.Draw(mask).polygon(list(map(tuple, shape["points"])), outline=1, fill=1)
        yield from ((key, np.array(mask)) for key, mask in masks.items())
