"""Files as the frames of a stack: only their headers are read until the pixels are needed."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from grabseg.composite.frames import Frame, in_parallel
from grabseg.errors import GrabsegError, naming
from grabseg.io.images import Source, decode_picture, name_of, picture_bytes, read_header
from grabseg.io.metadata import Metadata

log = logging.getLogger(__name__)


def open_frames(paths: Sequence[Path], reference: int = 1) -> tuple[list[Frame], Metadata]:
    """The frames in the order given, and the profile and camera data of the reference frame."""
    opened = list(in_parallel(_open, paths))
    metadata = opened[reference - 1][1]
    for frame, own in opened:
        if own.icc and metadata.icc and own.icc != metadata.icc:
            log.warning("%s: its colour profile differs from the reference frame's", frame.name)
    return [frame for frame, _ in opened], metadata


def _open(path: Path) -> tuple[Frame, Metadata]:
    name = name_of(path)
    with naming(name):
        source: Source = path if path.is_file() else picture_bytes(path)  # A pipe reads only once.
        width, height, metadata, offset = read_header(source)
    shape = (height, width)
    return Frame(name, shape, partial(_pixels, source, name, shape), offset), metadata


def _pixels(source: Source, name: str, shape: tuple[int, int]) -> np.ndarray:
    with naming(name):
        pixels = decode_picture(picture_bytes(source)).pixels
        if pixels.shape[:2] != shape:
            raise GrabsegError("changed while it was in use")
        return pixels
