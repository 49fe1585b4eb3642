"""Exposure, blending, depth and memory."""

import tracemalloc

import cv2
import numpy as np
import pytest
from composite.scenery import PHOTO, as_layer, busy_frames, error, noisy, with_figure

import grabseg
from grabseg.composite.frames import Frame

HALVES = np.tile(np.repeat([1, 2], 180), (240, 1))
SKY = np.linspace((70, 110, 170), (130, 160, 195), 240)[:, None].repeat(360, axis=1)


def rendered(frames, labels=HALVES, **options):
    return grabseg.montage(frames, init=labels, iterations=0, align=False, **options).image


@pytest.mark.parametrize(
    "brighten", [lambda v: v * 1.5, lambda v: v + 35, lambda v: v * (1.3, 1, 0.8)]
)
def test_a_much_brighter_frame_leaves_no_patch(brighten, either_size):
    scene = PHOTO * 0.6
    frames = [noisy(scene, 0), noisy(brighten(scene), 1)]
    assert cv2.blur(error(rendered(frames), scene), (9, 9)).max() < 4


def test_a_brighter_frame_still_votes_for_the_background():
    scene = np.uint8(PHOTO * 0.6)
    frames = [
        with_figure(scene, 100),
        scene,
        np.uint8(scene * 1.6),
        with_figure(scene, 100, colour=(0, 255, 0)),
    ]
    assert error(grabseg.montage(frames).image, scene).max() < 6


def test_no_step_shows_in_a_cloudless_sky():
    vignette = 1 - 0.25 * np.linspace(-1, 1, 220)[:, None] ** 2
    left, right = SKY.copy(), SKY * 1.15
    left[:, :220] *= vignette
    right[:, 140:] *= vignette
    layers = [as_layer(noisy(left, 0), 0, 220), as_layer(noisy(right, 1), 140, 360)]

    def largest_step(blend):
        columns = rendered(layers, blend=blend)[..., :3].reshape(4, 60, 360, 3).mean(axis=1)
        return np.abs(np.diff(columns, axis=1)).max()

    assert largest_step(blend=False) > 15
    assert largest_step(blend=True) < 2


@pytest.mark.parametrize("noise", [0, 5])
def test_a_cloudless_sky_at_three_exposures_is_accepted_and_even(noise):
    frames = [
        noisy(with_figure(SKY, x, colour=(20, 20, 20)) * gain, x, noise)
        for x, gain in ((60, 1), (180, 1.3), (300, 0.7))
    ]
    image = cv2.blur(grabseg.montage(frames).image, (15, 15))
    assert error(image, SKY).max() < 4


def test_an_object_cut_by_a_seam_does_not_bleed():
    frames = [np.uint8(SKY), with_figure(np.uint8(SKY), 180, colour=(250, 20, 20))]
    assert error(rendered(frames), rendered(frames, blend=False)).max() <= 1


def test_a_faint_disc_with_a_seam_for_its_outline_keeps_its_contrast():
    disc = cv2.circle(np.zeros((240, 360), np.uint8), (180, 120), 4, 1, -1)
    image = rendered([np.full_like(disc, 20), 20 + 25 * disc], disc + 1)
    assert image[120, 180] >= 41


def test_a_correction_fades_far_from_its_seam():
    shaded = SKY - 25 * np.exp(-(((np.arange(360) - 180) / 25) ** 2))[:, None]
    image = rendered([np.uint8(SKY), np.uint8(shaded)])
    assert error(image[:, 179:180], image[:, 180:181]).max() <= 2
    assert error(image, np.uint8(SKY))[:, [0, -1]].max() <= 2


@pytest.mark.parametrize("dtype", [np.uint16, np.float32, np.float64])
@pytest.mark.parametrize("channels", [slice(3), 1])
def test_depth_and_channels_survive(dtype, channels):
    fine = np.random.default_rng(0).random(PHOTO.shape) / 256
    frames = [(with_figure(PHOTO, x) / 256 + fine)[..., channels] for x in (60, 180, 300)]
    scale = 65535 if dtype == np.uint16 else 1
    image = grabseg.montage(
        [(frame * scale).astype(dtype) for frame in frames], take=[(2, (40, 60, 40, 120))]
    ).image
    assert image.dtype == dtype
    assert np.abs(image / scale - (PHOTO / 256 + fine)[..., channels]).max() < 1e-4


def test_mixed_frames_give_the_deepest_kind():
    grey = cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY)
    image = rendered([grey, PHOTO * np.uint16(257)], blend=False)
    assert np.array_equal(image[:, :180, 1], grey[:, :180] * np.uint16(257))
    assert np.array_equal(image[:, 180:], PHOTO[:, 180:] * np.uint16(257))


def test_an_edited_label_map_never_shows_pixels_without_data():
    layers = [as_layer(PHOTO, 0, 100), as_layer(PHOTO, 50, 300)]
    result = grabseg.montage(layers, init=HALVES, iterations=0)
    assert np.array_equal(result.labels[0], np.repeat([1, 2, 0], [100, 200, 60]))
    assert np.array_equal(result.image[:, :300, :3], PHOTO[:, :300])
    assert np.array_equal(result.image[..., 3], 255 * (result.labels > 0))


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (60, 80)])
def test_flat_and_thin_frames_give_a_result(shape):
    frames = np.full((3, *shape, 3), 77, np.uint8)
    assert np.array_equal(grabseg.montage(frames).image, frames[0])


def test_rendering_the_labels_again_gives_the_same_picture(either_size):
    result = grabseg.montage(busy_frames())
    again = grabseg.montage(busy_frames(), init=result.labels, iterations=0)
    assert np.array_equal(again.image, result.image)


def test_memory_does_not_follow_the_number_of_frames(monkeypatch):
    monkeypatch.setattr("grabseg.composite.stack._REDUCED_STACK_PIXELS", 100_000)
    monkeypatch.setattr("grabseg.composite.stack._KEPT_BYTES", 0)
    large = cv2.resize(PHOTO, (1500, 1000))

    def peak(count):
        frames = [
            Frame("", (1000, 1500), lambda x=20 * n: with_figure(large, x)) for n in range(count)
        ]
        tracemalloc.start()
        grabseg.montage(frames, align=False)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(64) - peak(16) < 48 * large.nbytes / 5
