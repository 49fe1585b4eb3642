"""Where the results of a batch go, in each format."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from grabseg.batch.journal import Journal
from grabseg.batch.review import ContactSheet, is_contact_sheet
from grabseg.errors import GrabsegError
from grabseg.io.annotations import ClassNumbers, Dataset, Entry, Fields, Item, beside, carried
from grabseg.io.box_csv import encode_csv
from grabseg.io.coco import encode_coco
from grabseg.io.folders import JOURNAL_NAME
from grabseg.io.labelme import encode_labelme
from grabseg.io.outputs import STANDARD_STREAM, check_outputs, write_atomically
from grabseg.io.yolo import CLASS_LIST, encode_class_list, encode_yolo

TABLE_NAME = "objects.csv"
SHEET_NAME = "review.html"
SUFFIXES = {"yolo": ".txt", "labelme": ".json"}


class Destination:
    """Takes each finished picture in turn, and at the end writes what covers them all."""

    def __init__(self, dataset: Dataset, out: Path, kind: str) -> None:
        self.dataset, self.out, self.kind = dataset, out, kind
        self.folder = out.parent if kind == "coco" else out
        self.sheet = ContactSheet()
        self.journal = None
        self._classes = ClassNumbers(dataset, first=0)
        self._pictures: dict[str, tuple[Entry, str]] = {}
        self._done: list[tuple[Entry, Mapping[str, str]]] = []
        if kind != "coco":
            self.sheet_path, self.journal = out / SHEET_NAME, Journal(out / JOURNAL_NAME)
        elif str(out) != STANDARD_STREAM and (out.is_file() or not out.exists()):
            self.sheet_path = out.with_name(f"{out.stem}.{SHEET_NAME}")
            self.journal = Journal(out.with_name(f".{out.name}{JOURNAL_NAME}"))

    def check(self, stems: Iterable[str], files: Iterable[Path], inputs: list[Path]) -> None:
        """Refuse, before any work, to replace an input."""
        check_outputs([self.out if self.kind == "coco" else self.out / TABLE_NAME], inputs)
        paths = [self.folder / file for file in files]
        if self.kind in SUFFIXES:
            paths += map(self._file_of, stems)
        existing = {os.path.realpath(path) for path in paths if os.path.lexists(path)}
        for source in inputs if existing else ():
            if os.path.realpath(source) in existing:
                raise GrabsegError(f"{source}: is an input, and is never replaced; change -o")

    def add(self, entry: Entry, stem: str, files: Mapping[str, str]) -> dict[str, str]:
        """Write a picture's annotation file, if the format has one, and name all its files."""
        named = dict(files)
        self._done.append((entry, named))
        if not entry.problem:
            whole, stem = self._gathered(entry, stem)
            if self.kind in SUFFIXES and self.journal:
                path = self._file_of(stem)
                if self.kind == "yolo":
                    self.journal.write(path, encode_yolo(whole, self._classes))
                else:
                    self.journal.write(path, encode_labelme(whole, self.dataset, path))
                named[self.kind] = stem + SUFFIXES[self.kind]
        return named

    def finish(self, problems: list[str]) -> None:
        if self.kind == "coco":
            entries = [entry for entry, _ in self._pictures.values()]
            write_atomically(self.out, encode_coco(self.dataset, entries))
        if self.journal:
            page = self.sheet.encode(problems)
            self.journal.write(self.sheet_path, page, force=is_contact_sheet(self.sheet_path))
            if self.kind == "yolo":
                self.journal.write(self.out / CLASS_LIST, encode_class_list(self._classes.names))
            if self.kind != "coco":
                self.journal.write(self.out / TABLE_NAME, encode_csv(self._rows))

    def _file_of(self, stem: str) -> Path:
        return self.out / (stem + SUFFIXES[self.kind])

    def _gathered(self, entry: Entry, stem: str) -> tuple[Entry, str]:
        """Piped rows of one picture are cut one by one, but belong in one annotation."""
        key = stem if self.dataset.listed else str(entry.path.resolve())
        if key in self._pictures:
            earlier, stem = self._pictures[key]
            entry = dataclasses.replace(earlier, items=earlier.items + entry.items)
        self._pictures[key] = entry, stem
        return entry, stem

    def _rows(self) -> Iterator[Fields]:
        for entry, files in self._done:
            about = {f"image_{name}": value for name, value in entry.fields.items()}
            shared = {f"{kind}_file": name for kind, name in files.items() if not kind.isdecimal()}
            for number, item in enumerate(entry.items, 1):
                row = {"image": entry.name} | summary(item, number, self.dataset) | shared
                row["error"] = entry.problem or item.problem
                if str(number) in files:
                    row["cutout_file"] = files[str(number)]
                yield beside(beside(row, carried(item)), about)


def summary(item: Item, number: int, dataset: Dataset) -> Fields:
    """What is said of every object; its number is its value in the label map."""
    box, area, confidence = item.mask[:3] if item.mask else (None, None, None)
    return {
        "object": number,
        "class": dataset.class_name(item),
        "box": box,
        "area": area,
        "confidence": confidence,
    }
