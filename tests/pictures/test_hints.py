"""Hints mean the same however they were painted and saved."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from grabseg import GrabsegError
from grabseg.io.hints import encode_labels, read_labels, read_scribbles, read_trimap
from grabseg.palette import PALETTE

SHAPE = 90, 120
PURE = [(0, 255, 0), (255, 0, 0), (0, 0, 255)]
EVERYDAY = [(34, 177, 76), (237, 28, 36), (63, 72, 204)]


def png(image, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, "PNG", **options
    )
    return file.getvalue()


def strokes(count=3, thickness=9):
    numbers = np.zeros(SHAPE, np.uint8)
    for k in range(1, count + 1):
        cv2.line(numbers, (35 * k - 20, 15), (35 * k - 5, 75), k, thickness)
    return numbers


def layer(numbers, colours, softness=0.0, paper=(0, 0, 0, 0)):
    """Strokes as an editor paints them: each colour over the last, with a soft brush."""
    picture = Image.new("RGBA", SHAPE[::-1], paper)
    for k, colour in enumerate(colours, start=1):
        cover = np.uint8(numbers == k) * 255
        paint = Image.new("RGBA", picture.size, colour)
        paint.putalpha(Image.fromarray(cv2.GaussianBlur(cover, (0, 0), softness or 0.01)))
        picture.alpha_composite(paint)
    return picture


def assert_same_strokes(found, numbers):
    """Equal, but for the odd pixel on a stroke's outline, and never of a wrong number."""
    assert np.count_nonzero(found != numbers) < 0.1 * np.count_nonzero(numbers)
    assert ((found == 0) | (found == cv2.dilate(numbers, None))).all()


def test_numbers_are_read_from_palette_and_grey_files():
    numbers = strokes()
    foreign = Image.fromarray(numbers)
    foreign.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    files = png(numbers), png(numbers.astype(np.uint16)), png(np.dstack([numbers] * 3))
    for data in *files, png(foreign), png(foreign, transparency=0), encode_labels(numbers):
        assert np.array_equal(read_scribbles(data, SHAPE), numbers)


def test_many_thin_strokes_in_a_foreign_palette_count_by_index():
    numbers = np.zeros(SHAPE, np.uint8)
    numbers[10:80, 5:65:5] = np.arange(1, 13)
    foreign = Image.fromarray(numbers)
    foreign.putpalette(range(39))
    assert np.array_equal(read_scribbles(png(foreign), SHAPE), numbers)


@pytest.mark.parametrize("colours", [PURE, EVERYDAY])
@pytest.mark.parametrize("paper", [(0, 0, 0, 0), (255, 255, 255, 0), "black", "white"])
@pytest.mark.parametrize("softness", [0, 0.7, 2])
def test_painted_layers(colours, paper, softness):
    painted = layer(strokes(), colours, softness, paper)
    assert_same_strokes(read_scribbles(png(painted), SHAPE), strokes())


@pytest.mark.parametrize("softness", [0, 1.5])
def test_layers_squeezed_into_a_palette(softness):
    painted = layer(strokes(), PURE, softness).quantize(64, Image.Quantize.FASTOCTREE)
    if not softness:  # Hard strokes leave only the order of the entries to tell by.
        painted = Image.fromarray(3 - strokes())
        painted.putpalette(PALETTE[3::-1].tobytes())
    assert_same_strokes(read_scribbles(png(painted), SHAPE), strokes())


@pytest.mark.parametrize("softness", [0.7, 3])
@pytest.mark.parametrize("paper", [(0, 0, 0, 0), "black"])
def test_overlapping_soft_strokes_make_no_third_region(softness, paper):
    painted = layer(np.zeros(SHAPE), [], paper=paper)
    for colour, ends in zip(PURE, [((10, 45), (110, 45)), ((60, 10), (60, 80))], strict=False):
        line = cv2.line(np.zeros(SHAPE, np.uint8), *ends, 1, 15)
        painted.alpha_composite(layer(line, [colour], softness))
    found = read_scribbles(png(painted), SHAPE)
    assert set(np.unique(found)) == {0, 1, 2}
    assert (found[45, 20], found[45, 60]) == (1, 2)


def test_thin_crossing_strokes_and_single_pixels_all_count():
    numbers = np.zeros(SHAPE, np.uint8)
    numbers[40, 10:100], numbers[10:80, 50], numbers[5, 5] = 1, 2, 3
    for data in png(layer(numbers, PURE)), png(numbers):
        assert np.array_equal(read_scribbles(data, SHAPE), numbers)


