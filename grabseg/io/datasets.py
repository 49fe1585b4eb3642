"""Reading a data set of boxes, whichever format it is in."""

import io
import itertools
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import TextIO

from grabseg.errors import GrabsegError
from grabseg.io.annotations import Dataset, Entry, parse_json, read_bytes, reading
from grabseg.io.box_csv import read_csv
from grabseg.io.box_jsonl import entry_of_object, read_jsonl
from grabseg.io.coco import read_coco
from grabseg.io.folders import files_under, picture_folders
from grabseg.io.labelme import read_labelme
from grabseg.io.outputs import STANDARD_STREAM
from grabseg.io.rows import by_picture, columns_among, lines_of
from grabseg.io.voc import read_voc
from grabseg.io.yolo import is_label_file, read_yolo


def read_dataset(source: Path, images: Path | None = None) -> Dataset:
    """Read a file, a folder of annotation files, or for `-` the rows of standard input."""
    if str(source) == STANDARD_STREAM:
        return Dataset("rows", _piped_rows(images or Path()))
    with reading(source):
        dataset = _folder(source, images) if source.is_dir() else _file(source, images)
        problems = [entry.problem for entry in dataset.entries]
        if not problems:
            raise GrabsegError("lists no pictures")
    if all(problems):
        more = f" (none of the other {len(problems) - 1} is usable either)" * (len(problems) > 1)
        raise GrabsegError(f"{problems[0]}{more}")
    return dataset


def _piped_rows(images: Path) -> Iterator[Entry]:
    # A pipe passes on file names in whatever bytes they have, and one bad row must not end it.
    assert isinstance(sys.stdin, io.TextIOWrapper)
    sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape", newline=None)
    with reading("standard input"):
        yield from _rows(sys.stdin, "standard input", [images])


def _rows(file: TextIO, source: str, folders: Sequence[Path]) -> Iterator[Entry]:
    """The first line that is not blank tells JSON Lines from CSV."""
    lines = lines_of(file)
    for blank, line in enumerate(lines):
        if line.strip():
            is_json = line.lstrip().startswith("{") or source.lower().endswith(".jsonl")
            again = itertools.chain(itertools.repeat("\n", blank), [line], lines)
            yield from (read_jsonl if is_json else read_csv)(again, source, folders)


def _file(path: Path, images: Path | None) -> Dataset:
    folders, suffix = picture_folders(path.parent, images), path.suffix.lower()
    if suffix == ".xml":
        return Dataset("voc", [read_voc(path, folders)], [path])
    if suffix == ".json":
        return _json_file(path, folders)
    if suffix in (".yaml", ".yml"):
        path.stat()
        return read_yolo(path.parent, images)
    if suffix in (".xls", ".xlsx", ".ods", ".numbers"):
        raise GrabsegError("is a spreadsheet; save it as CSV (UTF-8)")
    if suffix == ".txt" and _starts_like_yolo(path):
        return read_yolo(path, images)
    with path.open(encoding="utf-8-sig") as file:
        return Dataset("rows", by_picture(_rows(file, str(path), folders)), [path])


def _starts_like_yolo(path: Path) -> bool:
    with path.open(encoding="utf-8-sig") as file:
        words = (line.partition("#")[0].split() for line in lines_of(file))
        return next(filter(None, words), ["0"])[0].replace(".", "").isdecimal()


def _json_file(path: Path, folders: Sequence[Path]) -> Dataset:
    document = parse_json(read_bytes(path))
    if isinstance(document, dict):
        if "shapes" in document:
            return Dataset("labelme", [read_labelme(document, path, folders)], [path])
        if "images" in document:
            return read_coco(document, path, folders)
        if not columns_among(tuple(document)):
            raise GrabsegError('is neither COCO, with "images", nor labelme, with "shapes"')
    rows = enumerate(document if isinstance(document, list) else [document], 1)
    entries = (entry_of_object(row, f"{path}: row {number}", folders) for number, row in rows)
    return Dataset("rows", by_picture(entries), [path])


def _folder(folder: Path, images: Path | None) -> Dataset:
    """The commonest kind of annotation file in a folder decides its format."""
    kinds: dict[str, list[Path]] = {".json": [], ".xml": [], ".txt": []}
    for path in files_under(folder, kinds):
        if path.suffix.lower() != ".txt" or is_label_file(path):
            kinds[path.suffix.lower()].append(path)
    kind, files = max(kinds.items(), key=lambda pair: len(pair[1]))
    if not files:
        raise GrabsegError("holds no YOLO, Pascal VOC or labelme files; name a table by its file")
    if kind == ".txt":
        return read_yolo(folder, images)
    if len(files) == 1:
        with reading(files[0]):
            return _file(files[0], images)
    root = Path(os.path.commonpath(files))
    entries = [_one_picture(path, root, images) for path in files]
    return Dataset("voc" if kind == ".xml" else "labelme", entries, files)


def _one_picture(path: Path, root: Path, images: Path | None) -> Entry:
    """The entry of one VOC or labelme file among many; a bad one does not stop the others."""
    below = path.parent.relative_to(root)
    mirrored = [folder / below for folder in picture_folders(root, images) if below.parts]
    folders = [*mirrored, *picture_folders(path.parent, images)]
    try:
        with reading(path):
            if path.suffix.lower() == ".xml":
                entry = read_voc(path, folders)
            else:
                entry = read_labelme(parse_json(read_bytes(path)), path, folders)
    except GrabsegError as error:
        return Entry("", path, problem=str(error))
    if below.parts:
        entry.name = (below / PureWindowsPath(entry.name).name).as_posix()
    return entry
