"""Naming outputs after a data set's pictures, whose names cannot be trusted."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PureWindowsPath

_MAX_PART_BYTES = 200  # File systems take 255, and the endings need room.
_MAX_FOLDERS = 8
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class Stems:
    """Gives each picture a relative path without a suffix, which no other picture gets."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._uses = dict.fromkeys(map(_spelling, reserved), 1)

    def claim(self, name: str) -> str:
        """Subfolders are kept, but a name that starts at a root or climbs is cut to its end."""
        path = PureWindowsPath(name)
        inside = not path.anchor and ".." not in path.parts
        folders = path.parent.parts[-_MAX_FOLDERS:] if inside else ()
        plain = stem = "/".join(map(_safe, (*folders, path.stem)))
        while _spelling(stem) in self._uses:
            self._uses[_spelling(plain)] += 1
            stem = f"{plain}-{self._uses[_spelling(plain)]}"
        self._uses[_spelling(stem)] = 1
        return stem


def _safe(part: str) -> str:
    """A name that is an ordinary, visible file on Linux, macOS and Windows."""
    part = re.sub(r'[\x00-\x1f<>:"|?*\ud800-\udfff]|^\.|[. ]$', "_", part)
    part = part.encode()[:_MAX_PART_BYTES].decode(errors="ignore")
    return f"_{part}" if not part or _DEVICE.fullmatch(part) else part


def _spelling(stem: str) -> str:
    """Equal for names that some file system takes for the same file."""
    return unicodedata.normalize("NFC", stem).casefold()
