"""The steps of the work on one picture, for undo and redo."""

import itertools
import zlib
from collections.abc import Iterator

import numpy as np

from grabseg.editor.hints import Shape
from grabseg.editor.job import Labelling
from grabseg.errors import GrabsegError
from grabseg.pyramid import resize_labels

_numbers = itertools.count()


class _Packed:
    """Labels that are kept compressed, since a history holds many."""

    def __init__(self, labels: np.ndarray) -> None:
        self.shape, self.data = labels.shape, zlib.compress(labels.tobytes(), 1)

    def labels(self) -> np.ndarray:
        return np.frombuffer(bytearray(zlib.decompress(self.data)), np.uint8).reshape(self.shape)


class Step:
    """The hints and the draft's labels after one action, and the full-size ones once known."""

    def __init__(self, labelling: Labelling, draft_shape: Shape, parent: "Step | None") -> None:
        self.number, self.parent, self.hints = next(_numbers), parent, labelling.hints
        self._draft = _Packed(resize_labels(labelling.labels, draft_shape))
        self._full: _Packed | None = None
        self._blank = not labelling.labels.any()
        if labelling.labels.shape == self.hints.shape:
            self.finish(labelling.labels)

    @property
    def draft(self) -> Labelling:
        return Labelling(self.hints, self._draft.labels())

    @property
    def full(self) -> Labelling | None:
        if self._blank:
            return Labelling(self.hints, np.zeros(self.hints.shape, np.uint8))
        return Labelling(self.hints, self._full.labels()) if self._full else None

    def finish(self, labels: np.ndarray) -> None:
        self._full = _Packed(labels)

    def lineage(self) -> Iterator["Step"]:
        """This step and those before it, latest first."""
        step: Step | None = self
        while step:
            yield step
            step = step.parent


class History:
    """A line of steps, and a place in it."""

    def __init__(self, first: Labelling, draft_shape: Shape) -> None:
        self._draft_shape = draft_shape
        self.current = self.first = Step(first, draft_shape, None)
        self.undone: list[Step] = []

    def add(self, labelling: Labelling) -> None:
        self.current, self.undone = Step(labelling, self._draft_shape, self.current), []

    def undo(self) -> None:
        if self.current.parent:
            self.undone.append(self.current)
            self.current = self.current.parent

    def redo(self) -> None:
        if self.undone:
            self.current = self.undone.pop()

    def step(self, number: int) -> Step:
        for step in itertools.chain(self.current.lineage(), self.undone):
            if step.number == number:
                return step
        raise GrabsegError("the picture was changed in another tab; reload the page")
