"""Every format, as people and their tools really save it."""

import base64
import json

import pytest
from batch.scenes import save_scene

from grabseg.box import Box
from grabseg.errors import GrabsegError
from grabseg.io import annotations, rows
from grabseg.io.datasets import read_dataset
from grabseg.io.labelme import embedded_picture

CLEAN = [("a.jpg", (10.5, 20, 30, 40), "cup"), ("b.jpg", (1, 2, 3, 4), "tea pot")]
TABLES = {
    "clean": "image,x,y,width,height,class\na.jpg,10.5,20,30,40,cup\nb.jpg,1,2,3,4,tea pot\n",
    "German Excel": "\ufeffImage;X;Y;Width;Height;Class\r\n"
    "a.jpg;10,5;20;30;40;cup\r\nb.jpg;1;2;3;4;tea pot\r\n;;;;;\r\n",
    "title and gaps": "sep=,\nOur boxes, spring\n\nimage,x,y,w,h,label,,\n\n"
    "a.jpg,10.5,20,30,40,cup,,\n,,,,\n# checked\nb.jpg,1,2,3,4,tea pot",
    "TensorFlow": "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    "a.jpg,96,64,cup,10.5,20,40.5,60\nb.jpg,96,64,tea pot,1,2,4,6\n",
    "tabs and units": "File name\tLeft (px)\tTop (px)\tWidth (px)\tHeight (px)\tName\r"
    "a.jpg\t10,5\t20\t30\t40\tcup\rb.jpg\t1\t2\t3\t4\ttea pot\r",
    "typed": 'image, x, y, width, height, class\n a.jpg, "10,5", 20, 30, 40, cup \n'
    'b.jpg , 1, 2, 3, 4, "tea pot"\n',
    "pandas": ',image,bbox,class\n0,a.jpg,"[10.5, 20, 30, 40]",cup\n1,b.jpg,1 2 3 4,tea pot\n',
    "two files joined": "image,x,y,w,h,class\na.jpg,10.5,20,30,40,cup\n"
    "image,x,y,w,h,class\nb.jpg,1,2,3,4,tea pot\n",
    "JSON Lines": '\ufeff\n{"image": "a.jpg", "box": [10.5, 20, 30, 40], "class": "cup"}\r\n\r\n'
    '{"file_name": "b.jpg", "x": "1", "y": 2, "w": 3, "h": 4, "label": "tea pot"}',
}


@pytest.fixture
def folder(tmp_path):
    for name in "a.jpg", "b.jpg":
        save_scene(tmp_path / "images" / name)
    return tmp_path


def read(folder, name, text):
    path = folder / name
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_dataset(path)


def boxes(dataset):
    return [
        (entry.path.name, item.box, dataset.class_name(item))
        for entry in dataset.entries
        for item in entry.items
    ]


def problems(dataset):
    found = [part.problem for entry in dataset.entries for part in (entry, *entry.items)]
    return [problem for problem in found if problem]


def voc(corners, name="a.jpg", more=""):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
    body = f"<object><name>cup</name>{more}<bndbox>{box}</bndbox></object>"
    return f"<annotation><filename>{name}</filename>{body}</annotation>"


