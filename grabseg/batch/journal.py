"""The record of a folder's finished jobs and written files, from which a run resumes."""

import hashlib
import json
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from grabseg.errors import GrabsegError
from grabseg.io.outputs import write_atomically

log = logging.getLogger(__name__)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def file_digest(path: Path) -> str | None:
    """None stands for anything but a readable file; a pipe must be left for its reader."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return None


class Journal:
    """A line of `[key, value]` for each fact, of which only the position is held in memory.

    Lines are appended, so a kill can spoil the last one at most. Safe to use from threads.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._positions = self._index()
        self._file: BinaryIO | None = None
        self._lock = threading.Lock()
        self._opened, self._swept = time.time(), set[Path]()

    def get(self, key: str) -> Any:
        with self._lock, suppress(KeyError, OSError, ValueError), self.path.open("rb") as file:
            file.seek(self._positions[key])
            found, value = json.loads(file.readline())
            if found == key:  # Another run in this folder may have moved the lines.
                return value
        return None

    def put(self, key: str, value: object) -> None:
        line = json.dumps([key, value], separators=(",", ":")).encode() + b"\n"
        with self._lock:
            try:
                if self._file is None:
                    self.path.parent.mkdir(parents=True, exist_ok=True)
                    self._file = self.path.open("ab")
                    self._file.write(b"\n")  # Ends a line that a kill cut short.
                self._file.write(line)
                self._file.flush()
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(self.path)) from error
            self._positions[key] = self._file.tell() - len(line)

    def made_by(self, job_key: str, path: Path) -> bool:
        """Whether a file is as that job left it, so that replacing it loses nobody's work."""
        maker, *written = self.get(self._file_key(path)) or [None]
        return maker == job_key and file_digest(path) in written

    def write(self, path: Path, data: bytes, job_key: str = "", *, force: bool = False) -> None:
        """Write an output, but never over a file that somebody else made or corrected."""
        key, new, old = self._file_key(path), digest(data), file_digest(path)
        maker, *written = self.get(key) or [None]
        if old and not (force or old in (new, *written) or _is_cut_short(path, data)):
            if new not in written:
                advice = "delete it, or name another folder"
                raise GrabsegError(f"{path}: is not as grabseg wrote it, so it stays; {advice}")
            log.warning("%s: was edited, and is kept; delete it to have it made again", path)
            return
        if (maker, written[:1]) != (job_key, [new]):
            # Noted first and with the old digest, so that the file is ours wherever a kill falls.
            self.put(key, [job_key, new, old] if old and old != new else [job_key, new])
        if old != new:
            self._sweep(path.parent)
            write_atomically(path, data)

    def close(self, *, finished: bool) -> None:
        """After a whole run, keep each key's last line, sorted: equal runs leave equal bytes."""
        if self._file is None:
            return
        with suppress(OSError):  # Only a full disk fails here, and that has been reported.
            self._file.close()
        if finished:
            sorted_copy = self.path.with_name(f".grabseg-{os.getpid()}.part")
            try:
                with suppress(OSError):  # The unsorted journal serves as well.
                    with sorted_copy.open("wb") as file:
                        file.writelines(self._last_lines())
                    sorted_copy.replace(self.path)
            finally:
                sorted_copy.unlink(missing_ok=True)

    def _index(self) -> dict[str, int]:
        positions, position = {}, 0
        with suppress(FileNotFoundError, NotADirectoryError), self.path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):
                    key, _ = json.loads(line)
                    if line.endswith(b"\n"):
                        positions[str(key)] = position
                position += len(line)
        return positions

    def _last_lines(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            for _, position in sorted(self._index().items()):
                file.seek(position)
                yield file.readline()

    def _file_key(self, path: Path) -> str:
        return f"file {Path(os.path.relpath(path, self.path.parent)).as_posix()}"

    def _sweep(self, folder: Path) -> None:
        """Remove the temporary files of a run that was killed in the middle of writing."""
        if folder not in self._swept:
            self._swept.add(folder)
            for partial in folder.glob(".grabseg-*.part"):
                with suppress(OSError):
                    if partial.stat().st_mtime < self._opened:
                        partial.unlink()


def _is_cut_short(path: Path, data: bytes) -> bool:
    """A power cut can leave the start of a file; whole lines, though, may be somebody's edit."""
    found = path.read_bytes()
    return data.startswith(found) and not found.endswith(b"\n") and path.suffix != ".txt"
