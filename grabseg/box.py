"""Rectangles of whole pixels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grabseg.errors import GrabsegError


class Box(NamedTuple):
    """A rectangle, measured from the top left of the upright picture."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def within(cls, numbers: Sequence[float], shape: Sequence[int]) -> "Box":
        """Round `x, y, width, height` outwards, and clip it to a picture of the given shape."""
        try:
            x, y, width, height = (float(number) for number in numbers)
        except (TypeError, ValueError):
            raise GrabsegError(f"a box is four numbers x,y,width,height, not {numbers!r}") from None
        name = f"the box {x:g},{y:g},{width:g},{height:g}"
        if not math.isfinite(x + y + width + height):
            raise GrabsegError(f"{name} is not made of finite numbers")
        if width <= 0 or height <= 0:
            raise GrabsegError(f"{name} has no area; a box is x,y,width,height")
        # Boxes converted from fractions of the picture miss whole pixels by rounding error.
        slack = min(0.01, width / 4, height / 4)
        left, right = max(math.floor(x + slack), 0), min(math.ceil(x + width - slack), shape[1])
        top, bottom = max(math.floor(y + slack), 0), min(math.ceil(y + height - slack), shape[0])
        if right <= left or bottom <= top:
            raise GrabsegError(f"{name} lies outside the {shape[1]}x{shape[0]} picture")
        return cls(left, top, right - left, bottom - top)

    @classmethod
    def around(cls, mask: np.ndarray) -> "Box | None":
        """The smallest box that holds every set pixel, or None if there is none."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not len(rows):
            return None
        x, y = int(columns[0]), int(rows[0])
        return cls(x, y, int(columns[-1]) + 1 - x, int(rows[-1]) + 1 - y)

    @property
    def slices(self) -> tuple[slice, slice]:
        """The index of this box in a picture: `picture[box.slices]`."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    @property
    def area(self) -> int:
        return self.width * self.height

    def grown(self, dx: float, dy: float, shape: Sequence[int]) -> "Box":
        """This box with a margin on every side, clipped to the picture."""
        margins = (self.x - dx, self.y - dy, self.width + 2 * dx, self.height + 2 * dy)
        return Box.within(margins, shape)

    def union(self, other: "Box") -> "Box":
        """The smallest box that holds both."""
        x, y = min(self.x, other.x), min(self.y, other.y)
        right = max(self.x + self.width, other.x + other.width)
        bottom = max(self.y + self.height, other.y + other.height)
        return Box(x, y, right - x, bottom - y)

    def relative_to(self, window: "Box") -> "Box":
        """This box in the coordinates of a window of the picture."""
        return self._replace(x=self.x - window.x, y=self.y - window.y)

    def __str__(self) -> str:
        return f"{self.x},{self.y},{self.width},{self.height}"
