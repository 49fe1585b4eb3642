"""Recognising a picture's format by its first bytes, and opening it with the right decoder."""

import io
import logging
import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyvips
from PIL import BmpImagePlugin, PpmImagePlugin
from PIL.ExifTags import Base

from grabseg.errors import GrabsegError
from grabseg.io.metadata import read_tags

MAX_PIXELS = 500_000_000
TIFF_SIGNATURE = re.compile(rb"II[*+]\x00|MM\x00[*+]")
RAW_ADVICE = "is a camera RAW file; export a TIFF from your RAW converter and use that"
_LAB_CODES = 8, 9, 10
_RAW_SIGNATURE = re.compile(rb"II\*\x00.{4}CR|FUJIFILMCCD|IIR[OS]|IIU\x00|.{4}ftypcrx ", re.DOTALL)

# libvips would keep decoded pictures alive in its cache, and print what we raise anyway.
pyvips.cache_set_max(0)
logging.getLogger("pyvips").addHandler(logging.NullHandler())


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise GrabsegError(f"is {width}x{height}; the limit is {MAX_PIXELS // 10**6} megapixels")


def _with_libvips(loader: str, data: bytes, **options: object) -> pyvips.Image:
    source = pyvips.Source.new_from_memory(data)
    image = pyvips.Operation.call(
        f"{loader}_source", source, access="sequential", fail_on="error", **options
    )
    _check_size(image.width, image.height)
    return image


def _tiff(data: bytes) -> pyvips.Image:
    """Most RAW files are TIFFs whose first picture is a thumbnail, and say so in its tags."""
    tags = read_tags(data)
    if Base.DNGVersion in tags or tags.get(Base.NewSubfileType) == 1:
        raise GrabsegError(RAW_ADVICE)
    if tags.get(Base.PhotometricInterpretation) in _LAB_CODES:
        raise GrabsegError("is in Lab colour; convert it to RGB")
    # libvips's own limit refuses the single-strip files that Photoshop writes; ours still holds.
    image = _with_libvips("tiffload", data, unlimited=True)
    # Only the first extra channel can be alpha; one of unspecified meaning is a saved selection.
    extras = np.atleast_1d(tags.get(Base.ExtraSamples, ()))
    return image[: image.bands - len(extras) + bool(extras[:1].any())]


def _heic(data: bytes) -> pyvips.Image:
    import pillow_heif

    heif = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    _check_size(*heif.size)
    image = pyvips.Image.new_from_array(np.array(heif), interpretation="auto").copy()
    for field, key in ("icc-profile-data", "icc_profile"), ("exif-data", "exif"):
        if heif.info.get(key):
            image.set_type(pyvips.GValue.blob_type, field, heif.info[key])
    image.set_type(pyvips.GValue.gint_type, "orientation", 1)  # libheif has turned it already.
    return image


def _with_pillow(decoder: Callable, data: bytes) -> pyvips.Image:
    image = decoder(io.BytesIO(data))
    _check_size(*image.size)
    pixels = np.asarray(image.convert("RGB") if image.mode in ("1", "P") else image)
    pixels = pixels.astype(np.uint16) if image.mode == "I" else pixels
    return pyvips.Image.new_from_array(pixels, interpretation="auto")


_DECODERS: dict[bytes, Callable[[bytes], pyvips.Image]] = {
    rb"\xff\xd8\xff": partial(_with_libvips, "jpegload"),
    rb"\x89PNG": partial(_with_libvips, "pngload"),
    TIFF_SIGNATURE.pattern: _tiff,
    rb"RIFF.{4}WEBP": partial(_with_libvips, "webpload"),
    rb".{4}ftyp.{0,24}avi[fs]": partial(_with_libvips, "heifload"),
    rb".{4}ftyp(hei|hev|mif1|msf1)": _heic,
    rb"GIF8": partial(_with_libvips, "gifload"),
    rb"BM.{4}\x00{4}": partial(_with_pillow, BmpImagePlugin.BmpImageFile),
    rb"P[1-6]\s": partial(_with_pillow, PpmImagePlugin.PpmImageFile),
}


def decoder_for(start: bytes) -> Callable[[bytes], pyvips.Image]:
    """The function that opens files which begin with these bytes."""
    if not start:
        raise GrabsegError("is empty")
    if _RAW_SIGNATURE.match(start):
        raise GrabsegError(RAW_ADVICE)
    for signature, decoder in _DECODERS.items():
        if re.match(signature, start, re.DOTALL):
            return decoder
    raise GrabsegError("is not a JPEG, PNG, TIFF, WebP, AVIF, HEIC, GIF, BMP or PNM picture")
