"""`grabseg cut` as a user runs it."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from grabseg.cli.main import grabseg

DISC = cv2.circle(np.zeros((90, 120), np.uint8), (70, 40), 25, 1, -1) > 0
PHOTO = np.where(DISC[..., None], (200, 40, 30), (40, 90, 180)).astype(np.uint8)
BOX = "--box 35,5,70,70"
PROGRAM = [sys.executable, "-c", "from grabseg.cli.main import main; main()"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("photo.png")


def run(line, status=0, **options):
    result = CliRunner().invoke(grabseg, line, catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def read(name):
    return np.array(Image.open(name))


def written():
    return sorted(str(path) for path in Path().rglob("*.*") if path.name != "photo.png")


def assert_is_disc(mask):
    assert mask.shape == DISC.shape
    assert np.count_nonzero((mask > 0) != DISC) < 0.02 * DISC.sum()


@pytest.mark.parametrize(
    "line", ["photo.png", "photo.png --box", "--box photo.png", "--box --crop photo.png"]
)
def test_the_main_object_is_found_and_its_box_printed(line):
    assert "chose --box" in run(f"cut {line}").stderr
    assert written() == ["photo.cutout.png", "photo.labels.png"]
    assert_is_disc(read("photo.labels.png"))


@pytest.mark.parametrize(
    "box", ["35,5,70,70", "-20,-5.5,130,90", "'35.2, 5.9, 70, 70'", "0,0,120,90", "'35 5 70 70'"]
)
def test_boxes_as_people_type_them(box):
    assert run(f"cut --box {box} photo.png --mask m.png --quiet").output == ""
    assert written() == ["m.png"]
    assert set(np.unique(read("m.png"))) == {0, 255}
    assert_is_disc(read("m.png"))


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("photo.png --box 1,2,3", 2, "four numbers"),
        ("photo.png --box 1.5,2,w,h", 2, "four numbers"),
        ("photo.png --box 500,0,10,10", 1, "outside the 120x90 picture"),
        ("photo.png --box 5,5,0,10", 1, "has no area"),
        ("photo.png -o photo.png", 2, "never replaced"),
        ("photo.png --background nonesuch", 2, "not a colour"),
        ("photo.png --iterations 0", 2, "--from"),
        ("photo.png -o - --json", 2, "standard output"),
        ("photo.png --scribbles none.png", 1, "none.png: cannot be read"),
        ("missing.jpg", 1, "missing.jpg: cannot be read"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(line, status, cause):
    assert cause in run(f"cut {line}", status).stderr
    assert written() == []
    assert np.array_equal(read("photo.png"), PHOTO)


def test_every_output_and_the_report():
    line = f"cut photo.png {BOX} -o o/ --labels o/ --mask o/ --preview o/ --uncertainty o/ --json"
    report = json.loads(run(line).stdout)
    assert sorted(report["outputs"].values()) == written()
    assert (len(written()), report["boxes"]) == (5, [[35, 5, 70, 70]])
    assert report["area"] == np.count_nonzero(read("o/photo.labels.png"))
    assert_is_disc(read("o/photo.uncertainty.png") > 127)
    drawn = read("o/photo.preview.png")
    assert drawn[[40, 40, 40, 40], [70, 46, 35, 10]].tolist() == [
        [200, 40, 30],
        [0, 255, 0],
        [255, 255, 255],
        [20, 45, 90],
    ]


def test_a_sideways_phone_photo_is_cut_upright_and_loses_its_location():
    exif = Image.Exif()
    exif[Base.Orientation], exif[IFD.GPSInfo] = 6, {GPS.GPSLatitudeRef: "N"}
    Image.fromarray(np.rot90(PHOTO)).save("phone.jpg", exif=exif, quality=98, subsampling=0)
    run(f"cut phone.jpg {BOX}")
    assert_is_disc(read("phone.labels.png"))
    assert not Image.open("phone.cutout.png").getexif()
    run(f"cut phone.jpg {BOX} --keep-location -o located.png")
    assert Image.open("located.png").getexif().get_ifd(IFD.GPSInfo) == {GPS.GPSLatitudeRef: "N"}


def test_16_bits_go_in_and_come_out():
    deep = PHOTO * np.uint16(256) + np.arange(120, dtype=np.uint16)[:, None]
    tifffile.imwrite("deep.tif", deep)
    run(f"cut deep.tif {BOX} -o out.tif")
    assert np.array_equal(tifffile.imread("out.tif")[30:50, 60:80, :3], deep[30:50, 60:80])


@pytest.mark.parametrize(
    ("option", "colour"), [("", (255,) * 3), ("--background lime", (0, 255, 0))]
)
def test_jpeg_is_flattened(option, colour):
    run(f"cut photo.png {BOX} -o out.jpg {option}")
    assert np.allclose(read("out.jpg")[[0, 40], [0, 70]], [colour, PHOTO[40, 70]], atol=3)


def test_saved_labels_render_to_the_same_bytes():
    run(f"cut photo.png {BOX}")
    run("cut photo.png --from photo.labels.png --iterations 0 -o again.png")
    assert Path("again.png").read_bytes() == Path("photo.cutout.png").read_bytes()


def test_one_damaged_picture_does_not_stop_the_others():
    Path("bad.png").write_bytes(Path("photo.png").read_bytes()[:200])
    assert "bad.png: is damaged" in run(f"cut bad.png photo.png {BOX} -o out/", 1).stderr
    assert [path.name for path in Path("out").glob("*.png")] == ["photo.cutout.png"]


def test_pictures_go_through_pipes():
    result = run(f"cut - {BOX} -o -", input=Path("photo.png").read_bytes())
    assert_is_disc(read(io.BytesIO(result.stdout_bytes))[..., 3] > 127)
    assert written() == []


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    command = [*PROGRAM, "cut", "photo.png", "-q", "-o", "-"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("command", [[], ["cut"]])
def test_help_imports_nothing_heavy(command):
    line = [PROGRAM[0], "-X", "importtime", *PROGRAM[1:], *command, "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "Examples" in done.stdout
    assert "click" in done.stderr
    assert "numpy" not in done.stderr


def test_shell_completion():
    asking = {"_GRABSEG_COMPLETE": "bash_complete", "COMP_WORDS": "grabseg cut --box --ma"}
    answer = run([], env=asking | {"COMP_CWORD": "3"}).output
    assert answer.split() == ["plain,--matte", "plain,--mask"]


@pytest.mark.parametrize(
    "allocate", [lambda: np.ones(2**50), lambda: cv2.resize(PHOTO, (2**24, 2**24))]
)
def test_running_out_of_memory_is_one_line(monkeypatch, allocate):
    monkeypatch.setattr("grabseg.cli.cut.command.callback", lambda **_: allocate())
    (line,) = run(f"cut photo.png {BOX}", 1).stderr.splitlines()
    assert "out of memory" in line
