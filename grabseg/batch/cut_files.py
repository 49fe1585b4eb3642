"""Cutting one picture by its hints, and encoding what `grabseg cut` asks for."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial

import cv2
import numpy as np

from grabseg.batch.cut_job import CutJob
from grabseg.batch.jobs import Product
from grabseg.errors import naming
from grabseg.io.encoders import encode_picture
from grabseg.io.hints import encode_labels, read_labels, read_scribbles, read_trimap
from grabseg.io.images import Picture, read_picture
from grabseg.pixels import to_depth
from grabseg.preview import preview
from grabseg.segment.cut import Cut, cut

log = logging.getLogger(__name__)


def files_of(job: CutJob) -> Product:
    picture = read_picture(job.image)
    shape = picture.pixels.shape
    with naming(job.name):
        scribbles = read_scribbles(job.scribbles, shape) if job.scribbles else None
        result = cut(
            picture.pixels,
            job.boxes,
            scribbles,
            trimap=read_trimap(job.trimap, shape) if job.trimap else None,
            init=read_labels(job.start, shape) if job.start else None,
            uncertainty="uncertainty" in job.outputs,
            **asdict(job.options),
            **asdict(job.finish),
        )
        with ThreadPoolExecutor(cv2.getNumThreads()) as threads:
            encode = partial(_encoded, job, picture, scribbles, result)
            files = list(threads.map(encode, job.outputs))
    area = int(np.count_nonzero(result.mask))
    if not area:
        log.warning("%s: the cut-out is empty", job.name)
    report = {
        "width": shape[1],
        "height": shape[0],
        "boxes": [list(box) for box in result.boxes],
        "confidence": [round(float(value), 3) for value in result.confidence],
        "area": area,
        "solver": result.solver,
    }
    return Product(report, dict(zip(job.outputs.values(), files, strict=True)))


def _encoded(
    job: CutJob, picture: Picture, scribbles: np.ndarray | None, result: Cut, kind: str
) -> bytes:
    suffix = job.outputs[kind].suffix
    if kind == "cutout":
        return encode_picture(result.image, suffix, picture.metadata, location=job.keep_location)
    if kind == "labels":
        return encode_labels(result.labels)
    if kind == "mask":
        return encode_picture(result.mask * np.uint8(255), suffix)
    if kind == "preview":
        drawn = preview(picture.pixels, result.labels, result.boxes, scribbles)
        return encode_picture(drawn, suffix, picture.metadata)
    assert result.probability is not None
    return encode_picture(to_depth(result.probability, np.uint8), suffix)
