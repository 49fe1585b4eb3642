"""Naming outputs before the work starts, and writing them whole or not at all."""

import functools
import logging
import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from grabseg.errors import GrabsegError, naming

log = logging.getLogger(__name__)

STANDARD_STREAM = "-"
PICTURE_FORMATS = {
    ".png": "PNG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".webp": "WEBP",
    ".avif": "AVIF",
}
_RESULT_NAME = re.compile(
    r"(.*\.(cutout|labels|mask|preview|scribbles|uncertainty)|montage(-\d+)?)\.png"
)


class Output(NamedTuple):
    """One kind of file that a command can write."""

    given: str | None  # As typed, since a Path forgets the slash that marks a folder.
    ending: str  # Follows the stem in a default name, such as ".labels.png".
    default: bool = False  # Written when no output is named.
    suffixes: Collection[str] = tuple(PICTURE_FORMATS)


def picture_format(suffix: str) -> str:
    """The format that a suffix stands for; standard output and devices have none, and get PNG."""
    if suffix and suffix.lower() not in PICTURE_FORMATS:
        raise GrabsegError(f"cannot write {suffix} files; use {', '.join(PICTURE_FORMATS)}")
    return PICTURE_FORMATS.get(suffix.lower(), "PNG")


def plan_outputs(
    stems: Sequence[str],
    outputs: Mapping[str, Output],
    inputs: Collection[Path | str | None],
    replaceable: Callable[[int, Path], bool] = lambda _index, _path: False,
) -> list[dict[str, Path]]:
    """For each stem, the path of each output to write, all checked; nothing is created.

    Default names, in the current folder or a named one, get a number instead of replacing a file,
    unless that file is `replaceable` for the stem with the given index.
    """
    named = {kind: out.given for kind, out in outputs.items() if out.given is not None}
    named = named or {kind: "./" for kind, out in outputs.items() if out.default}
    folders = {kind: _folder(given) for kind, given in named.items() if _is_folder(given)}
    files = {kind: Path(given) for kind, given in named.items() if kind not in folders}
    for kind, path in files.items():
        if len(stems) > 1:
            raise GrabsegError(f"{path}: several pictures need a folder; end the name with a slash")
        if not _is_stream(path) and path.suffix.lower() not in outputs[kind].suffixes:
            raise GrabsegError(f"{path}: end the name in {', '.join(outputs[kind].suffixes)}")
    check_outputs(files.values(), inputs)
    for folder in folders.values():
        with naming(folder):
            _check_folder(folder)
    endings = {kind: (folder, outputs[kind].ending) for kind, folder in folders.items()}
    taken = {_spelling(Path(path)) for path in (*files.values(), *inputs) if path}
    numbers = {stem: [1] for stem in stems}
    return [
        files
        | _free_names(stem, numbers[stem], endings, taken, functools.partial(replaceable, index))
        for index, stem in enumerate(stems)
    ]


def check_outputs(paths: Iterable[Path], inputs: Iterable[Path | str | None]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    sources = [Path(source) for source in inputs if source and str(source) != STANDARD_STREAM]
    seen = set()
    for path in paths:
        with naming(path):
            if _spelling(path) in seen:
                raise GrabsegError("is named for two outputs")
            seen.add(_spelling(path))
            if str(path) == STANDARD_STREAM:
                continue
            real = path if _is_stream(path) else path.resolve()
            if not real.exists():
                _check_folder(real.parent)
            elif any(source.exists() and real.samefile(source) for source in sources):
                raise GrabsegError("is an input, and is never replaced; name another output")
            elif not os.access(real, os.W_OK):
                raise GrabsegError("is write-protected")


def without_results(paths: Sequence[Path]) -> list[Path]:
    """Leave out, with a warning, the results of an earlier run that a wildcard has swept up."""
    photos = [path for path in paths if not _RESULT_NAME.fullmatch(path.name)]
    if photos and len(photos) < len(paths):
        results = [path.name for path in paths if _RESULT_NAME.fullmatch(path.name)]
        more = f" and {len(results) - 3} more" if len(results) > 3 else ""
        log.warning("skipping earlier results: %s%s", ", ".join(results[:3]), more)
    return photos or list(paths)


def write_atomically(path: Path | str, data: bytes) -> None:
    """Write a file so that it appears whole or not at all; `-` is standard output."""
    path = Path(path)
    try:
        if str(path) == STANDARD_STREAM:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        elif _is_stream(path):
            path.write_bytes(data)
        else:
            _replace(path.resolve(), data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise GrabsegError(f"{path}: cannot be written: {error.strerror}") from error


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".grabseg-{secrets.token_hex(8)}.part")
    try:
        partial.write_bytes(data)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _is_folder(given: str) -> bool:
    return given != STANDARD_STREAM and (given.endswith(("/", os.sep)) or Path(given).is_dir())


def _folder(given: str) -> Path:
    """A path through a folder that is yet to be made, such as new/.., would hide existing files."""
    return Path(given).resolve() if ".." in Path(given).parts else Path(given)


def _is_stream(path: Path) -> bool:
    return str(path) == STANDARD_STREAM or path.is_char_device() or path.is_fifo()


def _spelling(path: Path) -> str:
    """Equal for names that some file system takes for the same file."""
    return os.path.realpath(path).casefold()


def _check_folder(folder: Path) -> None:
    """Refuse a folder that can neither be written to nor be created."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir():
        raise GrabsegError(f"{existing} is a file, not a folder")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise GrabsegError(f"the folder {existing.absolute()} is write-protected")


def _free_names(
    stem: str,
    numbers: list[int],
    endings: Mapping[str, tuple[Path, str]],
    taken: set[str],
    replaceable: Callable[[Path], bool],
) -> dict[str, Path]:
    """One picture's default names, with the first number that frees all of them together.

    `numbers` are those that the stem has not used up, and grow as needed: thousands of pictures
    may share a stem, and must not each count from 1.
    """
    for number in numbers:
        if number == numbers[-1]:
            numbers.append(number + 1)
        start = stem if number == 1 else f"{stem}-{number}"
        paths = {kind: folder / (start + ending) for kind, (folder, ending) in endings.items()}
        if not any(
            _spelling(path) in taken or (os.path.lexists(path) and not replaceable(path))
            for path in paths.values()
        ):
            break
    numbers.remove(number)
    taken.update(map(_spelling, paths.values()))
    return paths
