"""Files as the frames of a stack: only their headers are read until the pixels are needed."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyvips

from grabseg.composite.frames import Frame, in_parallel
from grabseg.errors import GrabsegError, naming
from grabseg.io.images import Source, decode_picture, name_of, picture_bytes, read_header
from grabseg.io.metadata import Metadata
from grabseg.pixels import to_depth


def open_frames(paths: Sequence[Path], reference: int = 1) -> tuple[list[Frame], Metadata]:
    """The frames in the order given, and the profile and camera data of the reference frame."""
    opened = list(in_parallel(_open, paths))
    metadata = opened[reference - 1][1]
    return [_in_profile_of(metadata, frame, own) for frame, own in opened], metadata


def _in_profile_of(reference: Metadata, frame: Frame, own: Metadata) -> Frame:
    """The result carries the reference frame's profile, so colours in another are converted."""
    source, target = own.icc, reference.icc
    comparable = own.profile_space == reference.profile_space == b"RGB "
    if not (source and target and comparable) or source == target:
        return frame

    def read() -> np.ndarray:
        with naming(frame.name):
            return _converted(frame.read(), source, target)

    return frame._replace(read=read)


def _converted(pixels: np.ndarray, source: bytes, target: bytes) -> np.ndarray:
    if pixels.shape[2] < 3:
        return pixels
    deep = pixels.dtype != np.uint8
    image = pyvips.Image.new_from_array(
        to_depth(pixels, np.uint16) if deep else pixels, interpretation="rgb16" if deep else "srgb"
    )
    with TemporaryDirectory() as folder:  # libvips takes profiles only as files.
        given, wanted = Path(folder, "source.icc"), Path(folder, "target.icc")
        given.write_bytes(source)
        wanted.write_bytes(target)
        try:
            image = image.icc_transform(
                str(wanted), input_profile=str(given), depth=16 if deep else 8
            )
            return to_depth(image.numpy().reshape(pixels.shape), pixels.dtype)
        except pyvips.Error as error:
            raise GrabsegError(
                "its colours cannot be converted to the reference frame's profile"
            ) from error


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
