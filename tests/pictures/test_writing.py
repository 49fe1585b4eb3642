"""What is written opens correctly in other readers, under names that cost nobody a file."""

import errno
import io
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import pyvips
import tifffile
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from grabseg import GrabsegError
from grabseg.io.encoders import encode_picture
from grabseg.io.images import read_picture
from grabseg.io.metadata import Metadata
from grabseg.io.outputs import Output, plan_outputs, without_results, write_atomically

DEEP = np.random.default_rng(0).integers(0, 2**16, (300, 20, 4), dtype=np.uint16)
SUFFIXES = [".png", ".tif", ".jpg", ".webp", ".avif"]


def profile(name):
    image = pyvips.Image.black(1, 1, bands=3).copy(interpretation="srgb")
    return image.icc_transform(name, input_profile="srgb").get("icc-profile-data")


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.fixture(params=["JPEG", "TIFF"])
def phone_photo(request):
    exif = Image.Exif()
    exif.update({Base.Orientation: 6, Base.Make: "Acme", Base.Copyright: "(c) Zoe."})
    exif[IFD.Exif] = {Base.ExposureTime: IFDRational(1, 250), Base.BodySerialNumber: "SECRET"}
    exif[IFD.Exif][Base.DateTimeOriginal] = "2020:01:31 10:00:00"
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (48.0, 51.0, 30.0)}
    file = io.BytesIO()
    options = {"exif": exif.tobytes(), "icc_profile": profile("p3"), "dpi": (300, 300)}
    Image.new("RGB", (30, 20), "teal").save(file, request.param, **options)
    # Pillow writes only ASCII into a TIFF's text, so the accents go in afterwards.
    return read_picture(file.getvalue().replace(b"(c) Zoe.", "© Zoë.".encode()))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_profile_and_credit_survive_but_location_does_not(phone_photo, suffix):
    data = encode_picture(phone_photo.pixels, suffix, phone_photo.metadata)
    image = opened(data)
    assert image.size == (20, 30)
    assert image.getexif().get(Base.Orientation, 1) == 1
    assert image.info["icc_profile"] == profile("p3")
    assert "© Zoë".encode() in data
    assert not image.getexif().get_ifd(IFD.GPSInfo)
    assert b"Acme" not in data
    if suffix in (".png", ".tif", ".jpg"):
        assert np.allclose(np.array(image.info["dpi"], float), 300, atol=0.01)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_camera_data_and_location_are_kept_on_request(phone_photo, suffix):
    pixels, metadata, _ = phone_photo
    data = encode_picture(pixels, suffix, metadata, camera=True, location=True)
    exif = opened(data).getexif()
    assert exif[Base.Make] == "Acme"
    assert exif.get_ifd(IFD.Exif)[Base.ExposureTime] == IFDRational(1, 250)
    assert exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] == (48, 51, 30)
    assert exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] == "2020:01:31 10:00:00"
    assert b"SECRET" not in data


@pytest.mark.parametrize("metadata", [None, Metadata(credit={Base.Artist: b"Somebody"})])
def test_png_and_tiff_hold_16_bits(metadata):
    png = np.frombuffer(encode_picture(DEEP, ".png", metadata), np.uint8)
    assert np.array_equal(cv2.imdecode(png, cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3]], DEEP)
    with tifffile.TiffFile(io.BytesIO(encode_picture(DEEP, ".tif", metadata))) as file:
        assert np.array_equal(file.asarray(), DEEP)
        assert file.pages[0].extrasamples == (tifffile.EXTRASAMPLE.UNASSALPHA,)


def test_jpeg_is_scaled_to_8_bits_and_flattened_onto_white():
    half_clear = np.full((16, 16, 4), (0, 25700, 51400, 32768), np.uint16)
    assert np.allclose(opened(encode_picture(half_clear, ".JPG")), (127, 177, 227), atol=2)


def test_a_grey_profile_stays_only_with_grey_pixels():
    srgb = profile("srgb")
    icc = srgb[:16] + b"GRAY" + srgb[20:].replace(b"rTRC", b"kTRC")
    grey = Metadata(icc=icc)
    image = opened(encode_picture(np.full((4, 4, 4), 90, np.uint8), ".tif", grey))
    assert (image.mode, image.info["icc_profile"]) == ("LA", grey.icc)
    assert "icc_profile" not in opened(encode_picture(DEEP[..., :3], ".png", grey)).info


def plan(stems, cutout=None, labels=None, inputs=()):
    outputs = {
        "cutout": Output(cutout, ".cutout.png", default=True),
        "labels": Output(labels, ".labels.png", default=True, suffixes=[".png"]),
    }
    return [sorted(map(str, paths.values())) for paths in plan_outputs(stems, outputs, inputs)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photo.png").write_bytes(b"photo")
    return tmp_path


def test_default_names_are_numbered_together(folder):
    Path("a.labels.png").touch()
    assert plan(["a", "b", "B"]) == [
        ["a-2.cutout.png", "a-2.labels.png"],
        ["b.cutout.png", "b.labels.png"],
        ["B-2.cutout.png", "B-2.labels.png"],
    ]


def test_only_named_outputs_are_written(folder):
    Path("old").mkdir()
    assert plan(["a"], labels="x.png") == [["x.png"]]
    assert plan(["a"], cutout="new/", labels="old") == [["new/a.cutout.png", "old/a.labels.png"]]
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("stems", "named", "cause"),
    [
        (["a"], {"cutout": "photo.png"}, "is an input"),
        (["a"], {"cutout": "link.png"}, "is an input"),
        (["a"], {"cutout": "hard.png"}, "is an input"),
        (["a"], {"cutout": "new/../photo.png"}, "is an input"),
        (["a"], {"cutout": "x.png", "labels": "./x.png"}, "two outputs"),
        (["a"], {"cutout": "-", "labels": "-"}, "two outputs"),
        (["a"], {"labels": "x.jpg"}, "end the name in .png"),
        (["a"], {"cutout": "photo.png/x.png"}, "not a folder"),
        (["a", "b"], {"cutout": "x.png"}, "need a folder"),
    ],
)
def test_harmful_outputs_are_refused(folder, stems, named, cause):
    Path("link.png").symlink_to("photo.png")
    os.link("photo.png", "hard.png")
    with pytest.raises(GrabsegError, match=cause):
        plan(stems, **named, inputs=["photo.png"])


def test_a_full_disk_leaves_the_old_file_alone(folder, monkeypatch):
    def fill_disk(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    with pytest.raises(GrabsegError, match=r"photo\.png: cannot be written: No space"):
        write_atomically("photo.png", b"new")
    assert [path.read_bytes() for path in folder.iterdir()] == [b"photo"]


def test_earlier_results_are_skipped_aloud(caplog):
    paths = [Path(name) for name in ("a.jpg", "a.cutout.png", "a-2.labels.png", "montage-3.png")]
    assert without_results(paths) == paths[:1]
    assert "a.cutout.png" in caplog.text
    assert without_results(paths[1:2]) == paths[1:2]
