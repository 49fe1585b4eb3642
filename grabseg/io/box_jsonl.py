"""JSON Lines: an object on each line, with the fields that a table has as columns."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from grabseg.errors import GrabsegError
from grabseg.io.annotations import Entry, parse_json
from grabseg.io.rows import entry_of_row, unusable


def read_jsonl(lines: Iterable[str], source: str, folders: Sequence[Path]) -> Iterator[Entry]:
    """An entry for each line that is not blank, as soon as that line has been read."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            place = f"{source}: line {number}"
            try:
                yield entry_of_object(parse_json(line), place, folders)
            except GrabsegError as error:
                yield unusable(place, error)


def entry_of_object(row: object, place: str, folders: Sequence[Path]) -> Entry:
    if not isinstance(row, dict):
        return unusable(place, 'is not an object such as {"image": "a.jpg", "box": [x, y, w, h]}')
    return entry_of_row(row, place, folders)
