"""Scribbles, trimaps and label maps."""

import io
import logging
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageOps, PngImagePlugin

from grabseg.errors import GrabsegError, naming
from grabseg.io.images import Source, decode_picture, name_of, picture_bytes
from grabseg.io.painted import flat, is_grey, painted_numbers, palette_numbers
from grabseg.palette import NAMED, PALETTE
from grabseg.pixels import rgb8, split_alpha, to_depth, white

log = logging.getLogger(__name__)

_HOW_TO_SCRIBBLE = (
    "paint on a transparent layer over the photo (green 1, red 2, blue 3) and save that layer, "
    "at the photo's size, as PNG"
)
_HOW_TO_TRIMAP = "paint the object white, the background black and the unsure edge grey, as PNG"
_LIGHT = 0.75  # Of white: a grey file that gets this light is a painting, not a map of numbers.


def read_scribbles(source: Source, shape: Sequence[int]) -> np.ndarray:
    """Strokes as (H, W) numbers: 0 is unmarked and k marks region k."""
    with naming(name_of(source)):
        data = picture_bytes(source)
        pixels = _read_at_size(data, shape, _HOW_TO_SCRIBBLE)
        numbers = _palette_indices(data)
        if numbers is None:
            numbers = _grey_strokes(pixels)
        else:
            _warn_of_swapped_colours(numbers, pixels, source)
        if numbers is None:
            numbers = painted_numbers(pixels)
        if not numbers.any():
            raise GrabsegError(f"has no strokes; {_HOW_TO_SCRIBBLE}")
        return numbers


def read_labels(source: Source, shape: Sequence[int]) -> np.ndarray:
    """A label map as (H, W) numbers; one that an editor saved as RGB, or a mask, works too."""
    with naming(name_of(source)):
        data = picture_bytes(source)
        pixels = _read_at_size(data, shape, "use the label map that was made for this picture")
        # An editor may have saved our colours as RGB, or shuffled the palette.
        exact = palette_numbers(rgb8(pixels)) if pixels.shape[2] > 2 else np.array(-1)
        if exact.min() >= 0:
            return exact.astype(np.uint8)
        numbers = _palette_indices(data)
        if numbers is None:
            numbers = _grey_numbers(pixels)
        return painted_numbers(pixels) if numbers is None else numbers


def read_trimap(source: Source, shape: Sequence[int]) -> np.ndarray:
    """A trimap as (H, W) values: 0 is background, 255 object and 128 unknown."""
    with naming(name_of(source)):
        pixels = to_depth(_read_at_size(picture_bytes(source), shape, _HOW_TO_TRIMAP), np.uint8)
        grey, alpha = cv2.cvtColor(rgb8(pixels), cv2.COLOR_RGB2GRAY), split_alpha(pixels)[1]
        if alpha is not None:
            grey = cv2.multiply(grey, alpha, scale=1 / 255)
        if grey.max() < 255:
            raise GrabsegError(f"marks no object in pure white; {_HOW_TO_TRIMAP}")
        return _hardened(grey)


def encode_labels(labels: np.ndarray) -> bytes:
    """A label map, or scribbles, as a palette PNG; past 255 labels, as 16-bit grey."""
    file = io.BytesIO()
    if labels.max() > 255:
        image = Image.fromarray(labels.astype(np.uint16, copy=False))
    else:
        image = Image.fromarray(labels.astype(np.uint8, copy=False))
        image.putpalette(PALETTE.tobytes())
    image.save(file, "PNG", compress_level=2)
    return file.getvalue()


def _read_at_size(data: bytes, shape: Sequence[int], advice: str) -> np.ndarray:
    pixels = decode_picture(data).pixels
    if pixels.shape[:2] != tuple(shape[:2]):
        sizes = f"is {pixels.shape[1]}x{pixels.shape[0]}, but the picture is {shape[1]}x{shape[0]}"
        raise GrabsegError(f"{sizes}; {advice}")
    return pixels


