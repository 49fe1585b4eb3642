"""Cut-outs against scenes whose true alpha and colours are known."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import grabseg
from grabseg import GrabsegError
from grabseg.segment import matting
from grabseg.segment.alpha_smoothing import smoothed_alpha

RED, GREEN = np.array([200, 50, 40]), np.array([20, 220, 60])
Y, X = np.mgrid[:100, :120]
DISC = (30.5 - np.hypot(Y - 50.3, X - 60.6)).clip(0, 1)


def photo(alpha, noise=2):
    mixed = alpha[..., None] * RED + (1 - alpha[..., None]) * GREEN
    noisy = mixed + np.random.default_rng(0).normal(0, noise, mixed.shape)
    return np.rint(noisy).clip(0, 255).astype(np.uint8)


def fur(length):
    """A disc with strands of hair, drawn large and shrunk."""
    large = cv2.circle(np.zeros((800, 960), np.uint8), (480, 400), 240, 255, -1)
    for angle in np.random.default_rng(1).uniform(0, 2 * np.pi, 90):
        tip = (480, 400) + (240 + 8 * length) * np.array([np.cos(angle), np.sin(angle)])
        cv2.line(large, (480, 400), tip.astype(int).tolist(), 255, 4)
    return cv2.resize(large, (120, 100), interpolation=cv2.INTER_AREA) / 255


def rendered(image, labels, **options):
    return grabseg.cut(image, init=labels, iterations=0, **options)


def green_rim(cutout):
    """The most backdrop that shows in any pixel, in 8-bit levels."""
    return ((cutout[..., 1] - RED[1]) * (cutout[..., 3] / 255)).max()


@pytest.mark.parametrize("matte", [False, True])
def test_edges_have_the_true_alpha_and_no_rim(matte):
    cutout = rendered(photo(DISC), DISC > 0.5, matte=matte).image
    edge = (DISC > 0) & (DISC < 1)
    assert np.abs(cutout[..., 3] / 255 - DISC)[edge].mean() < 0.04  # A hard mask has 0.25.
    assert green_rim(cutout) < 15  # A hard mask has 85.


@pytest.mark.parametrize("matte", [False, True])
def test_the_inside_is_untouched_and_the_background_is_gone(matte):
    image = photo(DISC)
    cutout = rendered(image, DISC > 0.5, matte=matte).image
    inside = ndimage.binary_erosion(DISC == 1, iterations=4)
    assert np.array_equal(cutout[inside], np.insert(image[inside], 3, 255, axis=1))
    assert not cutout[cutout[..., 3] == 0].any()
    assert not cutout[~ndimage.binary_dilation(DISC > 0, iterations=5)].any()


def test_a_line_one_pixel_wide_stays_opaque():
    line = X == 60
    assert rendered(photo(line), line).image[line, 3].min() > 220


@pytest.mark.parametrize("matte", [False, True])
def test_soft_edges_stay_inside_the_box(matte):
    cutout = rendered(photo(DISC), (DISC > 0.5) & (X < 70), box=(0, 0, 70, 100), matte=matte).image
    assert not cutout[:, 70:].any()


def test_a_matte_from_a_trimap_recovers_hair():
    truth = fur(length=14)
    radius = np.hypot(Y - 50, X - 60)
    trimap = np.select([radius < 26, radius < 48], [255, 128])
    result = grabseg.cut(photo(truth), trimap=trimap)
    alpha = result.image[..., 3]
    assert np.abs(alpha / 255 - truth)[trimap == 128].mean() < 0.02
    assert np.array_equal(alpha[trimap != 128], trimap[trimap != 128])
    assert np.array_equal(result.labels, alpha > 127)
    assert green_rim(result.image) < 20


def test_a_matte_from_the_cut_finds_hair_that_the_mask_lacks():
    truth = fur(length=8)
    errors = [
        np.abs(rendered(photo(truth), DISC > 0.5, matte=matte).image[..., 3] / 255 - truth).sum()
        for matte in (False, True)
    ]
    assert errors[1] < errors[0] / 2


def test_tiles_and_levels_leave_no_seams(monkeypatch):
    truth = fur(length=14)
    trimap = np.select([np.hypot(Y - 50, X - 60) < 26, X > 5], [255, 128]).astype(np.uint8)
    monkeypatch.setattr(matting, "_TILE", 32)
    monkeypatch.setattr(matting, "_COARSE_UNKNOWNS", 1000)
    assert np.abs(matting.matte(photo(truth), trimap) / 255 - truth).max() < 0.15


def test_smoothing_solves_the_closed_form_system():
    rng = np.random.default_rng(0)
    image, guess = rng.integers(0, 256, (8, 9, 3), np.uint8), rng.random((8, 9), np.float32)
    unknown, weight = rng.random((8, 9)) < 0.7, 0.3
    laplacian, index = np.zeros((72, 72)), np.arange(72).reshape(8, 9)
    for window in np.lib.stride_tricks.sliding_window_view(index, (3, 3)).reshape(-1, 9):
        design = np.c_[image.reshape(-1, 3)[window], np.ones(9)]
        fit = design @ np.linalg.solve(design.T @ design + np.diag([0.05] * 3 + [0]), design.T)
        laplacian[np.ix_(window, window)] += np.eye(9) - fit
    free, system = unknown.ravel(), laplacian + weight * np.eye(72)
    known = weight * guess[unknown] - system[np.ix_(free, ~free)] @ guess[~unknown]
    exact = np.linalg.solve(system[np.ix_(free, free)], known).clip(0, 1)
    assert np.allclose(smoothed_alpha(image, unknown, guess, weight, 60)[unknown], exact, atol=1e-3)


@pytest.mark.parametrize("colour", ["navy", "#000080", "0,0,128", (0, 0, 128)])
def test_background_equals_compositing_the_cutout(colour):
    cutout = rendered(photo(DISC), DISC > 0.5).image
    alpha = cutout[..., 3:] / 255
    flat = rendered(photo(DISC), DISC > 0.5, background=colour).image
    assert np.abs(flat - (alpha * cutout[..., :3] + (1 - alpha) * (0, 0, 128))).max() < 0.51


def test_crop_keeps_exactly_what_is_visible():
    whole, cropped = (rendered(photo(DISC), DISC > 0.5, crop=crop) for crop in (False, True))
    assert np.array_equal(
        cropped.image, whole.image[ndimage.find_objects(np.sign(whole.image[..., 3]))[0]]
    )
    assert cropped.labels.shape == DISC.shape


@pytest.mark.parametrize("matte", [False, True])
def test_transparency_that_was_there_stays(matte):
    alpha = np.where(X < 80, np.rint(255 * DISC), 0).astype(np.uint8)
    image = np.dstack([photo(alpha > 0), alpha])
    result = rendered(image, np.ones(DISC.shape, bool), matte=matte)
    assert np.array_equal(result.labels, alpha > 0)
    assert np.array_equal(result.image, image * (alpha > 0)[..., None])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays(bool, st.tuples(st.integers(1, 14), st.integers(1, 14)), fill=st.nothing()))
def test_tidying_matches_scipy(mask):
    image = np.zeros(mask.shape, np.uint8)
    square = np.ones((3, 3))
    assert np.array_equal(
        rendered(image, mask, fill_holes=True).labels, ndimage.binary_fill_holes(mask)
    )
    assert np.array_equal(rendered(image, mask, grow=1).labels, ndimage.binary_dilation(mask))
    shrunk = ndimage.binary_erosion(mask, border_value=1)
    assert np.array_equal(rendered(image, mask, grow=-1).labels, shrunk)
    largest = np.bincount(ndimage.label(mask, square)[0].ravel())[1:].max(initial=0)
    assert rendered(image, mask, largest=True).labels.sum() == largest


def test_tidying_respects_strokes_and_other_objects():
    labels, strokes = np.zeros((2, 40, 60), np.uint8)
    labels[5:35, 5:35], labels[10:14, 10:14], labels[20:24, 20:24] = 1, 0, 0
    labels[10:14, 25:30], labels[2:4, 50:52], labels[30:32, 50:52] = 2, 1, 1
    strokes[21, 21], strokes[2, 50] = 2, 1
    tidy = rendered(labels, labels, scribbles=strokes, largest=True, fill_holes=True).labels
    assert tidy[[11, 22, 11, 3, 30], [11, 22, 26, 51, 50]].tolist() == [1, 0, 2, 1, 0]


def test_the_cutout_of_regions_shows_the_first():
    result = rendered(photo(DISC), np.where(DISC > 0.5, 1, 2 + (X > 60)))
    assert result.regions
    assert np.array_equal(result.mask, DISC > 0.5)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_kind_of_array(dtype, channels):
    unit = np.dstack([photo(DISC)[..., : 1 if channels < 3 else 3] / 255, np.ones(DISC.shape)])
    top = 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    image = (unit[..., :channels] * top).astype(dtype).squeeze()
    before = image.copy()
    result = grabseg.cut(image, box=(20, 10, 80, 80))
    assert (result.image.shape, result.image.dtype) == ((100, 120, 4), "f4" if top == 1 else dtype)
    assert np.abs(result.image[..., 3] / top - DISC).mean() < 0.005
    assert np.array_equal(image, before)


@pytest.mark.parametrize("matte", [False, True])
def test_memory_layout_does_not_matter(matte):
    image = np.dstack([photo(DISC), np.uint8(255) * (X > 3)])
    expected = rendered(image, DISC > 0.5, matte=matte).image
    turned = rendered(np.asfortranarray(image), np.asfortranarray(DISC > 0.5), matte=matte).image
    assert np.array_equal(turned, expected)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (2, 2), (4, 1), (3, 4), (40, 40)])
@pytest.mark.parametrize("options", [{}, {"matte": True, "background": "red", "crop": True}])
def test_flat_and_tiny_pictures_give_a_result(shape, options):
    result = grabseg.cut(np.full((*shape, 3), 90, np.uint8), **options)
    assert result.labels.shape == shape
    assert result.labels.any()


@pytest.mark.parametrize("shape", [(1, 3), (4, 1), (2, 2), (2, 30), (30, 1)])
def test_tiny_trimaps_give_a_result(shape):
    trimap = np.linspace(0, 255, np.prod(shape)).astype(np.uint8).reshape(shape)
    alpha = grabseg.cut(trimap, trimap=trimap).image[..., 3]
    assert (alpha.flat[0], alpha.flat[-1]) == (0, 255)


@pytest.mark.parametrize("background", [0, 2])
def test_four_marked_pixels_give_a_cut(background):
    strokes = np.zeros(DISC.shape, int)
    strokes[50, 60:62], strokes[5, 5:7] = 1, background
    labels = grabseg.cut(photo(DISC), scribbles=strokes).labels
    assert np.mean(labels != (DISC > 0.5)) < 0.01


def test_a_tiny_box_is_not_empty():
    assert grabseg.cut(photo(DISC), box=(5.2, 5.2, 0.3, 0.3)).labels.sum() == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"box": (1, 2, 3)}, "four numbers"),
        ({"scribbles": np.ones((3, 3), int)}, "shape"),
        ({"scribbles": DISC}, "integers"),
        ({"scribbles": np.zeros(DISC.shape, int)}, "no strokes"),
        ({"trimap": np.full(DISC.shape, 128, np.uint8)}, "both background"),
        ({"trimap": DISC, "grow": 2}, "does not combine"),
        ({"iterations": 0}, "saved labels"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(GrabsegError, match=cause):
        grabseg.cut(photo(DISC), **options)
