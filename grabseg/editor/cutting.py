"""Cutting one photo in the editor."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from grabseg.box import Box
from grabseg.editor import cut_corrections
from grabseg.editor.commands import flags
from grabseg.editor.cut_edges import sharpened
from grabseg.editor.hints import Hints, Stroke, rescaled
from grabseg.editor.job import Labelling, Mark, Objective, Opening, Rendering, draft_shape
from grabseg.editor.views import shrunk
from grabseg.errors import GrabsegError, naming
from grabseg.io.encoders import encode_picture
from grabseg.io.hints import read_labels, read_scribbles
from grabseg.io.images import read_header, read_picture
from grabseg.palette import NAMED
from grabseg.pixels import split_alpha, to_depth
from grabseg.segment.cut import cut
from grabseg.segment.labelling import segment
from grabseg.segment.options import CutOptions
from grabseg.segment.subject import BACKGROUND_STROKE, OBJECT_STROKE

MAX_OBJECTS = 255

_FINE_PIXELS = 250_000
"""A change within this many pixels of the photo is quick enough at full size."""

_BOX_MARGIN = 0.1
"""The room around an object that was saved without a box, as a share of its size."""


class Cutting:
    """The `Job` of cutting objects or regions out of a photo."""

    command, ending, label_count = "cut", ".cutout.png", len(NAMED)

    def __init__(
        self, path: Path, options: CutOptions, *, matte: bool = False, keep_location: bool = False
    ) -> None:
        self.paths: Sequence[Path] = [path]
        self.stem, self.options = path.stem, options
        self.matte, self.keep_location = matte, keep_location
        width, height, self.metadata, _ = read_header(path)
        self.shape = height, width
        self.draft_shape = draft_shape(self.shape)

    def opened(self, opening: Opening) -> Labelling:
        with naming(self.paths[0]):
            boxes = tuple(Box.within(numbers, self.shape) for numbers in opening.boxes)
        scribbles = read_scribbles(opening.scribbles, self.shape) if opening.scribbles else None
        labels = read_labels(opening.start, self.shape) if opening.start else None
        numbers = [int(given.max()) for given in (scribbles, labels) if given is not None]
        _check_count(max([len(boxes), *numbers]))
        hints = Hints(self.shape, boxes).over(scribbles, self.draft_shape)
        if labels is None:
            return self.solved(hints)
        with naming(opening.start):
            return _with_boxes(Labelling(hints, labels.astype(np.uint8)))

    def solved(self, hints: Hints) -> Labelling:
        if not hints.boxes and not hints.underlay:
            return Labelling(hints, np.zeros(self.draft_shape, np.uint8))
        scribbles = hints.scribbles(self.shape)
        found = segment(self._pixels(self.shape), hints.boxes, scribbles, self.options)
        return Labelling(replace(hints, boxes=tuple(found.boxes)), found.labels)

    def is_fine(self, mark: Mark) -> bool:
        if isinstance(mark, Stroke):
            return (2 * cut_corrections.reach(mark)) ** 2 < _FINE_PIXELS
        return isinstance(mark, Box) and mark.area < _FINE_PIXELS

    def corrected(self, before: Labelling, mark: Mark) -> Labelling:
        if isinstance(mark, Objective):
            raise GrabsegError("only a montage has an objective")
        _check_count(len(before.hints.boxes) + isinstance(mark, Box))
        pixels = self._pixels(before.labels.shape)
        after = cut_corrections.corrected(pixels, before, mark, self.options)
        return after._replace(labels=_visible(after.labels, pixels, after))

    def sharpened(self, draft: Labelling, cells: Box) -> np.ndarray:
        pixels, window = self._pixels(self.shape), rescaled(cells, self.draft_shape, self.shape)
        return _visible(sharpened(pixels, draft, cells, self.options), pixels[window.slices], draft)

    def rendered(self, labelling: Labelling) -> Rendering:
        hints, labels = labelling
        pixels, scribbles = self._pixels(labels.shape), hints.scribbles(labels.shape)
        boxes, strokes = hints.boxes_at(labels.shape), scribbles if scribbles.any() else None
        result = cut(pixels, boxes, strokes, init=labels, iterations=0, matte=self.matte)
        return Rendering(result.image, result.labels)

    def encoded(self, image: np.ndarray) -> bytes:
        return encode_picture(image, ".png", self.metadata, location=self.keep_location)

    def source(self, index: int, *, full: bool) -> np.ndarray:
        return self._pixels(self.shape if full else self.draft_shape)

    def thumbnail(self, index: int) -> np.ndarray:
        return read_picture(self.paths[0]).pixels

    def doubt(self, draft: Labelling) -> np.ndarray:
        """A grey picture of the chance that a pixel of the draft is wrong; white is even odds."""
        hints, labels = draft
        if not labels.any():
            return np.zeros_like(labels)
        hinted = hints.boxes_at(labels.shape), hints.scribbles(labels.shape)
        once, pixels = replace(self.options, iterations=1), self._pixels(labels.shape)
        chance = segment(pixels, *hinted, once, init=labels, uncertainty=True).probability
        assert chance is not None
        shown = np.isin(labels, self.described(draft)["shown"])
        return to_depth(2 * np.abs(chance - shown), np.uint8)

    def arguments(self, hints: Hints) -> tuple[list[str], list[str]]:
        rendering = [word for box in hints.boxes for word in ("--box", str(box))]
        rendering += ["--matte"] * self.matte + ["--keep-location"] * self.keep_location
        return rendering, flags(self.options)

    def described(self, draft: Labelling) -> dict[str, Any]:
        regions = cut_corrections.are_regions(draft)
        shown = [int(draft.labels.min())] if regions else range(1, int(draft.labels.max()) + 1)
        return {"regions": regions, "shown": list(shown)}

    def warm_up(self) -> None:
        """Make a cut and a correction, so that importing and compiling are behind the user."""
        height, width = self.shape
        middle = Box.within((width / 4, height / 4, width / 2, height / 2), self.shape)
        stroke = Stroke(BACKGROUND_STROKE, 1, np.array([middle[:2], (width / 2, height / 2)]))
        self.corrected(self.corrected(self.solved(Hints(self.shape)), middle), stroke)

    def _pixels(self, shape: Sequence[int]) -> np.ndarray:
        photo = _decoded(self)
        return photo.full if shape == self.shape else photo.draft


class _Photo(NamedTuple):
    full: np.ndarray
    draft: np.ndarray


@lru_cache(maxsize=2)
def _decoded(job: Cutting) -> _Photo:
    """Only the photos used last stay in memory, however many are open."""
    pixels = read_picture(job.paths[0]).pixels
    if pixels.shape[:2] != job.shape:
        raise GrabsegError(f"{job.paths[0]}: changed while it was in use")
    return _Photo(pixels, shrunk(pixels, job.draft_shape))


def _visible(labels: np.ndarray, pixels: np.ndarray, whole: Labelling) -> np.ndarray:
    """A stroke can cross a transparent part, but the saved object never does."""
    alpha = split_alpha(pixels)[1]
    return labels if alpha is None or cut_corrections.are_regions(whole) else labels * (alpha > 0)


def _check_count(count: int) -> None:
    if count > MAX_OBJECTS:
        raise GrabsegError(f"the editor takes {MAX_OBJECTS} objects a photo, not {count}")


def _with_boxes(saved: Labelling) -> Labelling:
    """Correcting an object needs its box or its strokes, which a label map alone lacks."""
    hints, labels = saved
    scribbles, count = hints.scribbles(hints.shape), int(labels.max())
    if cut_corrections.are_regions(saved):
        return saved
    if scribbles.max() > BACKGROUND_STROKE:
        raise GrabsegError("holds objects, but the strokes mark three or more regions")
    if hints.boxes and count > len(hints.boxes):
        raise GrabsegError(f"holds {count} objects; give each its --box, or give none")
    if hints.boxes or (count == 1 and (scribbles == OBJECT_STROKE).any()):
        return saved
    tight = [Box.around(labels == number) or Box(0, 0, 1, 1) for number in range(1, count + 1)]
    boxes = [b.grown(_BOX_MARGIN * b.width, _BOX_MARGIN * b.height, hints.shape) for b in tight]
    return Labelling(replace(hints, boxes=tuple(boxes)), labels)
