"""Encoding pictures, with their profile, resolution and chosen EXIF values."""

import io
import struct
import zlib

import numpy as np
import pyvips
from PIL import Image

from grabseg.errors import GrabsegError
from grabseg.io.metadata import EXIF_PREFIX, Metadata, read_tags
from grabseg.io.outputs import picture_format
from grabseg.io.painted import is_grey
from grabseg.pixels import checked, split_alpha, to_depth

_LONGEST_SIDE = {"JPEG": 65_500, "WEBP": 16_383, "AVIF": 16_384}
_LOSSY_OPTIONS: dict[str, dict] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 95, "method": 2},
    "AVIF": {"quality": 90, "speed": 8},
}


def encode_picture(
    pixels: np.ndarray,
    suffix: str,
    metadata: Metadata | None = None,
    *,
    camera: bool = False,
    location: bool = False,
) -> bytes:
    """The bytes of a picture file in the format that `suffix`, such as ".png", stands for.

    Profile, resolution and credit are kept; camera data and location only on request. PNG and
    TIFF hold 16 bits, the others are scaled to 8. JPEG is flattened onto white.
    """
    pixels, kind = checked(pixels), picture_format(suffix)
    if pixels.dtype.kind == "f":
        pixels = to_depth(pixels, np.uint16)
    metadata = (metadata or Metadata()).keeping(camera=camera, location=location)
    image = _described(_in_profile_space(pixels, metadata), metadata)
    if kind == "PNG":
        return _png(image, metadata.exif())
    if kind == "TIFF":
        return _tiff(image, metadata)
    return _lossy(image, kind, metadata)


def _in_profile_space(pixels: np.ndarray, metadata: Metadata) -> np.ndarray:
    """A grey photo's result as grey again if it still is, so that its profile goes on applying."""
    colour = split_alpha(pixels)[0]
    if metadata.profile_space != b"GRAY" or not is_grey(pixels):
        return pixels
    return pixels[..., colour.shape[2] - 1 :]


def _described(pixels: np.ndarray, metadata: Metadata) -> pyvips.Image:
    """The pixels as libvips sees them, without a copy, with their resolution and profile."""
    height, width, channels = pixels.shape
    grey, deep = split_alpha(pixels)[0].shape[2] == 1, pixels.dtype == np.uint16
    image = pyvips.Image.new_from_memory(
        np.ascontiguousarray(pixels).data, width, height, channels, "ushort" if deep else "uchar"
    ).copy(
        interpretation=(("srgb", "rgb16"), ("b-w", "grey16"))[grey][deep],
        xres=metadata.dpi[0] / 25.4,
        yres=metadata.dpi[1] / 25.4,
    )
    if metadata.profile_space == (b"GRAY" if grey else b"RGB "):
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", metadata.icc)
    return image


def _png(image: pyvips.Image, exif: bytes) -> bytes:
    png = image.pngsave_buffer(compression=2, filter="up", keep="icc")
    if not exif:
        return png
    body = b"eXIf" + exif.removeprefix(EXIF_PREFIX)
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    header_end = 33
    return b"".join((png[:header_end], chunk, memoryview(png)[header_end:]))


def _tiff(image: pyvips.Image, metadata: Metadata) -> bytes:
    tiff = image.tiffsave_buffer(compression="deflate", level=1, resunit="inch", keep="icc")
    if not metadata.exif():
        return tiff
    # libvips writes no EXIF into a TIFF, so a new directory of tags goes in front of the file.
    # Pillow moves the offsets of the strips on by that directory's length.
    return metadata.exif(read_tags(tiff)).removeprefix(EXIF_PREFIX) + tiff


def _lossy(image: pyvips.Image, kind: str, metadata: Metadata) -> bytes:
    if max(image.width, image.height) > _LONGEST_SIDE[kind]:
        raise GrabsegError(f"{kind} holds {_LONGEST_SIDE[kind]} pixels a side; use PNG or TIFF")
    if kind == "JPEG" and image.hasalpha():
        image = image.flatten(background=65535 if image.format == "ushort" else 255)
    pixels = to_depth(image.numpy().reshape(image.height, image.width, -1), np.uint8)
    icc = metadata.icc if image.get_typeof("icc-profile-data") else None
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0] if image.bands == 1 else pixels).save(
        file, kind, icc_profile=icc, dpi=metadata.dpi, exif=metadata.exif(), **_LOSSY_OPTIONS[kind]
    )
    return file.getvalue()
