"""Frames that are read only when they are needed, a few at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import naming
from grabseg.pixels import checked

Item = TypeVar("Item")
Value = TypeVar("Value")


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