def _palette_indices(data: bytes) -> np.ndarray | None:
    """The indices of a palette PNG, unless its palette only serves to compress a painting."""
    colour_type = 25
    if not data.startswith(b"\x89PNG") or data[colour_type] != 3:
        return None
    image = PngImagePlugin.PngImageFile(io.BytesIO(data))
    indices = np.array(ImageOps.exif_transpose(image))
    image.apply_transparency()
    entries = np.array(image.getpalette("RGBA")).reshape(-1, 4)
    counts = cv2.calcHist([indices], [0], None, [len(entries)], [0, len(entries)]).ravel()
    used, commonest = np.flatnonzero(counts), counts.argmax()
    colours = entries[:, :3]
    if (colours[used] == PALETTE[used]).all():
        return indices
    # A compressor orders the colours as it likes, and gives each shade of a soft edge an entry.
    empty = (entries[:, 3] == 0) | (colours.max(axis=1) == 0)
    reordered = (
        commonest > 0 and not empty[0] and (empty[commonest] or colours[commonest].min() == 255)
    )
    scattered = (used[1:] > len(NAMED)).all() and np.isin(colours[used], (0, 255)).all()
    return None if reordered or scattered or _has_soft_edges(indices, len(used)) else indices


def _has_soft_edges(indices: np.ndarray, count: int) -> bool:
    """Whether many indices are in use, most of them only in thin layers, one against the next."""
    if count <= len(NAMED):
        return False
    left, right = indices[:, :-1], indices[:, 1:]
    changes = left != right
    layered = np.mean((left[changes] > 0) & (right[changes] > 0)) > 0.25
    return bool(layered and len(np.unique(indices[flat(indices, 3)])) < count / 2)


def _warn_of_swapped_colours(numbers: np.ndarray, pixels: np.ndarray, source: Source) -> None:
    first = pixels[np.unravel_index(np.argmax(numbers == 1), numbers.shape)][:3]
    if numbers.max() > 1 and np.array_equal(first, PALETTE[2]):
        log.warning(
            "%s: a palette file counts by index, so its red strokes are 1, not 2; "
            "save it as RGBA to go by colour",
            name_of(source),
        )


def _grey_numbers(pixels: np.ndarray) -> np.ndarray | None:
    """The values of a grey file, unless it is white on black."""
    colour, alpha = split_alpha(pixels)
    if not is_grey(pixels):
        return None
    grey = colour[..., 0] if alpha is None else colour[..., 0] * (alpha > white(alpha.dtype) / 2)
    return np.ascontiguousarray(grey) if grey.max() < _LIGHT * white(grey.dtype) else None


def _grey_strokes(pixels: np.ndarray) -> np.ndarray | None:
    """The numbers of a grey file, without the rim of lower numbers that smoothing leaves."""
    numbers = _grey_numbers(pixels)
    if numbers is None:
        return None
    square = np.ones((3, 3), np.uint8)
    highest = cv2.dilate(numbers, square)
    rim = (numbers > 0) & (numbers < highest)
    # A smoothed stroke has a rim on all sides, where strokes that merely touch have a short one.
    outline = np.count_nonzero((numbers < highest) & (highest > 1))
    if np.count_nonzero(rim) < max(outline / 5, 8):
        return numbers
    peak = cv2.dilate(numbers, square, iterations=2)
    return np.where(rim, peak * (numbers > peak // 2), numbers)


def _hardened(grey: np.ndarray) -> np.ndarray:
    """Three levels; a soft edge between black or white and a flat grey splits at its middle."""
    trimap = np.full_like(grey, 128)
    trimap[grey == 0], trimap[grey == 255] = 0, 255
    flat_greys = grey[flat(grey, 5) & (trimap == 128)]
    if len(flat_greys):
        softness = np.ones((13, 13), np.uint8)
        trimap[(grey < flat_greys.min() / 2) & (cv2.erode(grey, softness) == 0)] = 0
        light = grey > (int(flat_greys.max()) + 255) / 2
        trimap[light & (cv2.dilate(grey, softness) == 255)] = 255
    return trimap
