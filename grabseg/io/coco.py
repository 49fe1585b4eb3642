"""COCO: one JSON file of images, annotations and categories."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from grabseg.errors import GrabsegError
from grabseg.io.annotations import (
    ClassNumbers,
    Dataset,
    Entry,
    Fields,
    Item,
    Region,
    as_integer,
    beside,
    carried,
    four_numbers,
    item_at,
    objects_in,
    stated_size,
)
from grabseg.io.folders import entry_for
from grabseg.io.rows import unusable


def read_coco(document: Fields, path: Path, folders: Sequence[Path]) -> Dataset:
    """The items' fields are the document's own annotations, so that it can be written back."""
    entries: dict[str, Entry] = {}
    for image in objects_in(document, "images"):
        key, name = _key(image.get("id")), image.get("file_name")
        if "id" not in image or not isinstance(name, str):
            raise GrabsegError(f'an image lacks its "id" or "file_name": {json.dumps(image):.80}')
        if key in entries:
            raise GrabsegError(f"two images have the id {key}")
        entry = entries[key] = entry_for(name, folders)
        entry.fields, entry.size = image, stated_size(image.get("width"), image.get("height"))
    for position, annotation in enumerate(objects_in(document, "annotations"), 1):
        key = _key(annotation.get("image_id"))
        if key not in entries:
            entries[key] = unusable(str(path), f"annotations name the image {key}, but none has it")
        place = f"{path}: annotation {annotation.get('id', f'number {position}')}"
        item = item_at(place, annotation.get("category_id"), annotation, partial(_box, annotation))
        entries[key].items.append(item)
    names = {
        number: str(category.get("name") or number)
        for category in objects_in(document, "categories")
        if (number := as_integer(category.get("id"))) is not None
    }
    return Dataset("coco", list(entries.values()), [path], names, document)


def encode_coco(dataset: Dataset, entries: Sequence[Entry]) -> bytes:
    """The input's own document with the masks added, or a new one for any other input."""
    if dataset.format == "coco":
        document = dataset.fields
        for entry in entries:
            for item in entry.items:
                _add_mask(item.fields, item, entry)
    else:
        document = _new_document(dataset, entries)
    return json.dumps(document, separators=(",", ":"), default=list).encode() + b"\n"


def segmentation(item: Item, entry: Entry) -> Fields | list | None:
    """An object's mask as COCO has it: polygons, or run lengths with the picture's size."""
    if item.mask and item.mask.runs and entry.size:
        return {"size": [entry.size[1], entry.size[0]], "counts": item.mask.runs}
    return item.mask and item.mask.polygons


def _key(value: object) -> str:
    """Tools disagree on whether an id is 7, "7" or 7.0, sometimes within one file."""
    return str(value if as_integer(value) is None else as_integer(value))


def _box(annotation: Fields) -> Region | None:
    crowd = str(annotation.get("iscrowd")).lower() in ("1", "1.0", "true")
    return None if crowd else four_numbers(annotation.get("bbox"))


def _add_mask(annotation: Fields, item: Item, entry: Entry) -> None:
    if item.mask:
        annotation |= beside({"confidence": item.mask.confidence}, annotation)
        annotation |= {"segmentation": segmentation(item, entry), "area": item.mask.area}


def _new_document(dataset: Dataset, entries: Sequence[Entry]) -> Fields:
    classes, images, annotations = ClassNumbers(dataset, first=1), [], []
    ids = iter(_ids(item.fields.get("id") for e in entries for item in e.items if item.mask))
    image_ids = _ids(e.items[0].fields.get("image_id") if e.items else None for e in entries)
    for image_id, entry in zip(image_ids, entries, strict=True):
        width, height = entry.size or (0, 0)
        name = entry.name.replace("\\", "/")
        image = {"id": image_id, "file_name": name, "width": width, "height": height}
        images.append(beside(image, entry.fields))
        for item in entry.items:
            if item.mask:
                exact = isinstance(item.box, tuple) and not entry.fractions
                annotation = {
                    "id": next(ids),
                    "image_id": image_id,
                    "category_id": classes.of(item),
                    "bbox": item.box if exact else item.mask.box,
                    "iscrowd": 0,
                }
                _add_mask(annotation, item, entry)
                annotations.append(beside(annotation, carried(item)))
    categories = [{"id": number, "name": name} for number, name in sorted(classes.names.items())]
    return {"info": {}, "images": images, "annotations": annotations, "categories": categories}


def _ids(given: Iterable[object]) -> Sequence[int | None]:
    """The input's ids, if they are whole numbers that all differ; or else 1, 2, 3..."""
    ids = list(map(as_integer, given))
    return ids if None not in ids and len(set(ids)) == len(ids) else range(1, len(ids) + 1)
