"""Rows of named values, each a box or several in one picture: what CSV and JSON Lines share."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TextIO

from grabseg.errors import GrabsegError
from grabseg.io.annotations import Entry, Fields, Item, Region, four_numbers, item_at
from grabseg.io.folders import entry_for

MAX_LINE_CHARACTERS = 16_000_000

# In order of preference, compared without letter case, spaces, punctuation or a unit.
_HEADINGS = {
    "picture": "filename file filepath imagepath imagefile imagename image img path picture photo"
    " imageid name",
    "class": "class classname label category categoryname classid categoryid name",
    "left": "xmin x1 x left bboxx minx",
    "top": "ymin y1 y top bboxy miny",
    "right": "xmax x2 right maxx",
    "bottom": "ymax y2 bottom maxy",
    "width": "bboxwidth bboxw boxwidth w width",
    "height": "bboxheight bboxh boxheight h height",
    "box": "box bbox",
    "boxes": "boxes bboxes",
}
# Corners come first: beside them, "width" and "height" are those of the picture.
_BOX_FORMS = (
    ("left", "top", "right", "bottom"),
    ("left", "top", "width", "height"),
    ("box",),
    ("boxes",),
)
EXPECTED = "image,x,y,width,height or image,xmin,ymin,xmax,ymax or image,box"


class Columns(NamedTuple):
    """The headings that play each part."""

    picture: str
    category: str | None
    form: tuple[str, ...]
    box: tuple[str, ...]


@lru_cache(maxsize=64)
def columns_among(headings: tuple[str, ...]) -> Columns | None:
    """Recognise the headings of a picture and its box, if both are there."""
    unclaimed = {re.sub(r"\((px|pixels?)\)|[\W_]", "", name.lower()): name for name in headings}
    parts = {}
    for part, aliases in _HEADINGS.items():
        if alias := next((alias for alias in aliases.split() if alias in unclaimed), None):
            parts[part] = unclaimed.pop(alias)
    form = next((form for form in _BOX_FORMS if all(part in parts for part in form)), None)
    if form is None or "picture" not in parts:
        return None
    return Columns(parts["picture"], parts.get("class"), form, tuple(parts[part] for part in form))


def entry_of_row(
    row: Fields,
    place: str,
    folders: Sequence[Path],
    check_numbers: Callable[[Sequence[str]], None] | None = None,
) -> Entry:
    """The picture that a row names, with the row's objects."""
    columns = columns_among(tuple(row))
    if columns is None:
        return unusable(place, f"the fields must include {EXPECTED}")
    name = row[columns.picture]
    if not isinstance(name, str | int) or not str(name).strip():
        return unusable(place, "names no picture")
    entry = entry_for(str(name).strip(), folders)
    values = [row[heading] for heading in columns.box]
    category = row[columns.category] if columns.category else None
    others = {key: row[key] for key in row if key not in (columns.picture, *columns.box)}

    def item(written: object) -> Item:
        return item_at(place, category, others, partial(_box, written, columns.form, check_numbers))

    if columns.form == ("boxes",) and isinstance(values[0], list):
        entry.items = [item(box) for box in values[0]]
    else:
        entry.items = [item(values if len(values) == 4 else values[0])]
    return entry


def unusable(place: str, problem: object) -> Entry:
    return Entry("", Path(), problem=f"{place}: {problem}")


def lines_of(file: TextIO) -> Iterator[str]:
    """The lines of a file or a pipe, each as soon as it is whole."""
    while line := file.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise GrabsegError(f"has a line of over {MAX_LINE_CHARACTERS:,} characters")
        yield line


def by_picture(rows: Iterable[Entry]) -> list[Entry]:
    """Gather the rows of each picture, wherever they stand and however they spell its path."""
    entries: dict[object, Entry] = {}
    for row in rows:
        first = entries.setdefault(row.problem or row.path.resolve(), row)
        if first is not row:
            first.items += row.items
    return list(entries.values())


def _box(
    written: object, form: tuple[str, ...], check_numbers: Callable[[Sequence[str]], None] | None
) -> Region:
    if isinstance(written, str):
        if written.strip().lower() == "auto":
            return "auto"
        written = re.split(r"[,;\s]+", written.strip("[]() "))
    elif check_numbers and isinstance(written, list):
        check_numbers(written)
    x, y, width, height = numbers = four_numbers(written)
    if max(numbers) <= 1.01 and not all(number.is_integer() for number in numbers):
        raise GrabsegError("the box is in fractions of the picture; give it in pixels")
    return (x, y, width - x, height - y) if "right" in form else numbers
