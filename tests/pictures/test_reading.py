"""Pictures are read as other readers and writers understand them, or refused by name."""

import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from PIL import Image, ImageCms, ImageOps

from grabseg import GrabsegError
from grabseg.io.images import picture_size, read_header, read_picture

NOISE = np.random.default_rng(0).integers(0, 2**16, (40, 60, 4), dtype=np.uint16)
BLOCKS = np.kron((NOISE[:2, :3] >> 8).astype(np.uint8), np.ones((32, 32, 1), np.uint8))
RGB = BLOCKS[..., :3]


def saved(image, kind, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def heic(pixels):
    file = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(file, quality=95)
    return file.getvalue()


def difference(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(float) - other).mean()


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_upright(kind, orientation):
    stored = Image.fromarray(RGB)
    stored.getexif()[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(stored))
    data = saved(stored, kind, exif=stored.getexif())
    assert difference(read_picture(data).pixels, upright) < 4
    assert picture_size(data) == upright.shape[1::-1]


def test_heic_is_turned_once():
    exif, file = Image.Exif(), io.BytesIO()
    exif[274] = 6
    pillow_heif.encode("RGB", (96, 64), RGB.tobytes(), file, quality=95, exif=exif.tobytes())
    assert b"irot" in file.getvalue()
    assert difference(read_picture(file.getvalue()).pixels, np.rot90(RGB, -1)) < 4


def test_a_wide_gamut_named_by_number_gets_its_profile():
    wide = heic(RGB).replace(b"colrnclx\x00\x01", b"colrnclx\x00\x0c")
    profile = ImageCms.ImageCmsProfile(io.BytesIO(read_picture(wide).metadata.icc)).profile
    assert profile.red_colorant[0] == pytest.approx((0.515, 0.241, 0), abs=0.005)
    assert read_picture(heic(RGB)).metadata.icc is None


def test_deep_heic_fills_the_16_bit_range():
    deep, file = RGB.astype(np.uint16) * 257, io.BytesIO()
    pillow_heif.from_bytes("RGB;16", (96, 64), deep.tobytes()).save(file, quality=95)
    assert difference(read_picture(file.getvalue()).pixels, deep) < 4 * 257


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_16_bits_survive(channels):
    pixels = NOISE[..., :channels]
    png = cv2.imencode(".png", pixels[..., [2, 1, 0, 3][:channels]] if channels > 1 else pixels)[1]
    kinds = [{}, {"bigtiff": True}, {"byteorder": ">"}, {"tile": (16, 16), "compression": "zlib"}]
    for data in png.tobytes(), *(tiff(pixels.squeeze(), **kind) for kind in kinds):
        assert np.array_equal(read_picture(data).pixels, pixels)


def test_float_tiff_becomes_16_bits():
    data = tiff(np.float32(NOISE[..., :3] / 65535), photometric="rgb")
    assert np.array_equal(read_picture(data).pixels, NOISE[..., :3])


@pytest.mark.parametrize(("extras", "channels"), [([0], 3), ([0, 0], 3), ([2, 0], 4)])
def test_saved_selections_are_not_transparency(extras, channels):
    pixels = np.dstack([RGB, BLOCKS[..., : len(extras)]])
    data = tiff(pixels, photometric="rgb", extrasamples=extras, planarconfig="contig")
    assert np.array_equal(read_picture(data).pixels, pixels[..., :channels])


def test_premultiplied_tiff_gets_straight_alpha():
    data = tiff(np.full((4, 4, 4), (100, 50, 0, 128), np.uint8), extrasamples=["assocalpha"])
    assert difference(read_picture(data).pixels[0, 0], np.array([199, 100, 0, 128])) < 1


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *((kind, mode, {}) for kind in ("PNG", "TIFF") for mode in ("1", "L", "LA", "P", "RGBA")),
        *(("BMP", mode, {}) for mode in ("1", "L", "P", "RGB")),
        ("PNG", "P", {"transparency": 0}),
        ("GIF", "P", {"transparency": 0}),
        ("JPEG", "L", {}),
        ("JPEG", "RGB", {"progressive": True}),
        ("WEBP", "RGBA", {"lossless": True}),
        ("AVIF", "RGBA", {"subsampling": "4:4:4"}),
        ("PPM", "RGB", {}),
    ],
)
def test_modes_match_pillow(kind, mode, options):
    source = Image.fromarray(BLOCKS if "A" in mode else RGB)
    data = saved(source.quantize() if mode == "P" else source.convert(mode), kind, **options)
    ours = Image.fromarray(read_picture(data).pixels.squeeze()).convert("RGBA")
    theirs = Image.open(io.BytesIO(data)).convert("RGBA")
    assert difference(*(np.asarray(one.convert("RGBa")) for one in (ours, theirs))) < 1


