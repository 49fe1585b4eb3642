"""YOLO: a text file for each picture, with a line for each object, in fractions of the picture."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from grabseg.errors import GrabsegError
from grabseg.io.annotations import (
    ClassNumbers,
    Dataset,
    Entry,
    Item,
    Region,
    as_integer,
    four_numbers,
    item_at,
    read_bytes,
    reading,
)
from grabseg.io.folders import PICTURE_SUFFIXES, entry_for, files_under
from grabseg.io.outputs import without_results

CLASS_LIST = "classes.txt"
_NOT_LABELS = ("classes", "readme", "license", "train", "val", "valid", "test", "trainval")
# Labelling tools let a box overhang the picture a little; far more means pixels or per cent.
_MAX_FRACTION = 1.5


def read_yolo(source: Path, images: Path | None) -> Dataset:
    """Pair each picture with its label file; a picture without one has no objects."""
    whole = source.is_dir()
    folder = source if whole else source.parent
    pictures = images or _picture_folder(folder)
    label_files = files_under(folder, [".txt"]) if whole else [source]
    if not label_files:
        raise GrabsegError(f"there are no YOLO label files in {folder}")
    labels = {_pairing(path, folder): path for path in label_files}
    entries, paired = [], set()
    for picture in without_results(files_under(pictures, PICTURE_SUFFIXES)):
        label_file = labels.get(_pairing(picture, pictures))
        if label_file or whole:
            entry = Entry(picture.relative_to(pictures).as_posix(), picture)
            entries.append(_with_objects(entry, label_file) if label_file else entry)
            paired.add(label_file)
    for key, path in labels.items():
        if path not in paired and is_label_file(path):
            entries.append(_with_objects(entry_for("/".join(key), [pictures]), path))
    names_file = _class_file(folder)
    names = _class_names(names_file) if names_file else {}
    return Dataset("yolo", entries, [*label_files, *filter(None, [names_file])], names)


def is_label_file(path: Path) -> bool:
    """False for the notes and lists that lie among a data set's text files."""
    return path.stem.split(".")[0].lower() not in _NOT_LABELS and "ImageSets" not in path.parts


def encode_yolo(entry: Entry, classes: ClassNumbers) -> bytes:
    """A line of `class x y x y ...` for each object, whose pieces have been joined."""
    lines = []
    for item in entry.items:
        for polygon in (item.mask and item.mask.polygons) or []:
            sides = itertools.cycle(entry.size or ())
            points = " ".join(f"{value / next(sides):.7f}" for value in polygon)
            lines.append(f"{classes.of(item)} {points}\n")
    return "".join(lines).encode()


def encode_class_list(names: Mapping[int, str]) -> bytes:
    """Line k names class k, so a number that is not in use stands for itself."""
    numbers = range(max(names, default=-1) + 1)
    lines = (" ".join(names.get(number, str(number)).split()) + "\n" for number in numbers)
    return "".join(lines).encode(errors="backslashreplace")


def _picture_folder(labels: Path) -> Path:
    """The convention: the same path with `images` for `labels`, or else the same folder."""
    parts = labels.absolute().parts
    for position in reversed(range(len(parts))):
        twin = Path(*parts[:position], "images", *parts[position + 1 :])
        if parts[position].lower() == "labels" and twin.is_dir():
            return twin
    return labels / "images" if (labels / "images").is_dir() else labels


def _pairing(path: Path, folder: Path) -> tuple[str, ...]:
    """What a picture and its label file have in common."""
    between = path.parent.relative_to(folder).parts
    return *(part for part in between if part.lower() not in ("images", "labels")), path.stem


def _with_objects(entry: Entry, path: Path) -> Entry:
    entry.fractions = True
    try:
        with reading(path):
            lines = enumerate(read_bytes(path).decode("utf-8-sig").splitlines(), 1)
    except GrabsegError as error:
        entry.problem = str(error)
    else:
        words = ((number, line.partition("#")[0].split()) for number, line in lines)
        entry.items = [_item(line, f"{path}: line {number}") for number, line in words if line]
    return entry


def _item(words: Sequence[str], place: str) -> Item:
    fields = {"score": words[5]} if len(words) == 6 else {}
    return item_at(place, words[0], fields, partial(_box, words))


def _box(words: Sequence[str]) -> Region:
    if len(words) not in (5, 6):
        raise GrabsegError(f"has {len(words)} values, not `class x_centre y_centre width height`")
    number = as_integer(words[0])
    if number is None or number < 0:
        raise GrabsegError(f"the class is a whole number from 0, not {words[0]!r:.40}")
    x, y, width, height = fractions = four_numbers(words[1:5])
    if max(fractions) > _MAX_FRACTION:
        raise GrabsegError(f"{max(fractions):g} is not a fraction of the picture, from 0 to 1")
    return x - width / 2, y - height / 2, width, height


def _class_file(labels: Path) -> Path | None:
    """The names lie with the labels, or at the root of labels/train or of train/labels."""
    inside = "labels" in labels.absolute().parts[-2:]
    folders = [labels, labels / "labels", *labels.absolute().parents[: 2 * inside]]
    names = ("data.yaml", "dataset.yaml", CLASS_LIST, "obj.names")
    return next(filter(Path.is_file, (place / name for place in folders for name in names)), None)


def _class_names(path: Path) -> dict[int, str]:
    with reading(path):
        text = read_bytes(path).decode("utf-8-sig")
        names = _names_in_yaml(text) if path.suffix == ".yaml" else text.splitlines()
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    return {
        number: name.strip()
        for key, name in numbered
        if (number := as_integer(key)) is not None and isinstance(name, str) and name.strip()
    }


def _names_in_yaml(text: str) -> list | dict:
    import yaml

    try:  # This loader keeps everything as text, even a class called "no".
        settings = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise GrabsegError(f"is not valid YAML: {' '.join(str(error).split()):.120}") from error
    names = settings.get("names") if isinstance(settings, dict) else None
    return names if isinstance(names, list | dict) else []
