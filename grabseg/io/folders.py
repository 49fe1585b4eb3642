"""Finding the files of a data set."""

import itertools
import os
from collections.abc import Collection, Sequence
from pathlib import Path, PureWindowsPath

from grabseg.io.annotations import Entry

PICTURE_SUFFIXES = ".jpg .jpeg .png .webp .tif .tiff .bmp .gif .avif .heic .heif".split()  # noqa: SIM905
JOURNAL_NAME = ".grabseg-journal"


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Sorted files at any depth, but none that is hidden or in a subfolder of earlier results."""
    found, visited = [], set[str]()
    for place, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(place)
        if real in visited or (visited and JOURNAL_NAME in names):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(place, name) for name in sorted(names) if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in suffixes and _is_file(path)]
    return found


def picture_folders(annotations: Path, given: Path | None) -> list[Path]:
    """Where to look for pictures: in the folder given, or where data sets usually keep them."""
    if given:
        return [given]
    homes = [Path(os.path.normpath(annotations / step)) for step in (".", "..")]
    usual = [home / name for home in homes for name in ("images", "JPEGImages")]
    return [annotations, *filter(Path.is_dir, usual), Path()]


def entry_for(name: str, folders: Sequence[Path]) -> Entry:
    """The entry of the picture that a name stands for, with a problem if there is no such file."""
    written = Path(name.replace("\\", "/"))
    spellings = [written]
    if PureWindowsPath(name).anchor or ".." in written.parts:  # From another machine, perhaps.
        spellings.append(Path(written.name))
    if written.suffix.lower() not in PICTURE_SUFFIXES:
        spellings += [Path(f"{written}{suffix}") for suffix in PICTURE_SUFFIXES]
    for spelling, folder in itertools.product(spellings, folders):
        if _is_file(folder / spelling):
            return Entry(name if spelling is written else spelling.as_posix(), folder / spelling)
    problem = f"{name}: there is no such picture; name the folder of pictures with --images"
    return Entry(name, folders[0] / written, problem=problem)


def _is_file(path: Path) -> bool:
    """Unlike Path.is_file, this also answers for a name that no file could have."""
    return os.path.isfile(path)  # noqa: PTH113
