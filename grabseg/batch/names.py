"""Naming outputs after a data set's pictures, whose names cannot be trusted."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

_MAX_PART_BYTES = 200  # File systems take 255, and the endings need room.
_MAX_FOLDERS = 8
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class Stems:
    """Gives each picture a path inside a folder, without a suffix, which no other one gets."""

    def __init__(self, folder: Path, reserved: Iterable[str] = ()) -> None:
        self._folder = folder.resolve()
        self._uses = dict.fromkeys(map(_spelling, reserved), 1)

    def claim(self, name: str) -> str:
        path = PureWindowsPath(name)
        plain = stem = "/".join([*self._subfolders(path), _safe(path.stem)])
        while _spelling(stem) in self._uses:
            self._uses[_spelling(plain)] += 1
            stem = f"{plain}-{self._uses[_spelling(plain)]}"
        self._uses[_spelling(stem)] = 1
        return stem

    def _subfolders(self, path: PureWindowsPath) -> list[str]:
        """None for a name that starts at a root, climbs, or leaves the folder through a link."""
        if path.anchor or ".." in path.parts:
            return []
        parts = list(map(_safe, path.parent.parts[-_MAX_FOLDERS:]))
        real = Path(os.path.realpath(self._folder.joinpath(*parts))) if parts else self._folder
        return parts if real.is_relative_to(self._folder) else []


def _safe(part: str) -> str:
    """A name that is an ordinary, visible file on Linux, macOS and Windows."""
    part = re.sub(r'[\x00-\x1f<>:"|?*\ud800-\udfff]|^\.|[. ]$', "_", part)
    part = part.encode()[:_MAX_PART_BYTES].decode(errors="ignore")
    return f"_{part}" if not part or _DEVICE.fullmatch(part) else part


def _spelling(stem: str) -> str:
    """Equal for names that some file system takes for the same file."""
    return unicodedata.normalize("NFC", stem).casefold()
