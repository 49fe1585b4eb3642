"""Reading a data set of boxes, whichever format it is in."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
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
from grabseg.io.yolo import read_yolo

FORMATS = "CSV, JSON Lines, COCO, YOLO, Pascal VOC or labelme"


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
    sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict", newline=None)  # type: ignore[union-attr]
    with reading("standard input"):
        yield from _rows(sys.stdin, "standard input", [images])


def _rows(file: TextIO, source: str, folders: Sequence[Path]) -> Iterator[Entry]:
    """The first line that is not blank tells JSON Lines from CSV."""
    lines = lines_of(file)
    for blank, line in enumerate(lines):
        if line.strip():
            reader = read_jsonl if line.lstrip().startswith("{") else read_csv
            again = itertools.chain(itertools.repeat("\n", blank), [line], lines)
            yield from reader(again, source, folders)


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
    files = files_under(folder, (".json", ".xml", ".txt"))
    if not files:
        raise GrabsegError(f"holds no annotations; give {FORMATS}")
    kinds = {kind: [f for f in files if f.suffix.lower() == kind] for kind in (".json", ".xml")}
    # VOC keeps lists of pictures in ImageSets, often more of them than a small set has pictures.
    kinds[".txt"] = [f for f in files if f.suffix.lower() == ".txt" and "ImageSets" not in f.parts]
    kind = max(kinds, key=lambda kind: len(kinds[kind]))
    if kind == ".txt":
        return read_yolo(folder, images)
    if len(kinds[kind]) == 1:
        with reading(kinds[kind][0]):
            return _file(kinds[kind][0], images)
    entries = [_one_picture(path, folder, images) for path in kinds[kind]]
    return Dataset("voc" if kind == ".xml" else "labelme", entries, kinds[kind])


def _one_picture(path: Path, root: Path, images: Path | None) -> Entry:
    """The entry of one VOC or labelme file among many; a bad one does not stop the others."""
    below = path.parent.relative_to(root)
    folders = [images / below, images] if images else picture_folders(path.parent, None)
    try:
        with reading(path):
            if path.suffix.lower() == ".xml":
                return read_voc(path, folders)
            return read_labelme(parse_json(read_bytes(path)), path, folders)
    except GrabsegError as error:
        return Entry("", path, problem=str(error))
