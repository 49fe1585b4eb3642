"""Reading pictures: upright, at full depth, whole or not at all. Safe to call from threads."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyvips

from grabseg.errors import GrabsegError, naming
from grabseg.io.decoders import RAW_ADVICE, TIFF_SIGNATURE, decoder_for
from grabseg.io.metadata import SIGNS_OF_DAMAGE, Metadata, canvas_offset, read_tags, with_exif
from grabseg.io.outputs import STANDARD_STREAM
from grabseg.pixels import checked, to_depth

Source = Path | str | bytes

_P3_BY_NUMBER = b"colrnclx\x00\x0c"  # How HEIC and AVIF name Display P3 without a profile.
_RAW_SUFFIXES = ".3fr .arw .cr2 .cr3 .crw .dng .erf .iiq .nef .nrw .orf .pef .raf .rw2 .sr2 .srw"


class Picture(NamedTuple):
    """Upright (H, W, 1 to 4) pixels of uint8 or uint16, with straight alpha."""

    pixels: np.ndarray
    metadata: Metadata
    offset: tuple[int, int] | None


class Header(NamedTuple):
    """What is known of a picture before its pixels are decoded; the size is the upright one."""

    width: int
    height: int
    metadata: Metadata
    offset: tuple[int, int] | None


def read_picture(source: Source) -> Picture:
    """Decode a file, standard input (`-`) or the bytes of a file."""
    with naming(name_of(source)):
        return decode_picture(picture_bytes(source))


def decode_picture(data: bytes) -> Picture:
    """Decode the bytes of a file; the caller's `naming` says which file a refusal is about."""
    with _refusing_damage():
        image = decoder_for(data)(data)
        header = _header(image, data)
        image = _as_grey_or_rgb(image)
        if _orientation(image) > 1:
            image = image.copy_memory().autorot()
        pixels = checked(image.numpy().reshape(image.height, image.width, image.bands))
        if pixels.dtype.kind == "f":
            pixels = to_depth(pixels, np.uint16)
        return Picture(pixels, header.metadata, header.offset)


def read_header(source: Source) -> Header:
    """The size, metadata and canvas offset of a picture, without decoding it."""
    with naming(name_of(source)), _refusing_damage():
        data = picture_bytes(source)
        return _header(decoder_for(data)(data), data)


def picture_size(source: Source) -> tuple[int, int]:
    """The width and height of the upright picture."""
    return read_header(source)[:2]


def picture_bytes(source: Source) -> bytes:
    """The bytes of a picture file; a file of another kind is refused after its first few."""
    if isinstance(source, bytes):
        return source
    path = Path(source)
    if path.suffix.lower() in _RAW_SUFFIXES.split():
        raise GrabsegError(RAW_ADVICE)
    try:
        if str(source) == STANDARD_STREAM:
            return sys.stdin.buffer.read()
        with path.open("rb", buffering=0) as file:
            if file.seekable():
                decoder_for(file.read(64))
                file.seek(0)
            return file.readall()
    except OSError as error:
        raise GrabsegError(f"cannot be read: {error.strerror}") from error


def name_of(source: Source) -> str:
    """What messages call a source."""
    if isinstance(source, bytes):
        return "the picture"
    return "standard input" if str(source) == STANDARD_STREAM else str(source)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """Turn each decoder's way of failing into one refusal."""
    try:
        yield
    except GrabsegError:
        raise
    except (pyvips.Error, *SIGNS_OF_DAMAGE) as error:
        if "out of memory" in str(error):
            raise MemoryError from error
        raise GrabsegError("is damaged or cut short") from error


def _field(image: pyvips.Image, name: str) -> bytes | None:
    return image.get(name) if image.get_typeof(name) else None


def _orientation(image: pyvips.Image) -> int:
    return image.get("orientation") if image.get_typeof("orientation") else 1


def _header(image: pyvips.Image, data: bytes) -> Header:
    upright = slice(None, None, -1 if _orientation(image) >= 5 else 1)
    width, height = (image.width, image.height)[upright]
    metadata = Metadata(icc=_profile(image, data))
    if min(image.xres, image.yres) > 1:  # libvips says 1 dot per millimetre for "not given".
        across, down = (round(image.xres * 25.4, 1), round(image.yres * 25.4, 1))[upright]
        metadata = replace(metadata, dpi=(across, down))
    if TIFF_SIGNATURE.match(data):
        return Header(width, height, with_exif(metadata, data), canvas_offset(read_tags(data)))
    return Header(width, height, with_exif(metadata, _field(image, "exif-data") or b""), None)


def _profile(image: pyvips.Image, data: bytes) -> bytes | None:
    """The ICC profile of the pixels that `decode_picture` returns."""
    if image.interpretation == "cmyk":
        return None
    icc = _field(image, "icc-profile-data")
    if icc is None and _P3_BY_NUMBER in data[:4096]:
        return pyvips.Image.profile_load("p3")
    return icc


def _as_grey_or_rgb(image: pyvips.Image) -> pyvips.Image:
    """Convert print colours to sRGB, through a standard profile if they have none."""
    if image.interpretation != "cmyk":
        return image
    depth = 16 if image.format == "ushort" else 8
    return image.icc_transform("srgb", embedded=True, input_profile="cmyk", depth=depth)
