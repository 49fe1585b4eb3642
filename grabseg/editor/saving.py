"""Saving a result with all that is needed to render it again or to continue it."""

import logging
import os
from pathlib import Path
from typing import Any

from grabseg.editor.commands import commands
from grabseg.editor.hints import Hints
from grabseg.editor.job import Job, Rendering
from grabseg.io.hints import encode_labels
from grabseg.io.outputs import Output, plan_outputs, write_atomically

log = logging.getLogger(__name__)


class Saver:
    """Writes one job's files into a folder. It replaces no file but those of its last save."""

    def __init__(self, job: Job, folder: Path) -> None:
        self.job, self.folder = job, folder
        self._plan = self._free_names()
        self._stamps: dict[Path, object] = {}

    def save(self, hints: Hints, result: Rendering) -> dict[str, Any]:
        """Write the files, and report their names and the commands that use them."""
        scribbles = hints.scribbles(hints.shape)
        contents = {
            "result": self.job.encoded(result.image),
            "labels": encode_labels(result.labels),
        }
        if scribbles.any():
            contents["scribbles"] = encode_labels(scribbles)
        files = self._names([*contents, "commands"])
        lines = commands(self.job, hints, files)
        contents["commands"] = os.fsencode(
            f"# Render again\n{lines['render']}\n\n# Continue editing\n{lines['edit']}\n"
        )
        for kind, path in files.items():
            write_atomically(path, contents[kind])
            self._stamps[path] = _stamp(path)
        log.info("wrote %s", ", ".join(map(str, files.values())))
        return {"files": {kind: str(path) for kind, path in files.items()}, **lines}

    def _names(self, kinds: list[str]) -> dict[str, Path]:
        """The names of the last save, if this one replaces all of it and nothing else."""
        wanted = {self._plan[kind] for kind in kinds}
        untouched = all(_stamp(path) == self._stamps.get(path) for path in self._plan.values())
        if not (untouched and wanted >= self._stamps.keys()):
            self._plan, self._stamps = self._free_names(), {}
        return {kind: self._plan[kind] for kind in kinds}

    def _free_names(self) -> dict[str, Path]:
        endings = {
            "result": self.job.ending,
            "labels": ".labels.png",
            "scribbles": ".scribbles.png",
            "commands": ".commands.txt",
        }
        outputs = {kind: Output(f"{self.folder}/", ending) for kind, ending in endings.items()}
        return plan_outputs([self.job.stem], outputs, self.job.paths)[0]


def _stamp(path: Path) -> object:
    """Changes whenever the file is written or replaced; None if there is no file."""
    if not os.path.lexists(path):
        return None
    status = path.lstat()
    return status.st_ino, status.st_size, status.st_mtime_ns
