"""What every annotation format is read into, and the pieces that their readers share."""

import json
import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from grabseg.errors import GrabsegError, naming

# Four times the size of COCO's training set. Parsed, a file takes about six times its size.
MAX_FILE_BYTES = 2 * 1024**3
UNNAMED_CLASS = "object"

Fields = dict[str, Any]
# x, y, width and height as written, or the wish that grabseg find the main object.
Region = tuple[float, float, float, float] | Literal["auto"]


class Mask(NamedTuple):
    """The pixels found for one object; `runs` and `polygons` are there if they were asked for."""

    box: list[int]
    area: int
    confidence: float
    runs: str | None = None
    polygons: list[array] | None = None  # Each x, y, x, y, ... in pixels.


@dataclass(slots=True)
class Item:
    """One object. With neither a box nor a problem, it is left alone, as a crowd is."""

    box: Region | None
    category: int | str
    fields: Fields
    place: str  # Where a person finds it in the input, such as "line 3".
    problem: str | None = None
    mask: Mask | None = None


@dataclass(slots=True)
class Entry:
    """One picture and its objects, or with a problem, a part of the input that is of no use."""

    name: str
    path: Path
    items: list[Item] = field(default_factory=list)
    fields: Fields = field(default_factory=dict)
    size: tuple[int, int] | None = None
    fractions: bool = False  # The boxes are fractions of the picture's sides.
    embedded: bool = False  # `path` is a labelme file that holds the picture.
    problem: str | None = None


@dataclass
class Dataset:
    """Entries in a list, or in an iterator if they arrive on standard input."""

    format: str
    entries: Iterable[Entry]
    files: list[Path] = field(default_factory=list)
    class_names: dict[int, str] = field(default_factory=dict)
    fields: Fields = field(default_factory=dict)

    @property
    def listed(self) -> list[Entry]:
        """The entries that are known before the work starts."""
        return self.entries if isinstance(self.entries, list) else []

    def class_name(self, item: Item) -> str:
        if isinstance(item.category, str):
            return item.category
        return self.class_names.get(item.category, str(item.category))


class ClassNumbers:
    """Numbers for a format that needs them: a class keeps its own, and a name takes a free one."""

    MAX_NUMBER = 100_000  # YOLO's list of names has a line for every number below the largest.

    def __init__(self, dataset: Dataset, first: int) -> None:
        self.dataset, self.next = dataset, first
        self.names: dict[int, str] = {}
        self.numbers: dict[int | str, int] = {}
        used = {item.category for entry in dataset.listed for item in entry.items}
        for number in sorted({*dataset.class_names, *(c for c in used if isinstance(c, int))}):
            self.of(Item(None, number, {}, ""))

    def of(self, item: Item) -> int:
        if item.category not in self.numbers:
            number = item.category
            if isinstance(number, str) or number in self.names or not 0 <= number < self.MAX_NUMBER:
                while self.next in self.names:
                    self.next += 1
                number = self.next
            self.numbers[item.category] = number
            self.names[number] = self.dataset.class_name(item)
        return self.numbers[item.category]


def item_at(
    place: str, category: object, fields: Fields, read_box: Callable[[], Region | None]
) -> Item:
    """An object; a box that cannot be read becomes its problem, so that the others go on."""
    name = "" if category is None else str(category).strip()
    number = as_integer(name)
    item = Item(None, (name or UNNAMED_CLASS) if number is None else number, fields, place)
    try:
        item.box = read_box()
    except GrabsegError as error:
        item.problem = str(error)
    return item


def as_integer(value: object) -> int | None:
    """The whole number that a value plainly spells, as 7, "7" and 7.0 do and "007" does not."""
    found = re.fullmatch(r"(0|-?[1-9][0-9]{0,17})(\.0+)?", str(value).strip())
    return int(found[1]) if found else None


def as_number(value: object) -> float:
    """A finite number, from JSON or from text with a decimal point or a decimal comma."""
    try:
        number = float(str(value).replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        missing = value is None or value == ""
        raise GrabsegError("a number is missing" if missing else f"{value!r:.40} is not a number")
    return number


def four_numbers(values: object) -> tuple[float, float, float, float]:
    if not isinstance(values, list | tuple) or len(values) != 4:
        raise GrabsegError(f"a box is four numbers x,y,width,height, not {values!r:.60}")
    x, y, width, height = map(as_number, values)
    return x, y, width, height


def stated_size(width: object, height: object) -> tuple[int, int] | None:
    """The size that an annotation gives its picture; tools write 0 where they do not know it."""
    across, down = as_integer(width), as_integer(height)
    return (across, down) if across and down else None


def beside(ours: Fields, theirs: Mapping[str, Any]) -> Fields:
    """Our fields, then the input's; one of those whose name is taken becomes `input_<name>`."""
    merged = dict(ours)
    for name, value in theirs.items():
        if name in ours and str(ours[name]) != str(value):
            while name in merged or name in theirs:
                name = f"input_{name}"
        merged.setdefault(name, value)
    return merged


def carried(item: Item) -> Fields:
    """The fields that go with an object into another format: all but the mask that it had."""
    stale = ("segmentation", "area") if item.mask and "segmentation" in item.fields else ()
    return {name: value for name, value in item.fields.items() if name not in stale}


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Name the source in every refusal, and refuse what cannot be read as text."""
    with naming(source):
        try:
            yield
        except UnicodeDecodeError as error:
            raise GrabsegError("is not UTF-8 text; save it as UTF-8") from error
        except OSError as error:
            raise GrabsegError(f"cannot be read: {error.strerror}") from error


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise GrabsegError(f"is larger than {MAX_FILE_BYTES // 1024**3} GiB; split it")
    return path.read_bytes()


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except UnicodeDecodeError:
        raise
    except (ValueError, RecursionError) as error:
        raise GrabsegError(f"is not valid JSON: {error}") from error


def objects_in(document: Fields, name: str) -> list[Fields]:
    """The list of JSON objects under a name; none, if the name is absent."""
    found = document.get(name) or []
    if not isinstance(found, list) or not all(isinstance(member, dict) for member in found):
        raise GrabsegError(f'"{name}" is not a list of objects')
    return found
