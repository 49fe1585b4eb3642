"""Mangled annotations are refused or carried through every writer; nothing else may happen."""

import copy
import json
import os
import random
from contextlib import suppress
from pathlib import Path

import pytest
from batch.scenes import save_scene

from grabseg.batch.box_job import Recipe
from grabseg.batch.boxes import Batch
from grabseg.batch.destination import Destination
from grabseg.batch.jobs import Product
from grabseg.box import Box
from grabseg.errors import GrabsegError
from grabseg.io.datasets import read_dataset
from grabseg.segment.finish_options import Finish
from grabseg.segment.options import CutOptions

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 60))
SEEDS = {
    "t.csv": 'Title\nimage;x;y;w;h;class;id\na.png;1,5;2;30;40;"cup";7\na.png;1;2;3;4;5;8\n',
    "t.jsonl": '{"image": "a.png", "box": [1, 2, 3, 4], "id": 3}\n{"file": "a", "boxes": ["auto"]}',
    "a.txt": "0 0.5 0.5 0.2 0.2\n3 0.1 0.1 0.1 0.1 0.9\n",
    "data.yaml": "names:\n  0: cup\n  3: [a, b]\n",
    "t.xml": '<?xml version="1.0" encoding="utf-8"?><annotation><filename>a.png</filename><size>'
    "<width>96</width></size><object><name>cup</name><pose>x</pose><bndbox><xmin>1</xmin>"
    "<ymin>2</ymin><xmax>9</xmax><ymax>8</ymax></bndbox></object></annotation>",
    "rows.json": [{"image": "a.png", "x": 1, "y": 2, "w": 3, "h": 4, "label": "cup", "id": 1}],
    "coco.json": {
        "images": [{"id": 1, "file_name": "a.png", "width": 96, "height": 64}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}],
        "categories": [{"id": 1, "name": "cup"}],
    },
    "labelme.json": {
        "imagePath": "a.png",
        "imageData": None,
        "shapes": [{"label": "a", "shape_type": "rectangle", "points": [[1, 2], [5, 6]]}],
    },
}
SPLINTERS = [*'\0\n\r",;\\/.-[]{}<>&:# 09e\xff\u2028²', "..", "1e999", "9" * 5000, "\\ud800", "~/"]
ODD_VALUES = [None, True, -1, 1e308, 10**400, float("nan"), [], {}, [[]], [{}], {"id": []}]
ODD_VALUES += ["", ".", "/", "\0", "\ud800", "a" * 5000, "../a.png", "C:", "auto", [1, 2, 3, "4"]]


def mangled_text(text, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *SPLINTERS]) + text[at + rng.choice([0, 0, 1, 9]) :]
    return text


def mangled_value(value, rng):
    if not isinstance(value, list | dict) or not value or rng.random() < 0.15:
        return rng.choice(ODD_VALUES)
    value, key = (
        copy.copy(value),
        rng.choice(list(value if isinstance(value, dict) else range(len(value)))),
    )
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = mangled_value(value[key], rng)
    return value


def mangled(seed, rng):
    if not isinstance(seed, str) and rng.random() < 0.7:
        return json.dumps(mangled_value(seed, rng)).encode()
    text = mangled_text(seed if isinstance(seed, str) else json.dumps(seed), rng)
    return text.encode(rng.choice(["utf-8"] * 9 + ["latin-1"]), errors="replace")


def filled_boxes(job):
    """Stands in for cutting, which no parser affects beyond the boxes."""
    objects = []
    for region in job.boxes:
        objects.append({})
        with suppress(GrabsegError):
            box = list(Box.within(region, (64, 96)))
            polygons = [[0, 0, 1, 0, 1, 1]] * 2
            found = {"box": box, "area": 1, "confidence": 1, "polygons": polygons, "thumbnail": ""}
            objects[-1] = found
    return Product({"size": [96, 64], "objects": objects}, {})


def convert(path, out, kind):
    dataset = read_dataset(path)
    destination = Destination(dataset, out / "o.json" if kind == "coco" else out, kind)
    with Batch(dataset, Recipe(CutOptions(), Finish(), "pieces"), destination).run(None) as answers:
        for answer in answers:
            json.dumps(answer, default=list)


@pytest.mark.parametrize("name", SEEDS)
def test_mangled_annotations(name, tmp_path, monkeypatch):
    monkeypatch.setattr("grabseg.batch.box_job.BoxJob.__call__", filled_boxes)
    save_scene(tmp_path / "in/a.png")
    (tmp_path / "in/a.txt").write_text(SEEDS["a.txt"])
    rng, path, converted = random.Random(name), Path(tmp_path, "in", name), 0
    for turn in range(ROUNDS):
        path.write_bytes(mangled(SEEDS[name], rng))
        with suppress(GrabsegError):
            convert(path, tmp_path / "out" / str(turn), rng.choice(["coco", "yolo", "labelme"]))
            converted += 1
    assert converted
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]
