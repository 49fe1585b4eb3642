"""One picture file in, its output files out: the job behind `grabseg cut`."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from grabseg.errors import naming
from grabseg.io.encoders import encode_picture
from grabseg.io.hints import encode_labels, read_labels, read_scribbles, read_trimap
from grabseg.io.images import Picture, name_of, read_picture
from grabseg.io.outputs import write_atomically
from grabseg.pixels import to_depth
from grabseg.preview import preview
from grabseg.segment.cut import Cut, cut
from grabseg.segment.finish_options import Finish
from grabseg.segment.options import CutOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CutJob:
    """A picture, its hints, and paths for any of cutout, labels, mask, uncertainty and preview."""

    image: Path
    outputs: Mapping[str, Path]
    boxes: Sequence[Sequence[float]] = ()
    scribbles: Path | None = None
    trimap: Path | None = None
    start: Path | None = None
    options: CutOptions = field(default_factory=CutOptions)
    finish: Finish = field(default_factory=Finish)
    keep_location: bool = False


def cut_file(job: CutJob) -> dict[str, Any]:
    """Read, cut and write one picture, and report on it in values that JSON can hold."""
    picture = read_picture(job.image)
    shape = picture.pixels.shape
    with naming(name_of(job.image)):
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
        # Everything is encoded before anything is written, so that a failure leaves no half set.
        with ThreadPoolExecutor() as threads:
            encode = partial(_encoded, job, picture, scribbles, result)
            files = list(threads.map(encode, job.outputs))
    for path, data in zip(job.outputs.values(), files, strict=True):
        write_atomically(path, data)
    area = int(np.count_nonzero(result.mask))
    if not area:
        log.warning("%s: the cut-out is empty", name_of(job.image))
    return {
        "image": str(job.image),
        "width": shape[1],
        "height": shape[0],
        "boxes": [list(box) for box in result.boxes],
        "confidence": [round(float(value), 3) for value in result.confidence],
        "area": area,
        "solver": result.solver,
        "outputs": {kind: str(path) for kind, path in job.outputs.items()},
    }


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
