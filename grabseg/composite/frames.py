"""Frames that are read only when they are needed, a few at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from grabseg.box import Box
from grabseg.errors import GrabsegError, naming
from grabseg.pixels import checked

Item = TypeVar("Item")
Value = TypeVar("Value")

MAX_CANVAS_PIXELS = 1_000_000_000


class Frame(NamedTuple):
    """What is known of a frame before it is decoded, and how to decode it."""

    name: str
    shape: tuple[int, int]
    read: Callable[[], np.ndarray]  # gives (H, W, channels) pixels
    offset: tuple[int, int] | None = None  # x and y of a layer on a larger canvas

    @classmethod
    def of(cls, image: "ArrayLike | Frame", number: int) -> "Frame":
        """An array as the frame with this number, counted from 1."""
        if isinstance(image, Frame):
            return image
        with naming(f"frame {number}"):
            pixels = checked(image)
        if pixels.dtype == np.float16:  # OpenCV cannot resample these.
            pixels = pixels.astype(np.float32)
        return cls(f"frame {number}", (pixels.shape[0], pixels.shape[1]), lambda: pixels)


def canvas_of(frames: Sequence[Frame], reference: int) -> Box:
    """The reference frame's box, or the one that just holds layers with offsets."""
    if not have_offsets(frames):
        return Box(0, 0, *frames[reference - 1].shape[::-1])
    boxes = [Box(*(frame.offset or (0, 0)), *frame.shape[::-1]) for frame in frames]
    whole = reduce(Box.union, boxes)
    if whole.area > MAX_CANVAS_PIXELS:
        raise GrabsegError(
            f"the layers' offsets span {whole.width}x{whole.height} pixels, "
            f"past the limit of {MAX_CANVAS_PIXELS // 10**6} megapixels"
        )
    return whole


def have_offsets(frames: Sequence[Frame]) -> bool:
    """Some programs write the position 0, 0 into every TIFF, which makes no layers of them."""
    return any(any(frame.offset or ()) for frame in frames)


def in_parallel(
    work: Callable[[Item], Value], items: Iterable[Item], most_threads: int = 4
) -> Iterator[Value]:
    """Like `map`, on several cores, but never far ahead of whoever takes the results."""
    threads = min(os.cpu_count() or 1, most_threads)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Value]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
