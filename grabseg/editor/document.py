"""One result being edited: its history, its full-size form and its saved files."""

import threading
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.editor.hints import Hints, Stroke, rescaled
from grabseg.editor.history import History, Step
from grabseg.editor.job import Job, Labelling, Mark, Opening, Rendering
from grabseg.editor.saving import Saver
from grabseg.editor.views import outlines
from grabseg.errors import GrabsegError
from grabseg.pyramid import resize_labels

MAX_STROKES = 2000

_SEAM = np.ones((7, 7), np.uint8)
"""In pixels of the draft: a change is sharpened with this much of its surroundings."""

_CONTEXT = 24
"""How many more pixels of the draft show the colours around a change."""


class Document:
    """The server keeps all work here, so that a page can be closed or reloaded at any time.

    Changes are made one at a time. Full-size work only reads steps, and so runs beside them.
    """

    def __init__(self, job: Job, folder: Path, opening: Opening | None = None) -> None:
        self.job, self._saver = job, Saver(job, folder)
        self.history = History(job.opened(opening or Opening()), job.draft_shape)
        self._saved: Step | None = None
        self._finishing = threading.RLock()

    @property
    def status(self) -> str:
        if self.history.current is self._saved:
            return "saved"
        return "untouched" if self.history.current is self.history.first else "unsaved"

    def add(self, mark: Mark) -> None:
        step = self.history.current
        if isinstance(mark, Stroke) and len(step.hints.strokes) >= MAX_STROKES:
            raise GrabsegError(f"the limit is {MAX_STROKES} strokes; save, and open that again")
        before = self.full(step) if self.job.is_fine(mark) else step.draft
        self.history.add(self.job.corrected(before, mark))

    def clear(self) -> None:
        self.history.add(
            self.job.solved(Hints(self.job.shape, keep=self.history.current.hints.keep))
        )

    def state(self) -> dict[str, Any]:
        """All that the page shows of the current step, in values that JSON can hold."""
        step = self.history.current
        draft, hints = step.draft, step.hints
        return {
            "step": step.number,
            "status": self.status,
            "canUndo": step.parent is not None,
            "canRedo": bool(self.history.undone),
            "boxes": hints.boxes,
            "strokes": [s._asdict() | {"points": s.points.ravel().tolist()} for s in hints.strokes],
            "underlay": self._underlay if hints.underlay else None,
            "outlines": outlines(draft.labels),
            **self.job.described(draft),
        }

    @cached_property
    def _underlay(self) -> dict[str, Any]:
        return outlines(self.history.first.hints.underlay[0])

    def full(self, step: Step) -> Labelling:
        """A step's labels at full size: those known last, sharpened where the draft has changed."""
        with self._finishing:
            base, known = next((s, full) for s in step.lineage() if (full := s.full))
            if base is not step:
                _update(known, base.draft, step.draft, self.job)
                step.finish(known.labels)
            return Labelling(step.hints, known.labels)

    def result(self, step: Step) -> Rendering:
        """The full-size result, which is both shown and saved."""
        with self._finishing:
            return _rendered(self, step)

    def save(self, step: Step) -> dict[str, Any]:
        with self._finishing:
            result = self.result(step)
            if not result.labels.any():
                raise GrabsegError("nothing is cut out yet; drag a box around an object")
            report = self._saver.save(step.hints, result)
            self._saved = step
            return report


@lru_cache(maxsize=1)
def _rendered(document: Document, step: Step) -> Rendering:
    return document.job.rendered(document.full(step))


def _update(full: Labelling, old: Labelling, new: Labelling, job: Job) -> None:
    """Carry the changes from the old draft to the new one over to the old full-size labels."""
    shape = new.labels.shape
    changed = old.labels != new.labels
    # A thin stroke can be obeyed in the draft already, and yet not at full size.
    for stroke in new.hints.strokes[len(old.hints.strokes) :]:
        changed |= stroke.covered(shape, job.shape)
    changed = cv2.dilate(changed.view(np.uint8), _SEAM)
    if extent := Box.around(changed):
        cells = extent.grown(_CONTEXT, _CONTEXT, shape)
        part = full.labels[rescaled(cells, shape, job.shape).slices]
        where = resize_labels(changed[cells.slices], part.shape) > 0
        np.copyto(part, job.sharpened(new, cells), where=where)