def labelme(path, data=None):
    shape = {"label": "cup", "points": [[40, 20], [10, 60]], "shape_type": "rectangle"}
    return json.dumps({"imagePath": path, "imageData": data, "shapes": [shape]})


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_tables_as_they_are_saved(folder, text):
    dataset = read(folder, "boxes.csv", text)
    assert (boxes(dataset), problems(dataset)) == (CLEAN, [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.jpg;1,234;2;3;4", "thousands separator"),
        ("a.jpg;1.234;2;3;4", "thousands separator"),
        ("a.jpg;1;2;3", "a number is missing"),
        ("a.jpg;1;2;3;4;5", "more cells than headings"),
        ("a.jpg;1;two;3;4", "'two' is not a number"),
        ("a.jpg;nan;2;3;4", "'nan' is not a number"),
        ("a.jpg;0,1;0,2;0,5;0,5", "fractions of the picture"),
        (";1;2;3;4", "names no picture"),
        ("c.jpg;1;2;3;4", "no such picture"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_are_kept(folder, row, cause):
    dataset = read(folder, "boxes.csv", f"image;x;y;w;h\n{row}\nb.jpg;1,234;2,5;3;4\n")
    [problem] = problems(dataset)
    assert cause in problem
    assert boxes(dataset)[-1] == ("b.jpg", (1.234, 2.5, 3, 4), "object")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "", "lists no pictures"),
        ("t.csv", "a.jpg,1,2,3,4\n", "no line of headings"),
        ("t.csv", "image,x,y,w,h,x\n", "two columns are headed 'x'"),
        ("t.csv", 'image,x,y,w,h\n"a.jpg,1,2,3,4\nb.jpg,1,2,3,4\n', "check its quotes"),
        ("t.csv", TABLES["clean"].encode("utf-16"), "save it as UTF-8"),
        ("t.csv", "image,x,y,w,h\nc.jpg,1,2,3,4\nd.jpg,1,2,3,4\n", "--images"),
        ("t.xlsx", "PK", "save it as CSV"),
        ("t.json", '{"images": [', "not valid JSON"),
        ("t.json", "[" * 100_000, "not valid JSON"),
        ("t.json", '{"a": 1}', "neither COCO"),
        ("t.json", '{"images": [3]}', "not a list of objects"),
        ("t.json", json.dumps({"images": [{"id": 1, "file_name": "a.jpg"}] * 2}), "two images"),
        ("t.xml", "<annotation>", "not valid XML"),
        ("t.xml", "<annotations/>", "not Pascal VOC"),
        ("t.xml", f"<annotation>{'<a>' * 99}{'</a>' * 99}</annotation>", "nests tags"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(folder, name, text, cause):
    with pytest.raises(GrabsegError, match=cause):
        read(folder, name, text)


def test_limits(folder, monkeypatch):
    monkeypatch.setattr(annotations, "MAX_FILE_BYTES", 10)
    monkeypatch.setattr(rows, "MAX_LINE_CHARACTERS", 10)
    with pytest.raises(GrabsegError, match="split it"):
        read(folder, "t.json", '{"images": []}')
    with pytest.raises(GrabsegError, match="has a line of over"):
        read(folder, "t.csv", TABLES["clean"])


def test_rows_of_one_picture_are_gathered(folder):
    text = (
        "image,x,y,w,h\na.jpg,1,2,3,4\nb.jpg,1,2,3,4\nimages\\a.jpg,5,6,7,8\nC:\\x\\a.jpg,2,2,2,2"
    )
    assert [len(entry.items) for entry in read(folder, "t.csv", text).entries] == [3, 1]


def test_voc_counts_from_one_and_includes_the_last_pixel(folder):
    whole = read(folder, "Annotations/a.xml", voc((11, 21, 40, 60)))
    assert boxes(whole) == [("a.jpg", (10, 20, 30, 40), "cup")]
    [(_, box, _)] = boxes(read(folder, "Annotations/a.xml", voc((11.4, 21, 39.6, 60))))
    assert Box.within(box, (64, 96)) == Box.within((10.4, 20, 29.2, 40), (64, 96))


def test_voc_parts_are_fields_and_a_renamed_picture_is_found(folder):
    part = "<difficult>1</difficult><part><name>lid</name><bndbox><xmin>1</xmin></bndbox></part>"
    dataset = read(folder, "Annotations/b.xml", voc((11, 21, 40, 60), "a.jpg", part))
    assert boxes(dataset) == [("b.jpg", (10, 20, 30, 40), "cup")]
    fields = dataset.entries[0].items[0].fields
    assert fields == {"difficult": "1", "part": {"name": "lid", "bndbox": {"xmin": "1"}}}


def test_one_bad_file_in_a_folder_does_not_stop_the_others(folder):
    (folder / "a.xml").write_text(voc((11, 21, 40, 60)))
    (folder / "b.xml").write_text("<annotation")
    dataset = read_dataset(folder)
    assert len(boxes(dataset)) == 1
    assert "b.xml: is not valid XML" in problems(dataset)[0]


@pytest.mark.parametrize("given", [".", "labels", "data.yaml"])
def test_yolo(folder, given):
    (folder / "labels").mkdir()
    (folder / "labels/a.txt").write_bytes(
        b"\xef\xbb\xbf0 0.5 0.5 0.5 1.0004\r\n\r\n1 .5 .5 .5 .5 .9"
    )
    (folder / "data.yaml").write_text("names:\n  0: cup\n  1: no\n")
    dataset = read_dataset(folder / given)
    first, second = dataset.entries
    assert [dataset.class_name(item) for item in first.items] == ["cup", "no"]
    assert first.items[0].box == pytest.approx((0.25, -0.0002, 0.5, 1.0004))
    assert first.items[1].fields == {"score": ".9"}
    assert (second.name, second.items, problems(dataset)) == ("b.jpg", [], [])


@pytest.mark.parametrize("layout", ["{kind}/{split}", "{split}/{kind}"])
def test_yolo_splits_may_repeat_a_name(tmp_path, layout):
    for number, split in enumerate(["train", "val"]):
        save_scene(tmp_path / layout.format(kind="images", split=split) / "a.jpg")
        labels = tmp_path / layout.format(kind="labels", split=split)
        labels.mkdir(parents=True)
        (labels / "a.txt").write_text(f"{number} .5 .5 .5 .5")
    found = [("val" in e.path.parts, e.items[0].category) for e in read_dataset(tmp_path).entries]
    assert found == [(False, 0), (True, 1)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("0 48 32 20 20", "not a fraction"), ("0 .1 .1 .5 .1 .5 .5", "has 7 values")],
)
def test_yolo_in_pixels_or_polygons_is_not_misread(folder, line, cause):
    assert cause in problems(read(folder, "labels/a.txt", line))[0]


@pytest.mark.parametrize("path", ["..\\images\\a.jpg", "D:\\photos\\a.jpg", "a.jpg"])
def test_labelme_paths_from_windows(folder, path):
    dataset = read(folder, "json/a.json", labelme(path))
    assert (boxes(dataset), problems(dataset)) == ([("a.jpg", (10, 20, 30, 40), "cup")], [])


def test_labelme_with_its_picture_inside(folder):
    data = (folder / "images/a.jpg").read_bytes()
    text = labelme("..\\gone.jpg", base64.b64encode(data).decode())
    [entry] = read(folder, "x.json", text).entries
    assert (entry.name, embedded_picture(entry.path)) == ("gone.jpg", data)


def test_notes_beside_a_coco_file_do_not_make_the_folder_yolo(folder):
    for name in "README.dataset.txt", "README.tool.txt":
        (folder / name).write_text("Exported in spring.")
    (folder / "coco.json").write_text('{"images": [{"id": 1, "file_name": "a.jpg"}]}')
    assert read_dataset(folder).format == "coco"


def test_subfolders_of_annotations_find_their_own_pictures(tmp_path):
    for split in "train", "val":
        save_scene(tmp_path / "JPEGImages" / split / "a.jpg")
        (tmp_path / "Annotations" / split).mkdir(parents=True)
        (tmp_path / "Annotations" / split / "a.xml").write_text(voc((1, 2, 3, 4), name=""))
    found = [(entry.name, entry.path.parent.name) for entry in read_dataset(tmp_path).entries]
    assert found == [("train/a.jpg", "train"), ("val/a.jpg", "val")]
