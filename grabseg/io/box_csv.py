"""CSV: tables of boxes as spreadsheets save them, and the table of results."""

import csv
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from grabseg.errors import GrabsegError
from grabseg.io.annotations import Entry, Fields
from grabseg.io.rows import EXPECTED, columns_among, entry_of_row, unusable

MAX_TITLE_LINES = 50
_DELIMITERS = ",;\t|"
# 1,234 may be a thousand or a bit over one; from 30,000 on, no picture is that wide.
_MAYBE_THOUSANDS = re.compile(r"([1-9]|[12][0-9])([.,])[0-9]{3}")
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]+([.,][0-9]+)?")


def read_csv(lines: Iterator[str], source: str, folders: Sequence[Path]) -> Iterator[Entry]:
    """An entry for each row below the headings, as soon as that row has been read."""
    try:
        skipped, delimiter, headings = _find_headings(lines)
        check = partial(_check_thousands, marks=",." if delimiter == ";" else ",")
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in rows:
            cells, place = [cell.strip() for cell in row], f"line {skipped + rows.line_num}"
            if not any(cells) or cells == headings or _is_comment(cells):
                continue
            if any(cells[len(headings) :]):
                problem = f"has more cells than headings; put quotes round any {delimiter!r} in one"
                yield unusable(f"{source}: {place}", problem)
            else:
                named = dict(zip(headings, itertools.chain(cells, itertools.repeat(""))))  # noqa: B905
                named.pop("", None)
                yield entry_of_row(named, f"{source}: {place}", folders, check)
    except csv.Error as error:
        raise GrabsegError(f"is not valid CSV ({error}); check its quotes") from error


def encode_csv(rows: Callable[[], Iterable[Fields]]) -> bytes:
    """A table with a column for every field; the rows are made twice so that none is held."""
    headings = list(dict.fromkeys(name for row in rows() for name in row))
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(map(_cell, headings))
    table.writerows([_cell(row.get(name)) for name in headings] for row in rows())
    return text.getvalue().encode(errors="backslashreplace")


def _find_headings(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The number of the heading line, and the delimiter that makes headings of it."""
    for number, line in enumerate(itertools.islice(lines, MAX_TITLE_LINES + 1), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            headings = [cell.strip() for cell in cells]
            if columns_among(tuple(headings)):
                if twice := next((h for h in headings if h and headings.count(h) > 1), None):
                    raise GrabsegError(f"line {number}: two columns are headed {twice!r}")
                return number, delimiter, headings
    raise GrabsegError(f"has no line of headings such as {EXPECTED}")


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])


def _check_thousands(numbers: Sequence[str], marks: str) -> None:
    """Refuse a number such as 1,234, unless another in its box shows what the mark means."""
    plain = "".join(number for number in numbers if not _MAYBE_THOUSANDS.fullmatch(number))
    for number in numbers:
        found = _MAYBE_THOUSANDS.fullmatch(number)
        if found and found[2] in marks and found[2] not in plain:
            raise GrabsegError(
                f"{number} may have a thousands separator or a decimal mark;"
                f" write {number.replace(found[2], '')} or {number}0"
            )


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe stands before it."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and re.match(r"\s*[-=+@]|[\t\r]", value):
        return value if _PLAIN_NUMBER.fullmatch(value) else f"'{value}"
    return value
