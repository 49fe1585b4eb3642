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
from grabseg.editor.locality import spread
from grabseg.editor.views import shrunk
from grabseg.errors import GrabsegError
from grabseg.io.encoders import encode_picture
from grabseg.io.hints import read_labels, read_scribbles
from grabseg.io.stacks import open_frames
from grabseg.pyramid import near_boundary, resize_labels

MAX_FRAMES = 255

_DRAFT_STACK_PIXELS = 48_000_000
"""A deep stack gets a smaller draft, so that all of it stays in memory."""

_REACH = 0.25
"""How far a stroke can change the labels, as a share of the picture's size."""

_BAND = 2
"""In pixels of the draft: how far a seam may move at full size."""

_VOTED = "common", "different"
"""A stroke overrules the frames' vote, which would only pull the seam tight around it."""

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

    def is_fine(self, mark: Mark) -> bool:
        return False

    def corrected(self, before: Labelling, mark: Mark) -> Labelling:
        if isinstance(mark, Box):
            raise GrabsegError("a montage takes strokes, not boxes")
        if isinstance(mark, Objective):
            return self.solved(replace(before.hints, keep=mark.keep))
        hints, labels = before.hints.adding(mark), before.labels.copy()
        marked, reach = mark.covered(labels.shape, self.shape), _REACH * labels.size**0.5
        if (extent := Box.around(marked)) is None:
            return Labelling(hints, labels)
        free = extent.grown(reach, reach, labels.shape)
        window, scribbles = free.grown(1, 1, labels.shape), hints.scribbles(labels.shape)
        strokes = labels.copy()  # Beyond the reach, labels are held as if they were painted.
        strokes[free.slices] = scribbles[free.slices]
        options = replace(self.options, keep="any" if hints.keep in _VOTED else hints.keep)
        part = labels[window.slices]
        taken = _relabelled(self.draft, window, part, strokes[window.slices], options) == mark.label
        part[spread(taken & (part != mark.label), taken & marked[window.slices])] = mark.label
        return Labelling(hints, labels)

    def sharpened(self, draft: Labelling, cells: Box) -> np.ndarray:
        window = rescaled(cells, self.draft_shape, self.shape)
        part, shape = draft.labels[cells.slices], (window.height, window.width)
        held = resize_labels(part * ~near_boundary(part, _BAND), shape)
        scribbles = draft.hints.scribbles(self.shape)[window.slices]
        strokes, options = np.where(scribbles, scribbles, held), replace(self.options, keep="any")
        return _relabelled(self.stack, window, resize_labels(part, shape), strokes, options)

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
    stack: Stack, window: Box, labels: np.ndarray, strokes: np.ndarray, options: MontageOptions
) -> np.ndarray:
    """A montage of one window, from the frames in use there."""
    counts = np.bincount(labels.ravel(), minlength=len(stack) + 1)[1:]
    wanted = counts > 0
    wanted[strokes[strokes > 0] - 1] = True
    indices = np.flatnonzero(wanted)
    if len(indices) < 2:
        return labels
    frames = [
        Frame(stack.frames[i].name, labels.shape, partial(_excerpt, stack, i, window))
        for i in indices.tolist()
    ]
    part = Stack(frames, reference=int(counts[indices].argmax()) + 1, align=False, blend=False)
    rank_of = np.cumsum([0, *wanted], dtype=np.uint8)
    ranks = combine(part, options, scribbles=rank_of[strokes], init=rank_of[labels]).labels
    return np.array([0, *(indices + 1)], np.uint8)[ranks]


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
