"""labelme: a JSON file of shapes for each picture, which may hold the picture too."""

import base64
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath

from grabseg.errors import GrabsegError
from grabseg.io.annotations import (
    Dataset,
    Entry,
    Fields,
    Item,
    Region,
    as_number,
    beside,
    carried,
    item_at,
    objects_in,
    parse_json,
    read_bytes,
    reading,
    stated_size,
)
from grabseg.io.folders import entry_for

_VERSION = "5.0.1"  # Of the format as written here.
_ABOUT_PICTURE = ("shapes", "imagePath", "imageData", "imageWidth", "imageHeight")


def read_labelme(document: object, path: Path, folders: Sequence[Path]) -> Entry:
    """Rectangles are boxes to cut; every other shape is left alone."""
    if not isinstance(document, dict) or "shapes" not in document:
        raise GrabsegError('is not a labelme file, which has "shapes"; name a COCO file by itself')
    name = str(document.get("imagePath") or path.stem)
    if document.get("imageData"):
        entry = Entry(PureWindowsPath(name).name, path, embedded=True)
    else:
        entry = entry_for(name, [path.parent, *folders])
    entry.size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    entry.fields = {key: value for key, value in document.items() if key not in _ABOUT_PICTURE}
    for number, shape in enumerate(objects_in(document, "shapes"), 1):
        item = item_at(f"{path}: shape {number}", shape.get("label"), shape, partial(_box, shape))
        if item.box:
            item.fields = {key: shape[key] for key in shape if key not in ("points", "shape_type")}
        entry.items.append(item)
    return entry


def embedded_picture(path: Path) -> bytes:
    """Read only when it is needed, so that a data set's pictures are never all in memory."""
    with reading(path):
        data = parse_json(read_bytes(path)).get("imageData")
        try:
            return base64.b64decode(data)
        except (TypeError, ValueError) as error:
            raise GrabsegError('its "imageData" is not base64') from error


def encode_labelme(entry: Entry, dataset: Dataset, path: Path) -> bytes:
    """The file for `path`, from where it finds the picture."""
    width, height = entry.size or (None, None)
    picture = Path(os.path.relpath(entry.path.absolute(), path.resolve().parent)).as_posix()
    data = base64.b64encode(embedded_picture(entry.path)).decode() if entry.embedded else None
    document: Fields = {
        "version": _VERSION,
        "flags": {},
        "shapes": list(_shapes(entry, dataset)),
        "imagePath": Path(entry.name).name if entry.embedded else picture,
        "imageData": data,
        "imageHeight": height,
        "imageWidth": width,
    }
    own = dataset.format == "labelme"
    document = document | entry.fields if own else beside(document, entry.fields)
    return json.dumps(document, indent=2).encode() + b"\n"


def _box(shape: Fields) -> Region | None:
    """A rectangle is two opposite corners in the order drawn, or in some tools all four."""
    if shape.get("shape_type") != "rectangle":
        return None
    points = shape.get("points")
    if not (
        isinstance(points, list)
        and len(points) in (2, 4)
        and all(isinstance(point, list) and len(point) == 2 for point in points)
    ):
        raise GrabsegError(f"a rectangle has two corners [x, y], not {points!r:.60}")
    xs, ys = ([as_number(point[axis]) for point in points] for axis in (0, 1))
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def _shapes(entry: Entry, dataset: Dataset) -> Iterator[Fields]:
    """The pieces of one object share a group, which is how labelme knows them for one."""
    taken = {str(item.fields.get("group_id")) for item in entry.items}
    groups = (number for number in itertools.count(1) if str(number) not in taken)
    for item in entry.items:
        if item.mask and item.mask.polygons:
            shape = _shape(item, dataset, item.mask.confidence)
            if len(item.mask.polygons) > 1 and shape["group_id"] is None:
                shape["group_id"] = next(groups)
            for polygon in item.mask.polygons:
                yield shape | {"points": list(zip(polygon[::2], polygon[1::2], strict=True))}
        elif dataset.format == "labelme":
            yield _rectangle(item) | item.fields


def _shape(item: Item, dataset: Dataset, confidence: float) -> Fields:
    shape: Fields = {
        "label": dataset.class_name(item),
        "points": [],
        "group_id": None,
        "description": "",
        "shape_type": "polygon",
        "flags": {},
        "mask": None,
    }
    if dataset.format == "labelme":
        return shape | beside({"confidence": confidence}, item.fields)
    return beside(shape | {"confidence": confidence}, carried(item))


def _rectangle(item: Item) -> Fields:
    """A box that could not be cut stays a rectangle."""
    if not isinstance(item.box, tuple):
        return {}
    x, y, width, height = item.box
    return {"points": [[x, y], [x + width, y + height]], "shape_type": "rectangle"}
