"""`grabseg montage`, with its files read back by other libraries."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import pyvips
import tifffile
from click.testing import CliRunner
from composite.scenery import OTHER_PHOTO, PHOTO, busy_frames, error
from PIL import Image, ImageCms
from PIL.ExifTags import Base

from grabseg.cli.main import grabseg
from grabseg.io.stacks import open_frames
from grabseg.palette import PALETTE

NAMES = ["img2.png", "img10.png", "img1.png"]


@pytest.fixture(autouse=True)
def frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures = busy_frames((60, 180, 300))
    for name, picture in zip(NAMES, pictures, strict=True):
        Image.fromarray(picture).save(name)
    return pictures


def montage(*arguments, status=0, **options):
    result = CliRunner().invoke(grabseg, ["montage", *arguments], catch_exceptions=False, **options)
    assert result.exit_code == status, result.stderr
    return result


def read(name):
    return np.array(Image.open(name))


def test_default_outputs_are_never_replaced_nor_taken_for_frames():
    assert "--keep common" in montage(*NAMES).stderr
    assert error(read("montage.png"), PHOTO).max() < 20
    assert Image.open("montage.labels.png").mode == "P"
    montage(*NAMES, "montage.png", "montage.labels.png")
    assert Path("montage-2.png").read_bytes() == Path("montage.png").read_bytes()


def test_frames_count_in_the_order_given(frames):
    arguments = ["--take", "2:0,0,90,240", "--no-blend", "--preview", "p.png", "-o", "o.png"]
    report = json.loads(montage(*NAMES, *arguments, "--json").stdout)
    assert report["keep"] == "any"
    assert [frame["file"] for frame in report["frames"]] == NAMES
    assert np.array_equal(read("o.png")[:, :90], frames[1][:, :90])
    legend = read("p.png")[240:]
    places = [np.argwhere((legend == PALETTE[k]).all(axis=2))[0].tolist() for k in (1, 2, 3)]
    assert places == sorted(places)


def test_painted_strokes_choose_frames(frames):
    layer = np.zeros((240, 360, 4), np.uint8)
    layer[100:140, 55:65], layer[100:140, 295:305] = (0, 255, 0, 255), (0, 0, 255, 255)
    Image.fromarray(layer).save("strokes.png")
    assert "--keep any" in montage(*NAMES, "--scribbles", "strokes.png").stderr
    image = read("montage.png")
    assert error(image, frames[0])[:, :100].max() < 20
    assert error(image, frames[2])[:, 260:].max() < 20


def test_an_edited_label_map_is_rendered_as_it_is(frames):
    montage(*NAMES)
    montage(*NAMES, "--from", "montage.labels.png", "--iterations", "0", "-o", "same.png")
    assert Path("same.png").read_bytes() == Path("montage.png").read_bytes()
    edited = Image.open("montage.labels.png").convert("RGB")
    edited.paste((0, 0, 255), (280, 60, 320, 180))
    edited.save("edited.png")
    montage(*NAMES, "--from", "edited.png", "--iterations", "0", "--no-blend", "-o", "new.png")
    assert np.array_equal(read("new.png")[60:180, 280:320], frames[2][60:180, 280:320])


def test_cropped_16_bit_layers_are_placed_by_their_offsets(either_size):
    deep = PHOTO * np.uint16(256) + np.random.default_rng(0).integers(
        256, size=PHOTO.shape, dtype=np.uint16
    )
    for name, x, y, width, height in ("a.tif", 0, 0, 201, 240), ("b.tif", 151, 33, 209, 207):
        layer = np.dstack(
            [deep[y : y + height, x : x + width], np.full((height, width), 65535, np.uint16)]
        )
        position = [(286, "2I", 1, (x + 500, 150)), (287, "2I", 1, (y + 71, 150))]
        tifffile.imwrite(name, layer, resolution=(150, 150), extrasamples=[2], extratags=position)
    montage("a.tif", "b.tif", "-o", "out.tif", "--labels", "labels.png")
    image, covered = tifffile.imread("out.tif"), np.ones((240, 360), bool)
    covered[:33, 201:] = False
    assert np.array_equal(read("labels.png") > 0, covered)
    assert np.array_equal(image[..., 3], 65535 * covered)
    assert np.array_equal(image[covered][:, :3], deep[covered])


def test_the_reference_frame_gives_profile_and_camera_data(frames):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for number, frame in enumerate(frames, 1):
        exif = Image.Exif()
        exif[Base.Model] = f"camera {number}"
        Image.fromarray(frame).save(f"{number}.jpg", exif=exif, icc_profile=profile)
    montage("1.jpg", "2.jpg", "3.jpg", "--reference", "2", "-o", "out.jpg")
    assert Image.open("out.jpg").info["icc_profile"] == profile
    assert Image.open("out.jpg").getexif()[Base.Model] == "camera 2"


def test_pipes_carry_a_frame_in_and_the_result_out(either_size):
    result = montage("-", *NAMES[1:], "-o", "-", "--quiet", input=Path(NAMES[0]).read_bytes())
    montage(*NAMES, "-o", "out.png")
    assert result.stdout_bytes == Path("out.png").read_bytes()
    assert not result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["stranger.png"], 1, "stranger.png: does not show the same scene"),
        (["short.png"], 1, "short.png: is damaged"),
        (["absent.png"], 1, "absent.png: cannot be read"),
        (["--scribbles", "four.png"], 1, "frame 4"),
        (["--take", "4:1,1,5,5"], 2, "from 1 to 3"),
        (["--take", "1,1,5,5"], 2, "N:X,Y,W,H"),
        (["--iterations", "0"], 2, "--from"),
        (["-o", NAMES[0]], 2, "is an input"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(arguments, status, message):
    Image.fromarray(OTHER_PHOTO).save("stranger.png")
    Image.new("L", (360, 240), 4).save("four.png")
    Path("short.png").write_bytes(Path(NAMES[0]).read_bytes()[:50_000])
    before = set(Path().iterdir())
    assert message in montage(*NAMES, *arguments, status=status).stderr
    assert set(Path().iterdir()) == before


def test_scikit_learn_is_not_imported():
    script = (
        "import sys; from grabseg.cli.main import grabseg;"
        "grabseg(sys.argv[1:], standalone_mode=False); sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "montage", *NAMES], check=True)
    assert Path("montage.png").exists()


@pytest.mark.parametrize("depth", [8, 16])
def test_a_frame_in_another_profile_shows_the_same_colours(tmp_path, depth):
    colours = np.random.default_rng(0).integers(60, 200, (20, 30, 3), np.uint8)
    image = pyvips.Image.new_from_array(colours, interpretation="srgb")
    paths = [tmp_path / "srgb.tif", tmp_path / "p3.tif"]
    for path in paths:
        image.icc_transform(path.stem, input_profile="srgb", depth=depth).write_to_file(path)
    frames, _ = open_frames(paths)
    stored = pyvips.Image.new_from_file(paths[1]).numpy()
    scale = (2**depth - 1) / 255
    assert np.abs(stored / scale - colours).max() > 10
    assert np.abs(frames[1].read() / scale - colours).max() < 3