def test_neighbouring_single_pixels_both_count():
    numbers = np.zeros(SHAPE, np.uint8)
    numbers[40, 50:52] = 1, 2
    for data in png(layer(numbers, PURE)), png(numbers):
        assert np.array_equal(read_scribbles(data, SHAPE), numbers)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("softness", [0, 1.5])
def test_white_on_black_marks_the_object(mode, softness):
    painted = layer(strokes(1), ["white"], softness, "black").convert("L")
    data = png(painted.convert(mode, dither=Image.Dither.NONE))
    assert_same_strokes(read_scribbles(data, SHAPE), strokes(1))


def test_smoothed_numbers_grow_no_rim_of_lower_numbers():
    found = read_scribbles(png(cv2.GaussianBlur(strokes(), (0, 0), 0.7)), SHAPE)
    assert ((found == 0) | (found == cv2.dilate(strokes(), None))).all()
    assert (found == strokes())[cv2.erode(strokes(), None) > 0].all()


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.zeros(SHAPE, np.uint8), "has no strokes; paint"),
        (np.full((*SHAPE, 4), (255, 255, 255, 0), np.uint8), "has no strokes; paint"),
        (np.full((*SHAPE, 3), 255, np.uint8), "has no strokes; paint"),
        (strokes().T, "is 90x120, but the picture is 120x90; paint"),
        (np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8), "without the photo"),
        (np.array([0, 128, 255], np.uint8)[strokes(2)], "shades of grey"),
    ],
)
def test_unusable_scribbles_are_explained(tmp_path, pixels, cause):
    (tmp_path / "marks.png").write_bytes(png(pixels))
    with pytest.raises(GrabsegError, match=f"marks.png: .*{cause}"):
        read_scribbles(tmp_path / "marks.png", SHAPE)


def test_strokes_flattened_onto_a_product_photo_are_refused():
    photo = np.full((300, 300, 3), 255, np.uint8)
    photo[80:220, 80:220] = np.random.default_rng(0).integers(0, 128, (140, 140, 3))
    with pytest.raises(GrabsegError, match="without the photo"):
        read_scribbles(png(photo), photo.shape)


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_a_faint_layer_counts_in_full(depth):
    faint = np.array(layer(strokes(), PURE)) * [1, 1, 1, 0.3] * (np.iinfo(depth).max / 255)
    data = cv2.imencode(".png", faint.astype(depth)[..., [2, 1, 0, 3]])[1].tobytes()
    assert np.array_equal(read_scribbles(data, SHAPE), strokes())


@pytest.mark.parametrize("count", [1, 2, 200, 255, 300, 40000])
def test_label_maps_come_back(count):
    labels = np.random.default_rng(0).integers(0, count + 1, SHAPE)
    image = Image.open(io.BytesIO(encode_labels(labels)))
    assert image.mode == ("P" if count < 256 else "I;16")
    assert np.array_equal(image, labels)
    assert np.array_equal(read_labels(encode_labels(labels), SHAPE), labels)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_label_maps_survive_an_editor(mode):
    labels = np.random.default_rng(0).integers(1, 40, SHAPE)
    image = Image.fromarray(PALETTE[labels])
    data = png(image.quantize(64) if mode == "P" else image.convert(mode))
    assert np.array_equal(read_labels(data, SHAPE), labels)


def test_a_mask_serves_as_labels():
    mask = strokes(1) == 0
    assert np.array_equal(read_labels(png(mask), SHAPE), mask)


def test_palette_colours_differ():
    assert len(np.unique(PALETTE, axis=0)) == 256


@pytest.mark.parametrize("grey", [64, 128, 200])
@pytest.mark.parametrize("softness", [0.01, 0.7, 1.5])
def test_soft_trimaps_equal_hard_ones(grey, softness):
    levels = np.repeat([0, 1, 2], 40)[None].repeat(90, axis=0)
    painted = cv2.GaussianBlur(np.array([0, grey, 255], np.uint8)[levels], (0, 0), softness)
    assert np.array_equal(read_trimap(png(painted), SHAPE), np.array([0, 128, 255])[levels])


def test_anything_between_black_and_white_is_unknown():
    ramp = np.linspace(-50, 300, 120).clip(0, 255).astype(np.uint8)[None].repeat(90, axis=0)
    assert np.array_equal(read_trimap(png(ramp), SHAPE) == 128, (ramp > 0) & (ramp < 255))
