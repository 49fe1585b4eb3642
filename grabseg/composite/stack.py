"""A stack made ready for labelling: placed on one canvas, aligned, and even in exposure.

Only reduced copies stay in memory. Work at full size passes over the frames one after another,
and decodes them again unless all of them fit in a fixed allowance.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from grabseg.composite.align import MatchTree, warped
from grabseg.composite.exposure import Tone, centred, match_exposures
from grabseg.composite.frames import Frame, canvas_of, have_offsets, in_parallel
from grabseg.composite.layers import Layer, half_shape
from grabseg.errors import GrabsegError
from grabseg.pixels import rgb8, to_depth

Value = TypeVar("Value")

Progress = Callable[[Iterator, str, int], Iterable]
"""Wraps the steps of one pass over the frames, given the pass's name and its length."""

MAX_FRAMES = 1000

_REDUCED_FRAME_PIXELS, _REDUCED_STACK_PIXELS = 2_200_000, 48_000_000
"""The most pixels in one reduced frame, and in all of them together."""

_KEPT_BYTES = 600_000_000
"""A stack that decodes to more than this is decoded anew for each pass."""

_PIXELS_IN_FLIGHT = 50_000_000
"""Each thread holds a frame, so large frames get few threads however many cores there are."""


class Stack:
    """Frames prepared once, to be labelled and rendered any number of times.

    The arguments are those of `grabseg.montage`. Frames are counted from 1 in `reference` and in
    labels, and from 0 as an index into the lists here.
    """

    def __init__(
        self,
        frames: Iterable[ArrayLike | Frame],
        *,
        reference: int = 1,
        align: bool = True,
        blend: bool = True,
        progress: Progress = lambda steps, _name, _count: steps,
    ) -> None:
        self.frames = [Frame.of(frame, number) for number, frame in enumerate(frames, 1)]
        if not 2 <= len(self) <= MAX_FRAMES:
            raise GrabsegError(f"a montage takes 2 to {MAX_FRAMES} frames, not {len(self)}")
        self.check_numbers("the reference is", reference)
        self.reference, self.blend, self._progress = reference - 1, blend, progress
        self._canvas = canvas_of(self.frames, reference)
        self.shape = (self._canvas.height, self._canvas.width)
        self.halvings = _halvings(self.frames)
        self.motions: list[np.ndarray | None] = [None] * len(self)
        self.tones = [Tone()] * len(self)
        self.memo: dict[str, list[np.ndarray]] = {}
        """The costs of the objective used last, since they do not depend on strokes."""
        self._decoded: dict[int, Layer] = {}
        self._finished: dict[int, Layer] = {}
        """A kept frame moves here from `_decoded` once it has been resampled."""
        self.reduced = self._survey()
        """Every frame as 8-bit RGB, on the canvas halved `halvings` times."""
        if align and not self.layered:
            self._align()
        elif not have_offsets(self.frames):
            self._check_sizes()
        if blend:
            self._even_exposure()

    def __len__(self) -> int:
        return len(self.frames)

    def check_numbers(self, subject: str, *numbers: int) -> None:
        """Refuse a frame number that the stack does not have."""
        for number in numbers:
            if not 1 <= number <= len(self):
                raise GrabsegError(f"{subject} frame {number}, but frames run 1 to {len(self)}")

    def shape_at(self, halvings: int) -> tuple[int, int]:
        return reduce(lambda shape, _: half_shape(shape), range(halvings), self.shape)

    def aligned(self, index: int) -> Layer:
        """A frame on the canvas at full size, in the depth and channels of the result."""
        if index in self._finished:
            return self._finished[index]
        kept = self._decoded.pop(index, None)
        layer, motion = kept or self._read(index)[0], self.motions[index]
        colour = to_depth(layer.colour, self.dtype)
        if colour.shape[2] < self.channels:
            colour = cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB)
        layer = layer._replace(colour=colour)
        if motion is not None:
            layer = warped(layer, motion, self.frames[index].shape, self.shape, 0)
        if kept:
            self._finished[index] = layer
        return layer

    def compared(self, index: int) -> Layer:
        """A frame at full size as the costs see it: 8-bit RGB of even exposure."""
        if not self.halvings:
            return self.reduced[index]
        layer = self.aligned(index)
        return layer._replace(colour=self.tones[index].applied(rgb8(layer.colour)))

    def each(
        self, name: str, work: Callable[[int], Value], indices: Sequence[int] | None = None
    ) -> Iterator[tuple[int, Value]]:
        """One pass over the frames, or over some: each index with the result of its work."""
        indices = range(len(self)) if indices is None else indices
        threads = max(_PIXELS_IN_FLIGHT // int(np.prod(self.frames[0].shape)), 2)
        steps = in_parallel(lambda index: (index, work(index)), indices, min(threads, 8))
        return iter(self._progress(steps, name, len(indices)) if indices else ())

    def _read(self, index: int) -> tuple[Layer, bool]:
        """A frame as it is stored, and whether some of it is transparent."""
        frame = self.frames[index]
        x, y = frame.offset or (0, 0)
        layer = Layer.of(frame.read(), x - self._canvas.x, y - self._canvas.y)
        return layer, layer.cover is not None or layer.colour.shape[:2] != frame.shape

    def _survey(self) -> list[Layer]:
        """Read every frame for the first time: note its kind, and make its reduced copy."""

        def read(index: int) -> tuple[Layer, bool, Layer]:
            layer, transparent = self._read(index)
            small = layer._replace(colour=rgb8(layer.colour))
            for halvings in range(self.halvings):
                small = small.halved(self.shape_at(halvings))
            return layer, transparent, small

        self.dtype, self.channels = np.dtype(np.uint8), 1
        self.layered = have_offsets(self.frames)
        reduced, kept_bytes = [], 0
        for index, (layer, transparent, small) in self.each("reading", read):
            self.dtype = np.promote_types(self.dtype, layer.colour.dtype)
            self.channels = max(self.channels, layer.colour.shape[2])
            self.layered |= transparent
            kept_bytes += layer.colour.nbytes + (0 if layer.cover is None else layer.cover.nbytes)
            self._decoded[index] = layer
            if kept_bytes > _KEPT_BYTES:
                self._decoded.clear()
            reduced.append(small)
        return reduced

    def _align(self) -> None:
        tree = MatchTree(self.frames, self.reduced, self.reference)
        tree.links.update(self.each("aligning", tree.anchor, tree.outwards))
        self.motions = tree.motions(self.halvings)
        self._check_sizes()

        moves = {index: motion for index, motion in enumerate(self.motions) if motion is not None}

        def resample(index: int) -> Layer:
            if self.halvings:
                size = self.frames[index].shape
                return warped(self.reduced[index], moves[index], size, self.shape, self.halvings)
            layer = self.aligned(index)
            return layer._replace(colour=rgb8(layer.colour))

        for index, layer in self.each("resampling", resample, list(moves)):
            self.reduced[index] = layer

    def _check_sizes(self) -> None:
        for frame, motion in zip(self.frames, self.motions, strict=True):
            if motion is None and frame.shape != self.shape:
                raise GrabsegError(
                    f"{frame.name}: is {frame.shape[1]}x{frame.shape[0]}, but the reference frame "
                    f"is {self.shape[1]}x{self.shape[0]}; only alignment can match other sizes"
                )

    def _even_exposure(self) -> None:
        shape = self.shape_at(self.halvings)
        self.tones = match_exposures(self.reduced, shape, self.reference)
        if 2 * self.reduced[self.reference].box.area < shape[0] * shape[1]:
            self.tones = centred(self.tones)  # One end of a panorama is no standard for the rest.
        for index, (layer, tone) in enumerate(zip(self.reduced, self.tones, strict=True)):
            self.reduced[index] = layer._replace(colour=tone.applied(layer.colour))


def _halvings(frames: Sequence[Frame]) -> int:
    """How often to halve the frames so that all of them can stay in memory."""
    areas = [frame.shape[0] * frame.shape[1] for frame in frames]
    excess = max(max(areas) / _REDUCED_FRAME_PIXELS, sum(areas) / _REDUCED_STACK_PIXELS, 1)
    return int(np.ceil(np.log2(excess) / 2))
