"""Cutting all the boxes of one picture together, and encoding what a batch asks for."""

import base64
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from grabseg.batch.box_job import BoxJob, Recipe
from grabseg.batch.jobs import Product, Report
from grabseg.box import Box
from grabseg.errors import GrabsegError, naming
from grabseg.io.annotations import Region
from grabseg.io.encoders import encode_picture
from grabseg.io.hints import encode_labels
from grabseg.io.images import Picture, decode_picture, picture_bytes
from grabseg.io.labelme import embedded_picture
from grabseg.io.polygons import trace
from grabseg.io.run_lengths import encode_runs
from grabseg.palette import NAMED
from grabseg.pixels import rgb8
from grabseg.segment.finish import cutout, tidy
from grabseg.segment.labelling import segment

THUMBNAIL_SIDE = 144


def masks_of(job: BoxJob) -> Product:
    """The report has the picture's size, and for each box a mask, a problem or nothing."""
    with naming(job.name):
        picture = decode_picture((embedded_picture if job.embedded else picture_bytes)(job.path))
        pixels = picture.pixels
        height, width = pixels.shape[:2]
        _check_size(job.size, (width, height))
        objects: list[Report] = [{} for _ in job.boxes]
        boxes = {}
        for number, region in enumerate(job.boxes, 1):
            try:
                if region:
                    boxes[number] = _in_pixels(region, pixels, job)
            except GrabsegError as error:
                objects[number - 1] = {"problem": str(error)}
        labels, confidences = _labelled(pixels, boxes, job.recipe)
        for (number, box), confidence in zip(boxes.items(), confidences, strict=True):
            objects[number - 1] = _described(pixels, labels, number, box, confidence, job.recipe)
        files = dict(_files(job, picture, labels, boxes))
    names = {kind: path.as_posix() for kind, path in job.files().items() if path in files}
    return Product({"size": [width, height], "objects": objects, "files": names}, files)


def _check_size(stated: tuple[int, int] | None, size: tuple[int, int]) -> None:
    """Boxes drawn on a picture of another size, or lying on its side, would cut the wrong place."""
    if stated and stated != size:
        cause = "turned, perhaps by its EXIF tag," if stated == size[::-1] else "resized"
        raise GrabsegError(
            f"is {size[0]}x{size[1]}, but its annotation says {stated[0]}x{stated[1]};"
            f" it has been {cause} since the boxes were drawn"
        )


def _in_pixels(region: Region, pixels: np.ndarray, job: BoxJob) -> Box:
    if region == "auto":
        return segment(pixels, [], None, job.recipe.options).boxes[0]
    height, width = pixels.shape[:2]
    scale = (width, height, width, height) if job.fractions else 1
    return Box.within(np.multiply(region, scale).tolist(), pixels.shape)


def _labelled(
    pixels: np.ndarray, boxes: Mapping[int, Box], recipe: Recipe
) -> tuple[np.ndarray, list[float]]:
    """A label map in the numbers of the boxes, which skip the objects that are not cut."""
    if not boxes:
        return np.zeros(pixels.shape[:2], np.uint8), []
    found = segment(pixels, list(boxes.values()), None, recipe.options)
    numbers = np.array([0, *boxes], np.min_scalar_type(max(boxes)))
    return numbers[tidy(found.labels, recipe.finish)], found.confidence


def _described(
    pixels: np.ndarray, labels: np.ndarray, number: int, box: Box, confidence: float, recipe: Recipe
) -> Report:
    reach = max(recipe.finish.grow, 0)
    window = box.grown(reach, reach, labels.shape)
    mask = labels[window.slices] == number
    if not mask.any():
        cause = "--grow" if recipe.finish.grow < 0 else "other boxes or transparency"
        return {"problem": f"no pixel of the box {box} is left, because of {cause}"}
    found = {"box": list(box), "area": int(mask.sum()), "confidence": round(float(confidence), 3)}
    if recipe.masks == "runs":
        found["runs"] = encode_runs(mask, window, labels.shape)
    elif recipe.masks:
        polygons = trace(mask, window, joined=recipe.masks == "outline")
        found["polygons"] = [polygon.ravel().tolist() for polygon in polygons]
    if recipe.thumbnails:
        found["thumbnail"] = _thumbnail(pixels, labels, number, box)
    return found


def _thumbnail(pixels: np.ndarray, labels: np.ndarray, number: int, box: Box) -> str:
    """A JPEG in base64: the object outlined, in dimmed surroundings."""
    margin = max(box.width, box.height) / 10 + 2
    window = box.grown(margin, margin, labels.shape)
    scale = THUMBNAIL_SIDE / max(window.width, window.height)
    size = max(round(window.width * scale), 1), max(round(window.height * scale), 1)
    # Sampling at about twice the final size is smooth enough, and quick on a large photo.
    step = slice(None, None, max(int(0.5 / scale), 1))
    photo = cv2.resize(rgb8(pixels[window.slices][step, step]), size, interpolation=cv2.INTER_AREA)
    mask = (labels[window.slices][step, step] == number).view(np.uint8)
    mask = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
    shown = cv2.copyTo(photo, mask, photo >> 1)
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(shown, outlines, -1, NAMED["green"], 1, cv2.LINE_AA)
    bgr = cv2.cvtColor(shown, cv2.COLOR_RGB2BGR)
    return base64.b64encode(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 70])[1]).decode()


def _files(
    job: BoxJob, picture: Picture, labels: np.ndarray, boxes: Mapping[int, Box]
) -> Iterator[tuple[Path, bytes]]:
    recipe = job.recipe
    for kind, path in job.files().items():
        if kind == "labels":
            yield path, encode_labels(labels)
            continue
        mask = labels > 0 if kind == "cutout" else labels == int(kind)
        if mask.any():
            limits = list(boxes.values()) if kind == "cutout" else [boxes[int(kind)]]
            cut = cutout(picture.pixels, mask, recipe.finish, limits)
            yield path, encode_picture(cut, ".png", picture.metadata, location=recipe.keep_location)
