"""`grabseg batch` from boxes to files, which independent readers check."""

import base64
import json
from html.parser import HTMLParser

import numpy as np
import pytest
from batch.scenes import (
    DISC,
    DISC_BOX,
    HEIGHT,
    RING,
    RING_BOX,
    WIDTH,
    contents,
    invoke,
    iou,
    read_rows,
    save_rows,
    save_scene,
    save_table,
)
from PIL import Image, ImageDraw
from pycocotools.coco import COCO
from skimage.measure import grid_points_in_poly
from threadpoolctl import threadpool_limits

from grabseg.batch import boxes, review

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")
HEADINGS = ("image", "x", "y", "width", "height")


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch, tmp_path):
    """Starting workers takes longer than these jobs; other files test them."""
    monkeypatch.setattr("grabseg.batch.executors.executor_for", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    with threadpool_limits(1):
        yield


def labels_in(path):
    return np.array(Image.open(path))


@pytest.fixture
def labels(tmp_path):
    invoke("batch", save_table(tmp_path, 1), "-o", "png")
    return labels_in("png/p0.labels.png")


@pytest.fixture
def instances(tmp_path):
    save_scene(tmp_path / "images/p0.png")
    crowd = {"iscrowd": 1, "segmentation": {"size": [HEIGHT, WIDTH], "counts": [9, 6135]}}
    document = {
        "info": {"year": 2020},
        "images": [{"id": 900, "file_name": "p0.png", "width": WIDTH, "height": HEIGHT, "a": [1]}],
        "annotations": [
            {"id": 70, "image_id": 900, "category_id": 5, "bbox": [0, 0, 9, 9], **crowd},
            {"id": 12, "image_id": 900, "category_id": 5, "bbox": list(DISC_BOX), "confidence": 7},
            {"id": 40, "image_id": 900, "category_id": 5, "bbox": [3, 3, 9, 0]},
            {"id": 2**40, "image_id": 900, "category_id": 2, "bbox": list(RING_BOX), "note": "é"},
        ],
        "categories": [{"id": 5, "name": "disc"}, {"id": 2, "name": "ring", "supercategory": "o"}],
    }
    (tmp_path / "in.json").write_text(json.dumps(document))
    return document


def test_label_map_cutout_and_table(labels, tmp_path):
    assert min(iou(labels == 1, DISC), iou(labels == 2, RING)) > 0.95
    assert labels[32, 70] == 0
    assert iou(labels_in("png/p0.cutout.png")[..., 3] > 127, labels) > 0.97
    rows = read_rows(tmp_path / "png/objects.csv")
    assert [(row["object"], row["class"], int(row["area"])) for row in rows] == [
        ("1", "disc", (labels == 1).sum()),
        ("2", "ring", (labels == 2).sum()),
    ]
    assert all(0.5 < float(row["confidence"]) <= 1 for row in rows)


def test_a_cutout_for_each_object(labels):
    invoke("batch", "boxes.csv", "-o", "each", "--cutouts", "objects", "--crop")
    sizes = [Image.open(f"each/p0.cutouts/{number}.cutout.png").width for number in (1, 2)]
    assert sizes == pytest.approx([32, 42], abs=2)


@pytest.mark.parametrize(("options", "least"), [((), 1), (("--polygons",), 0.98)])
def test_coco_loads_in_pycocotools(labels, options, least):
    invoke("batch", "boxes.csv", "--format", "coco", "-o", "out.json", *options)
    coco = COCO("out.json")
    assert [coco.cats[a["category_id"]]["name"] for a in coco.anns.values()] == ["disc", "ring"]
    for number, annotation in coco.anns.items():
        assert iou(coco.annToMask(annotation), labels == number) >= least
        assert annotation["area"] == (labels == number).sum()


def test_yolo_polygons(labels, tmp_path):
    invoke("batch", "boxes.csv", "--format", "yolo", "-o", "out")
    lines = [line.split() for line in (tmp_path / "out/p0.txt").read_text().splitlines()]
    assert [line[0] for line in lines] == ["0", "1"]
    assert (tmp_path / "out/classes.txt").read_text() == "disc\nring\n"
    for number, line in enumerate(lines, 1):
        points = np.array(line[1:], float).reshape(-1, 2) * (WIDTH, HEIGHT)
        mask = grid_points_in_poly((HEIGHT, WIDTH), points[:, ::-1] - 0.5)
        assert iou(mask, labels == number) >= 0.98


def test_labelme_polygons(labels, tmp_path):
    invoke("batch", "boxes.csv", "--format", "labelme", "-o", "out")
    document = json.loads((tmp_path / "out/p0.json").read_text())
    assert (tmp_path / "out" / document["imagePath"]).samefile("p0.png")
    assert [shape["label"] for shape in document["shapes"]] == ["disc", "ring"]
    for number, shape in enumerate(document["shapes"], 1):
        mask = Image.new("L", (document["imageWidth"], document["imageHeight"]))
        ImageDraw.Draw(mask).polygon(list(map(tuple, shape["points"])), outline=1, fill=1)
        assert iou(mask, labels == number) >= 0.98


def test_everything_in_a_coco_file_survives(instances, tmp_path):
    result = invoke("batch", "in.json", "-o", "out.json", status=1)
    assert "in.json: annotation 40: the box 3,3,9,0 has no area" in result.stderr
    written = json.loads((tmp_path / "out.json").read_text())
    for annotation in written["annotations"][1::2]:
        del annotation["segmentation"], annotation["area"], annotation["confidence"]
    written["annotations"][1]["confidence"] = written["annotations"][1].pop("input_confidence")
    assert written == instances


def test_objects_keep_their_numbers_and_classes_in_other_formats(instances, tmp_path):
    invoke("batch", "in.json", "-o", "png", status=1)
    assert np.unique(labels_in("png/p0.labels.png")).tolist() == [0, 2, 4]
    rows = read_rows(tmp_path / "png/objects.csv")
    assert [(row["id"], row["note"], row["image_a"]) for row in rows][-1] == (
        str(2**40),
        "é",
        "[1]",
    )
    invoke("batch", "in.json", "-o", "yolo", "--format", "yolo", status=1)
    assert [line[0] for line in (tmp_path / "yolo/p0.txt").read_text().splitlines()] == ["5", "2"]
    assert (tmp_path / "yolo/classes.txt").read_text().split() == [
        "0",
        "1",
        "ring",
        "3",
        "4",
        "disc",
    ]


def test_yolo_voc_and_coco_boxes_give_the_same_pixels(labels, tmp_path):
    lines, objects = "", ""
    for x, y, w, h in DISC_BOX, RING_BOX:
        lines += (
            f"0 {(x + w / 2) / WIDTH:.6f} {(y + h / 2) / HEIGHT} {w / WIDTH:.6f} {h / HEIGHT}\n"
        )
        tags = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>"
        objects += f"<object><bndbox>{tags}</bndbox></object>"
    (tmp_path / "p0.txt").write_text(lines)
    (tmp_path / "p0.xml").write_text(f"<annotation>{objects}</annotation>")
    for kind in "txt", "xml":
        invoke("batch", f"p0.{kind}", "-o", kind)
        assert np.array_equal(labels_in(f"{kind}/p0.labels.png"), labels)
        assert read_rows(tmp_path / kind / "objects.csv")[0]["box"] == str(list(DISC_BOX))


def test_labelme_keeps_its_picture_its_other_shapes_and_corrections(tmp_path):
    data = base64.b64encode(save_scene(tmp_path / "x/a.png").read_bytes()).decode()
    point = {"label": "tip", "points": [[3, 4]], "shape_type": "point"}
    box = {"label": "7", "points": [[6, 14], [40, 48]], "shape_type": "rectangle", "group_id": 3}
    given = {"imagePath": "c:\\gone.png", "imageData": data, "shapes": [point, box], "by": "me"}
    (tmp_path / "gone.json").write_text(json.dumps(given))
    command = ("batch", "gone.json", "--format", "labelme", "-o")
    assert "is an input" in invoke(*command, ".", status=2).stderr
    invoke(*command, "out")
    written = json.loads((tmp_path / "out/gone.json").read_text())
    assert (written["imageData"], written["by"], written["shapes"][0]) == (data, "me", point)
    cut = written["shapes"][1]
    assert (cut["label"], cut["group_id"], cut["shape_type"]) == ("7", 3, "polygon")
    (tmp_path / "out/gone.json").write_text("corrected")
    assert "is kept" in invoke(*command, "out").stderr
    invoke(*command, "out", "--grow", "2", status=1)
    assert (tmp_path / "out/gone.json").read_text() == "corrected"


def test_300_objects_one_inside_another_and_one_pixel_wide_stay_distinct(tmp_path):
    save_scene(tmp_path / "a.png")
    given = [(0, 0, WIDTH, HEIGHT), DISC_BOX, (94, 5, 1, 40)]
    given += [(number % 30 * 3, 52 + number // 30, 2, 1) for number in range(297)]
    table = save_rows(tmp_path / "t.csv", [HEADINGS, *(("a.png", *box) for box in given)])
    invoke("batch", table, "-o", "out", "--components", 2, "--iterations", 1)
    labels = labels_in("out/a.labels.png")
    assert set(np.unique(labels)) >= set(range(1, 301))
    assert iou(labels == 2, DISC) > 0.9


def test_no_output_replaces_another_or_leaves_the_folder(tmp_path):
    names = ["a.jpg", "a.png", "A.png", "x/a.png", "y\\a.png", "../a.png", "a-2.png", "classes.png"]
    names.append(str(tmp_path / "far/a.png"))
    for name in names:
        save_scene(tmp_path / "set" / name.replace("\\", "/"))
    save_rows(tmp_path / "set/t.csv", [HEADINGS, *((name, *DISC_BOX) for name in names)])
    before = contents(tmp_path)
    invoke("batch", "set/t.csv", "-o", "deep/out", "--format", "yolo")
    added = contents(tmp_path).keys() - before.keys()
    assert all(name.startswith("deep/out/") for name in added)
    files = [row["yolo_file"] for row in read_rows(tmp_path / "deep/out/objects.csv")]
    assert len({file.lower() for file in files} - {"classes.txt"}) == len(names)
    assert files[3:5] == ["x/a.txt", "y/a.txt"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_names_stay_text(tmp_path):
    name, category = "=1+1 <img src=x onerror=y>.png", "@SUM(A1)<script>{{ 7*7 }}</script>"
    save_scene(tmp_path / name)
    rows = [(*HEADINGS, "class", "=A1", "tilt"), (name, *DISC_BOX, category, "+cmd", "-2.5")]
    invoke("batch", save_rows(tmp_path / "t.csv", rows), "-o", "out")
    [row] = read_rows(tmp_path / "out/objects.csv")
    assert (row["image"], row["class"]) == (f"'{name}", f"'{category}")
    assert (row["'=A1"], row["tilt"]) == ("'+cmd", "-2.5")
    page = Page(tmp_path / "out/review.html")
    assert name in page.text
    assert category in page.text
    assert [tag for tag, _ in page.tags if tag in ("img", "script")] == ["img"]


def test_the_contact_sheet_shows_the_least_sure_first(tmp_path, monkeypatch):
    monkeypatch.setattr(review, "MAX_SHOWN", 3)
    save_scene(tmp_path / "a.png")
    given = [DISC_BOX, (2, 50, 30, 12), RING_BOX, (40, 1, 20, 8)]
    save_rows(tmp_path / "t.csv", [HEADINGS, *(("a.png", *box) for box in given)])
    invoke("batch", "t.csv", "-o", "out")
    every = sorted(float(row["confidence"]) for row in read_rows(tmp_path / "out/objects.csv"))
    tags = Page(tmp_path / "out/review.html").tags
    assert [float(found["value"]) for tag, found in tags if tag == "meter"] == every[:3]
    assert every[0] < every[-1]


def test_a_damaged_picture_and_a_box_outside_leave_the_rest(tmp_path):
    save_table(tmp_path, 3)
    (tmp_path / "p1.png").write_bytes((tmp_path / "p1.png").read_bytes()[:999])
    with (tmp_path / "boxes.csv").open("a") as file:
        file.write("p2.png,500,0,9,9,far\n")
    result = invoke("batch", "boxes.csv", "-o", "out", status=1)
    assert "p1.png: is damaged" in result.stderr
    assert "boxes.csv: line 8: the box 500,0,9,9 lies outside" in result.stderr
    rows = read_rows(tmp_path / "out/objects.csv")
    assert [bool(row["area"]) for row in rows] == [True, True, False, False, True, True, False]
    assert not list(tmp_path.glob("out/p1*"))


def test_a_picture_that_was_turned_since_it_was_annotated_is_refused(instances, tmp_path):
    instances["images"][0] |= {"width": HEIGHT, "height": WIDTH}
    (tmp_path / "in.json").write_text(json.dumps(instances))
    assert "EXIF" in invoke("batch", "in.json", "-o", "out", status=1).stderr


def test_too_many_objects(tmp_path, monkeypatch):
    monkeypatch.setattr(boxes, "MAX_OBJECTS", 1)
    result = invoke("batch", save_table(tmp_path, 1), "-o", "out", status=1)
    assert "more than 1 objects" in result.stderr


@pytest.mark.parametrize("options", [("-o", "."), ("-o", "out", "--format", "yolo")])
def test_running_again_takes_no_result_for_an_input(tmp_path, options):
    save_scene(tmp_path / "a.png")
    save_scene(tmp_path / "unlabelled.png")
    (tmp_path / "a.txt").write_text("0 .25 .5 .4 .6")
    invoke("batch", ".", *options)
    first = contents(tmp_path)
    assert "2 of the pictures had been done" in invoke("batch", ".", *options).stderr
    assert contents(tmp_path) == first


@pytest.mark.parametrize(
    "options",
    [
        (),
        ("-o", "in.json"),
        ("-o", "out/", "--format", "coco"),
        ("-o", "x.json", "--format", "yolo"),
        ("-o", "-", "--json"),
        ("-o", "out", "--polygons"),
        ("-o", "images/p0.png"),
    ],
)
def test_wrong_usage_changes_nothing(instances, tmp_path, options):
    before = contents(tmp_path)
    invoke("batch", "in.json", *options, status=2)
    assert contents(tmp_path) == before


def test_a_tables_ids_become_cocos(tmp_path):
    save_scene(tmp_path / "a.png")
    rows = [(*HEADINGS, "id", "image_id", "category_id"), ("a.png", *DISC_BOX, 31, 800, 0)]
    invoke("batch", save_rows(tmp_path / "t.csv", rows), "-o", "out.json")
    found = COCO("out.json").anns[31]
    assert (found["image_id"], found["category_id"], found["bbox"]) == (800, 0, list(DISC_BOX))


def test_a_box_of_auto_finds_the_main_object(tmp_path):
    pixels = np.full((HEIGHT, WIDTH, 3), 240, np.uint8)
    pixels[np.roll(DISC, 20, axis=1)] = 200, 30, 30
    Image.fromarray(pixels).save("a.png")
    invoke("batch", save_rows(tmp_path / "t.csv", [("image", "box"), ("a.png", "auto")]), "-o", "o")
    assert iou(labels_in("o/a.labels.png"), np.roll(DISC, 20, axis=1)) > 0.95


def test_a_name_cannot_break_a_message_or_steer_the_terminal(tmp_path):
    save_scene(tmp_path / "a.png")
    rows = [HEADINGS, ("a.png", *DISC_BOX), ("b\x1b[2J\nc.png", *DISC_BOX)]
    said = invoke("batch", save_rows(tmp_path / "t.csv", rows), "-o", "out", status=1).stderr
    assert "Error: b\\x1b[2J\\nc.png: there is no such picture" in said


def test_a_contact_sheet_is_replaced_without_its_journal_but_no_other_page_is(tmp_path):
    invoke("batch", save_table(tmp_path, 1), "-o", "out.json")
    (tmp_path / ".out.json.grabseg-journal").unlink()
    invoke("batch", "boxes.csv", "-o", "out.json", "--grow", 2)
    (tmp_path / "out.review.html").write_text("<p>Notes")
    invoke("batch", "boxes.csv", "-o", "out.json", status=1)
    assert (tmp_path / "out.review.html").read_text() == "<p>Notes"


def test_piped_rows_of_one_picture_share_its_annotation_file(tmp_path):
    rows = save_table(tmp_path, 1).read_bytes()
    answers = invoke("batch", "-", "-o", "out", "--format", "yolo", piped=rows).stdout.splitlines()
    assert [json.loads(answer)["outputs"] for answer in answers] == [{"yolo": "out/p0.txt"}] * 2
    assert [line[0] for line in (tmp_path / "out/p0.txt").read_text().splitlines()] == ["0", "1"]


def test_a_name_does_not_lead_out_through_a_linked_folder(tmp_path):
    save_scene(tmp_path / "elsewhere/a.png")
    (tmp_path / "set").mkdir()
    (tmp_path / "set/link").symlink_to(tmp_path / "elsewhere")
    table = save_rows(tmp_path / "set/t.csv", [HEADINGS, ("link/a.png", *DISC_BOX)])
    invoke("batch", table, "-o", "set")
    assert set(contents(tmp_path / "elsewhere")) == {"a.png"}
    assert (tmp_path / "set/a.labels.png").exists()
