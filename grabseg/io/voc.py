"""Pascal VOC: an XML file for each picture."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from grabseg.errors import GrabsegError
from grabseg.io.annotations import (
    Entry,
    Fields,
    Region,
    four_numbers,
    item_at,
    read_bytes,
    stated_size,
)
from grabseg.io.folders import entry_for

MAX_DEPTH = 20


def read_voc(path: Path, folders: Sequence[Path]) -> Entry:
    try:
        root = ElementTree.fromstring(read_bytes(path).lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise GrabsegError(f"is not valid XML: {error}") from error
    if root.tag != "annotation":
        raise GrabsegError(f"is not Pascal VOC, which starts with <annotation>, not <{root.tag}>")
    # Renaming a picture together with its annotation leaves <filename> stale, so it comes second.
    entry, name = entry_for(path.stem, folders), root.findtext("filename", "").strip()
    if name and (entry.problem or Path(name).stem == path.stem):
        named = entry_for(name, folders)
        entry = entry if named.problem and not entry.problem else named
    entry.size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    entry.fields = _fields(root, leaving=("filename", "size", "object"))
    for number, element in enumerate(root.iterfind("object"), 1):
        place, fields = f"{path}: object {number}", _fields(element, leaving=("name", "bndbox"))
        entry.items.append(item_at(place, element.findtext("name"), fields, partial(_box, element)))
    return entry


def _box(element: ElementTree.Element) -> Region:
    """VOC counts pixels from 1, and its last pixel belongs to the box."""
    corners = [element.findtext(f"bndbox/{name}") for name in ("xmin", "ymin", "xmax", "ymax")]
    left, top, right, bottom = four_numbers(corners)
    return left - 1, top - 1, right - left + 1, bottom - top + 1


def _fields(element: ElementTree.Element, leaving: Sequence[str] = (), depth: int = 0) -> Fields:
    """The children that hold anything, as JSON; a tag that repeats, like <part>, gives a list."""
    if depth > MAX_DEPTH:
        raise GrabsegError(f"nests tags more than {MAX_DEPTH} deep")
    found: dict[str, list] = {}
    for child in element:
        if child.tag not in leaving:
            value = _fields(child, depth=depth + 1) or (child.text or "").strip()
            if value:
                found.setdefault(child.tag, []).append(value)
    return {tag: values[0] if len(values) == 1 else values for tag, values in found.items()}
