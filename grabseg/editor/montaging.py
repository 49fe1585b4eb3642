"""Combining a stack in the editor."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.composite.frames import Frame
from grabseg.composite.layers import WHOLE, Layer, overlap
from grabseg.composite.montage import combine
from grabseg.composite.options import MontageOptions
from grabseg.composite.stack import Stack
from grabseg.editor.commands import flags
from grabseg.editor.hints import Hints, Shape, rescaled
from grabseg.editor.job import (
    DRAFT_PIXELS,
    Labelling,
    Mark,
    Objective,
    Opening,
    Rendering,
    draft_shape,
)
from grabseg.editor.locality import around_mark
from grabseg.editor.views import shrunk
from grabseg.errors import GrabsegError
from grabseg.io.encoders import encode_picture
from grabseg.io.hints import read_labels, read_scribbles
from grabseg.io.stacks import open_frames
from grabseg.pyramid import near_boundary, resize_labels

MAX_FRAMES = 255

_DRAFT_STACK_PIXELS = 12_000_000
"""A deep stack gets a smaller draft, since a stroke weighs every frame."""

_REACH = 0.2
"""How far a stroke can change the labels, as a share of the picture's size."""

_ONLY_RENDER = MontageOptions(iterations=0)


class Montaging:
    """The `Job` of combining frames into one picture."""

    command, stem, ending = "montage", "montage", ".png"

    def __init__(
        self,
        paths: Sequence[Path],
        options: MontageOptions,
        *,
        reference: int = 1,
        align: bool = True,
        blend: bool = True,
        keep_location: bool = False,
    ) -> None:
        if len(paths) > MAX_FRAMES:
            raise GrabsegError(f"the editor takes {MAX_FRAMES} frames, not {len(paths)}")
        self.paths, self.options, self.label_count = paths, options, len(paths)
        self.align, self.keep_location = align, keep_location
        frames, self.metadata = open_frames(paths, reference)
        self.stack = Stack(frames, reference=reference, align=align, blend=blend)
        self.shape = self.stack.shape
        pixels = min(DRAFT_PIXELS, _DRAFT_STACK_PIXELS / len(paths))
        self.draft_shape = draft_shape(self.shape, pixels)
        self.draft = _draft_of(self.stack, self.draft_shape)

    def opened(self, opening: Opening) -> Labelling:
        scribbles = read_scribbles(opening.scribbles, self.shape) if opening.scribbles else None
        start = read_labels(opening.start, self.shape) if opening.start else None
        options = self.options if start is None else replace(self.options, iterations=0)
        result = combine(self.stack, options, scribbles=scribbles, init=start)
        hints = Hints(self.shape, keep=result.keep).over(scribbles, self.draft_shape)
        return Labelling(hints, result.labels)

    def solved(self, hints: Hints) -> Labelling:
        options, scribbles = replace(self.options, keep=hints.keep), hints.scribbles(self.shape)
        return Labelling(hints, combine(self.stack, options, scribbles=scribbles).labels)

    def corrected(self, draft: Labelling, mark: Mark) -> Labelling:
        if isinstance(mark, Box):
            raise GrabsegError("a montage takes strokes, not boxes")
        if isinstance(mark, Objective):
            return self.solved(replace(draft.hints, keep=mark.keep))
        hints, labels = draft.hints.adding(mark), draft.labels.copy()
        marked, reach = mark.covered(labels.shape, self.shape), _REACH * labels.size**0.5
        if (extent := Box.around(marked)) is None:
            return Labelling(hints, labels)
        window = extent.grown(reach, reach, labels.shape)
        held = np.ones_like(marked)
        held[window.slices] = False
        window = window.grown(1, 1, labels.shape)
        before, scribbles = labels[window.slices], hints.scribbles(labels.shape)[window.slices]
        after = self._relabelled(self.draft, window, before, held[window.slices], scribbles, hints)
        labels[window.slices] = around_mark(before, after, marked[window.slices])
        return Labelling(hints, labels)

    def sharpened(self, draft: Labelling, cells: Box) -> np.ndarray:
        window = rescaled(cells, self.draft_shape, self.shape)
        part, shape = draft.labels[cells.slices], (window.height, window.width)
        held = resize_labels(near_boundary(part, 2).view(np.uint8), shape) == 0
        scribbles = draft.hints.scribbles(self.shape)[window.slices]
        rough = resize_labels(part, shape)
        return self._relabelled(self.stack, window, rough, held, scribbles, draft.hints)

    def rendered(self, labelling: Labelling) -> Rendering:
        stack = self.stack if labelling.labels.shape == self.shape else self.draft
        result = combine(stack, _ONLY_RENDER, init=labelling.labels)
        return Rendering(result.image, result.labels)

    def encoded(self, image: np.ndarray) -> bytes:
        return encode_picture(
            image, ".png", self.metadata, camera=True, location=self.keep_location
        )

    def source(self, index: int, *, full: bool) -> np.ndarray:
        stack = self.stack if full else self.draft
        return _excerpt(stack, index, Box(0, 0, *stack.shape[::-1]))

    def thumbnail(self, index: int) -> np.ndarray:
        return self.source(index, full=False)

    def arguments(self, hints: Hints) -> tuple[list[str], list[str]]:
        reference = self.stack.reference + 1
        rendering = ["--reference", str(reference)] * (reference != 1)
        rendering += ["--no-align"] * (not self.align) + ["--no-blend"] * (not self.stack.blend)
        rendering += ["--keep-location"] * self.keep_location
        return rendering, ["--montage", *flags(replace(self.options, keep=hints.keep))]

    def described(self, draft: Labelling) -> dict[str, Any]:
        return {"keep": draft.hints.keep}

    def _relabelled(
        self,
        stack: Stack,
        window: Box,
        labels: np.ndarray,
        held: np.ndarray,
        scribbles: np.ndarray,
        hints: Hints,
    ) -> np.ndarray:
        """A montage of one window, in which the held pixels keep their labels as if painted."""
        frames = [
            Frame(frame.name, labels.shape, partial(_excerpt, stack, index, window))
            for index, frame in enumerate(stack.frames)
        ]
        commonest = int(np.bincount(labels[::4, ::4].ravel(), minlength=2)[1:].argmax()) + 1
        part = Stack(frames, reference=commonest, align=False, blend=False)
        strokes = np.where(held & (scribbles == 0), labels, scribbles)
        options = replace(self.options, keep=hints.keep)
        return combine(part, options, scribbles=strokes, init=labels).labels


def _draft_of(stack: Stack, shape: Shape) -> Stack:
    """The aligned frames at the draft's size."""
    if shape == stack.shape:
        return stack
    canvas = Box(0, 0, *stack.shape_at(stack.halvings)[::-1])
    frames = [shrunk(_placed(layer, canvas), shape) for layer in stack.reduced]
    for frame in frames:
        frame[..., 3:] = np.where(frame[..., 3:] == WHOLE, WHOLE, 0)
    return Stack(frames, reference=stack.reference + 1, align=False, blend=stack.blend)


def _excerpt(stack: Stack, index: int, window: Box) -> np.ndarray:
    return _placed(stack.compared(index), window)


def _placed(layer: Layer, window: Box) -> np.ndarray:
    """A window of a layer's canvas: RGB, or RGBA if the layer leaves part of it without data."""
    shared = overlap(layer.box, window)
    if shared == window and layer.cover is None:
        return layer.colour[window.relative_to(layer.box).slices]
    pixels = np.zeros((window.height, window.width, 4), np.uint8)
    if shared:
        own = shared.relative_to(layer.box).slices
        pixels[shared.relative_to(window).slices] = cv2.merge(
            [layer.colour[own], layer.cover_map()[own]]
        )
    return pixels
