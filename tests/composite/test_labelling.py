"""Which frame each pixel comes from."""

import itertools
import logging

import cv2
import numpy as np
import pytest
from composite.scenery import (
    PHOTO,
    as_layer,
    busy_frames,
    error,
    focus_frames,
    noisy,
    seam_energy,
    with_figure,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import grabseg
from grabseg.choices import OBJECTIVES, SEAMS
from grabseg.composite.montage import combine
from grabseg.composite.options import MontageOptions
from grabseg.composite.stack import Stack

EXACT = {"align": False, "blend": False}


@pytest.mark.parametrize("seed", range(4))
def test_two_frames_get_the_seam_of_least_energy(seed):
    frames = np.random.default_rng(seed).integers(256, size=(2, 3, 5, 3), dtype=np.uint8)
    strokes = np.tile([1, 0, 0, 0, 2], (3, 1))
    least = min(
        seam_energy(frames, strokes + np.pad(np.reshape(middle, (3, 3)), ((0, 0), (1, 1))))
        for middle in itertools.product((1, 2), repeat=9)
    )
    labels = grabseg.montage(frames, scribbles=strokes, **EXACT).labels
    assert seam_energy(frames, labels) == pytest.approx(least)


@pytest.mark.parametrize("seam", SEAMS)
def test_the_seam_finds_a_winding_gap_where_the_frames_agree(seam, either_size):
    rng = np.random.default_rng(0)
    frames = rng.integers(256, size=(2, 240, 360, 3), dtype=np.uint8)
    y, x = np.ogrid[:240, :360]
    gap = np.abs(x - 180 - 60 * np.sin(y / 40)) < 14
    frames[1][gap] = frames[0][gap]
    labels = grabseg.montage(
        frames, take=[(1, (0, 0, 9, 240)), (2, (351, 0, 9, 240))], seam=seam, **EXACT
    ).labels
    seam_pixels = labels[:, 1:] != labels[:, :-1]
    assert seam_pixels.any(axis=1).all()
    assert gap[:, 1:][seam_pixels].all()


@pytest.mark.parametrize(("seam", "column"), [("color", 20), ("gradient", 40), ("edge", 60)])
def test_each_seam_cost_prefers_its_own_kind_of_place(seam, column):
    first = np.full((20, 80), 100)
    first[:, 60:] = 220  # An edge in both frames, where they differ a little more than at 20.
    difference = np.random.default_rng(0).integers(20, 36, first.shape)
    difference[:, 17:23] = (
        np.tile([[4, 4, 0, 0], [4, 4, 0, 0], [0, 0, 4, 4], [0, 0, 4, 4]], (5, 2))[:, :6] + 4
    )
    difference[:, 37:43] = 30
    difference[:, 57:63] = 9 + 2 * (np.arange(20)[:, None] // 2 % 2)
    frames = np.uint8([first, first + difference])
    take = [(1, (0, 0, 2, 20)), (2, (78, 0, 2, 20))]
    labels = grabseg.montage(frames, take=take, seam=seam, **EXACT).labels
    assert np.abs((labels == 1).sum(axis=1) - column).max() <= 3


@pytest.mark.parametrize("solver", ["auto", "swap", "expansion", "icm", "gibbs", "block-icm"])
def test_common_removes_passers_by(solver):
    result = grabseg.montage(busy_frames(), solver=solver)
    assert result.keep == "common"
    assert (error(result.image, PHOTO) > 20).mean() < 0.001


def test_common_removes_a_speck_that_the_coarsest_size_cannot_see():
    frames = [PHOTO.copy() for _ in range(5)]
    for number, frame in enumerate(frames):
        cv2.rectangle(frame, (40 * number + 21, 31), (40 * number + 29, 39), (0, 0, 255), -1)
    assert error(grabseg.montage(frames).image, PHOTO).max() == 0


def test_someone_who_lingers_is_whole_until_one_dab_removes_them(either_size):
    lingering = with_figure(PHOTO, 100)
    frames = [noisy(picture, n) for n, picture in enumerate([lingering] * 4 + [PHOTO])]
    assert error(grabseg.montage(frames).image, lingering).max() < 20
    strokes = np.zeros(PHOTO.shape[:2], np.uint8)
    strokes[100:102, 100:102] = 5
    assert error(grabseg.montage(frames, scribbles=strokes).image, PHOTO).max() < 20


def test_someone_who_lingers_but_fidgets_keeps_their_head():
    frames = [cv2.resize(PHOTO // 3, (720, 480)) for _ in range(5)]
    for frame, lean in zip(frames, (-27, -9, 9, 27), strict=False):
        cv2.rectangle(frame, (340, 200), (380, 340), (200, 40, 40), -1)
        cv2.line(frame, (360, 200), (360 + lean, 170), (230, 180, 150), 12)
        cv2.circle(frame, (360 + lean, 165), 17, (230, 180, 150), -1)
    image = grabseg.montage([noisy(frame, n) for n, frame in enumerate(frames)]).image
    assert min(error(image, frame).max() for frame in frames) < 20


def test_different_shows_every_pose(either_size):
    everyone = PHOTO
    for x in 50, 120, 190, 260, 320:
        everyone = with_figure(everyone, x)
    image = grabseg.montage(busy_frames(), keep="different").image
    assert error(image, everyone).max() < 20


def test_sharpest_restores_the_photo(either_size):
    frames = focus_frames()
    assert max(cv2.PSNR(frame, PHOTO) for frame in frames) < 29
    assert cv2.PSNR(grabseg.montage(frames, keep="sharpest").image, PHOTO) > 39


def test_a_background_blurred_in_every_frame_gets_no_patchwork():
    frames = focus_frames()
    for number, frame in enumerate(frames):
        frame[:100] = cv2.GaussianBlur(PHOTO, (0, 0), 10 + number)[:100]
    labels = grabseg.montage([noisy(f, n, 3) for n, f in enumerate(frames)], keep="sharpest").labels
    assert (labels[:90, 1:] != labels[:90, :-1]).mean() < 0.02


@pytest.mark.parametrize(("frames", "told"), [(focus_frames(), True), (busy_frames(), False)])
def test_only_a_focus_stack_is_pointed_out(frames, told, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("grabseg"), "propagate", True)
    grabseg.montage(frames)
    assert ("--keep sharpest" in caplog.text) == told


@pytest.mark.parametrize("keep", ["brightest", "darkest"])
def test_one_pixel_stars_all_survive(keep, either_size):
    rng = np.random.default_rng(0)
    frames = np.array([noisy(np.full((240, 360, 3), 20), seed) for seed in range(6)])
    y, x = np.mgrid[3:240:7, 3:360:7].reshape(2, -1)
    y, x = y + rng.integers(-2, 2, len(y)), x + rng.integers(-2, 3, len(x))
    owners = rng.integers(6, size=len(y))
    frames[owners, y, x] = rng.integers(40, 256, size=(len(y), 1))
    frames = frames if keep == "brightest" else ~frames
    result = grabseg.montage(frames, keep=keep)
    assert (result.labels[y, x] == owners + 1).all()
    assert np.abs(result.image[y, x] - frames[owners, y, x].astype(int)).max() <= 2


def test_a_box_from_one_frame_is_patched_into_the_reference(either_size):
    frames = [noisy(with_figure(PHOTO, x), x) for x in (60, 300, 180)]
    result = grabseg.montage(frames, take=[(2, (295, 110, 10, 20))])
    assert error(result.image, with_figure(with_figure(PHOTO, 60), 300)).max() < 20
    assert (result.labels == 1).mean() > 0.85
    assert set(np.unique(result.labels)) == {1, 2}


def test_a_new_stroke_leaves_distant_seams_alone():
    stack, options = Stack(busy_frames()), MontageOptions(keep="any")
    take = [(1, (0, 0, 20, 240)), (2, (100, 0, 40, 240))]
    before = combine(stack, options, take=take).labels
    after = combine(stack, options, take=[*take, (5, (310, 100, 20, 40))], init=before).labels
    assert (after[100:140, 310:330] == 5).all()
    assert np.array_equal(after[:, :140], before[:, :140])


def test_labels_count_past_255():
    frames = np.zeros((300, 4, 300), np.uint8)
    frames[np.arange(300), :, np.arange(300)] = 200
    labels = grabseg.montage(frames, keep="brightest", **EXACT).labels
    assert (labels == np.arange(1, 301)).all()


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6), st.sampled_from(OBJECTIVES), st.sampled_from(SEAMS), st.booleans())
def test_strokes_and_coverage_always_hold(seed, keep, seam, streamed):
    rng = np.random.default_rng(seed)
    count, shape = rng.integers(2, 5), tuple(rng.choice([1, 2, 37, 130, 151], 2))
    coarse = rng.integers(256, size=(count, 6, 6, 4), dtype=np.uint8)
    frames = np.array([cv2.resize(frame, shape[::-1]) for frame in coarse])
    frames[..., 3] = 255 * ((frames[..., 3] > 100) ^ (rng.random(frames.shape[:3]) < 0.002))
    strokes = rng.integers(1, count + 1, shape) * (rng.random(shape) < 0.002)
    with pytest.MonkeyPatch.context() as patch:
        if streamed:
            patch.setattr("grabseg.composite.stack._REDUCED_FRAME_PIXELS", 2000)
        result = grabseg.montage(frames, keep=keep, seam=seam, scribbles=strokes, **EXACT)
    y, x = np.indices(shape)
    covered, chosen = frames[..., 3].any(axis=0), frames[result.labels.astype(int) - 1, y, x]
    assert np.array_equal(result.labels > 0, covered)
    assert chosen[covered][:, 3].all()
    assert np.array_equal(result.image[covered][:, :3], chosen[covered][:, :3])
    possible = (strokes > 0) & (frames[strokes - 1, y, x, 3] > 0)
    assert np.array_equal(result.labels[possible], strokes[possible])


def test_a_passer_by_in_the_overlap_of_layers_is_not_cut(either_size):
    layers = [
        as_layer(with_figure(PHOTO, 190), 0, 230),
        as_layer(with_figure(PHOTO, 165), 130, 360),
    ]
    image = grabseg.montage(layers).image
    whole = [PHOTO, with_figure(PHOTO, 190), with_figure(PHOTO, 165)]
    assert min(error(image, choice).max() for choice in whole) < 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "best"}, "choose from common"),
        ({"solver": "graphcut"}, "two labels"),
        ({"reference": 9}, "frames run 1 to 5"),
        ({"scribbles": np.full((240, 360), 6)}, "names frame 6"),
        ({"scribbles": np.ones((3, 3), int)}, "shape"),
        ({"take": [(2, (400, 0, 5, 5))]}, "outside"),
        ({"iterations": 0}, "label map"),
        ({"smoothness": float("nan")}, "smoothness"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(grabseg.GrabsegError, match=message):
        grabseg.montage(busy_frames(), **options, **EXACT)