@pytest.mark.parametrize("saver", ["jpegsave_buffer", "tiffsave_buffer"])
def test_cmyk_goes_through_its_profile(saver):
    photo = pyvips.Image.new_from_array(RGB, interpretation="srgb")
    data = getattr(photo.icc_transform("cmyk", input_profile="srgb"), saver)()
    inks = Image.open(io.BytesIO(data))
    profile, screen = io.BytesIO(inks.info["icc_profile"]), ImageCms.createProfile("sRGB")
    expected = ImageCms.profileToProfile(inks, profile, screen, 1, outputMode="RGB")
    picture = read_picture(data)
    assert difference(picture.pixels, np.asarray(expected)) < 2
    assert picture.metadata.icc is None


def test_layer_offsets_count_in_the_resolution_unit():
    position = [(286, "2I", 1, (41, 150)), (287, "2I", 1, (7, 150))]
    data = tiff(RGB, resolution=(150, 150), extratags=position)
    assert read_picture(data).offset == read_header(data).offset == (41, 7)
    assert read_picture(tiff(RGB)).offset is None


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_exif_does_not_cost_the_picture():
    for exif in b"Exif\0\0nonsense", b"Exif\0\0II*\0\x08\0\0\0\xff\xff\x0f\x01":
        assert difference(read_picture(saved(RGB, "JPEG", exif=exif)).pixels, RGB) < 4


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIC", "GIF", "BMP"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_truncated_files_are_refused(tmp_path, kind, share):
    pixels = NOISE[..., :3].astype(np.uint8)
    data = heic(pixels) if kind == "HEIC" else saved(pixels, kind)
    (tmp_path / "half").write_bytes(data[: int(share * len(data))])
    with pytest.raises(GrabsegError, match="half: is damaged or cut short"):
        read_picture(tmp_path / "half")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.jpg", b"", "is empty"),
        ("a.png", b"<html>Not found</html>", "is not a JPEG"),
        ("lab.tif", tiff(RGB, photometric="cielab"), "convert it to RGB"),
        ("a.NEF", tiff(RGB), "export a TIFF"),
        ("renamed.tif", tiff(RGB, subfiletype=1), "export a TIFF"),
        ("dng.tif", tiff(RGB, extratags=[(50706, "B", 4, (1, 4, 0, 0))]), "export a TIFF"),
        ("cr3.jpg", b"\0\0\0\x18ftypcrx \0\0\0\x01", "export a TIFF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named_and_refused(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(GrabsegError, match=f"{name}: .*{cause}"):
        read_picture(tmp_path / name)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "BMP"])
def test_damaged_headers_give_a_picture_or_a_refusal(kind):
    exif, rng = Image.Exif(), np.random.default_rng(0)
    exif[0x8769], exif[0x8825] = {0x829D: 2.8, 0x9003: "2020"}, {1: "N", 2: (1.0, 2.0, 3.0)}
    whole, outcomes = np.frombuffer(saved(RGB, kind, exif=exif.tobytes()), np.uint8), set()
    for _ in range(100):
        data = whole.copy()
        data[rng.integers(0, min(len(data), 300), 2)] = rng.integers(0, 256, 2)
        try:
            outcomes.add(read_picture(data.tobytes()).pixels.dtype.name)
        except GrabsegError:
            outcomes.add("refused")
    assert outcomes == {"uint8", "refused"}


def claiming_size(width, height):
    png = saved(RGB, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def test_the_limit_is_above_200_megapixels():
    assert picture_size(claiming_size(16320, 12240)) == (16320, 12240)
    with pytest.raises(GrabsegError, match="limit is 500 megapixels"):
        read_picture(claiming_size(30000, 30000))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIC", "GIF", "BMP"])
def test_headers_of_files_match_their_pictures(tmp_path, kind):
    path = tmp_path / "picture"
    path.write_bytes(heic(RGB) if kind == "HEIC" else saved(RGB, kind, dpi=(300, 300)))
    assert read_header(path) == (96, 64, *read_picture(path)[1:])


def test_odd_names_and_threads(tmp_path):
    path = tmp_path / "café 写真[1].png"
    path.write_bytes(saved(RGB, "PNG"))
    with ThreadPoolExecutor(4) as threads:
        pictures = list(threads.map(read_picture, [path] * 16))
    assert all(np.array_equal(picture.pixels, RGB) for picture in pictures)
