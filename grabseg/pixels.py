"""Pictures as arrays: grey or RGB, with or without alpha, of uint8, uint16 or floats in 0-1."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from grabseg.errors import GrabsegError


def checked(image: ArrayLike) -> np.ndarray:
    """The picture as an (H, W, channels) array, or a refusal that says what is wrong with it."""
    pixels = np.asarray(image)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size:
        raise GrabsegError(f"a picture has shape (H, W) or (H, W, 1 to 4), not {pixels.shape}")
    if pixels.dtype.kind == "f":
        # Resampling overshoots a little; values far outside 0-1 mean another scale, or NaN.
        if not -0.5 <= pixels.min() <= pixels.max() <= 1.5:
            raise GrabsegError("a picture of floats holds values from 0 to 1")
    elif pixels.dtype not in (np.uint8, np.uint16):
        raise GrabsegError(f"a picture holds uint8, uint16 or floats in 0-1, not {pixels.dtype}")
    return pixels


def white(dtype: DTypeLike) -> float:
    """The value of full brightness, and of full opacity."""
    dtype = np.dtype(dtype)
    return 1.0 if dtype.kind == "f" else 2.0 ** (8 * dtype.itemsize) - 1


def split_alpha(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Views of the colour channels (H, W, 1 or 3) and of the alpha (H, W), if there is one."""
    if pixels.shape[2] in (2, 4):
        return pixels[..., :-1], pixels[..., -1]
    return pixels, None


def to_depth(pixels: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Scale values to another type's range, rounding to the nearest."""
    dtype = np.dtype(dtype)
    if pixels.dtype == dtype:
        return pixels
    scale = white(dtype) / white(pixels.dtype)
    if pixels.dtype == np.uint16 and dtype == np.uint8:  # Saves a float copy of a large photo.
        return cv2.convertScaleAbs(pixels, alpha=scale).reshape(pixels.shape)
    scaled = np.multiply(pixels, scale, dtype=np.float32)
    if dtype.kind != "f":
        np.rint(scaled.clip(0, white(dtype), out=scaled), out=scaled)
    return scaled.astype(dtype, copy=False)


def rgb8(pixels: np.ndarray) -> np.ndarray:
    """The colours as contiguous 8-bit RGB, which is what the models look at."""
    colour = to_depth(split_alpha(pixels)[0], np.uint8)
    if colour.shape[2] == 1:
        return cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB)
    return np.ascontiguousarray(colour)
