"""Registering frames, against motions that are known."""

import cv2
import numpy as np
import pytest
from composite.scenery import OTHER_PHOTO, PHOTO, busy_frames, error, noisy, warped, with_figure
from skimage import data

import grabseg
from grabseg.composite.stack import Stack

LARGE = data.astronaut()


def turned(degrees, scale, shift=(0, 0), tilt=(0, 0)):
    motion = np.vstack([cv2.getRotationMatrix2D((256, 256), degrees, scale), (*tilt, 1)])
    motion[:2, 2] += shift
    return motion


def corner_error(found, true, side=512):
    corners = np.array([[[0, 0], [1, 0], [0, 1], [1, 1]]], float) * side
    moved = [cv2.perspectiveTransform(corners, motion) for motion in (found, true)]
    return np.linalg.norm(moved[0] - moved[1], axis=2).max()


@pytest.mark.parametrize(
    "motion",
    [
        turned(0, 1, (0.3, -0.2)),
        turned(0, 1, (70.4, -45.7)),
        turned(1.5, 1, (4, 2)),
        turned(25, 1),
        turned(0, 1.04),
        turned(-1, 0.99, (3, -6), (4e-5, -3e-5)),
    ],
    ids=["nudge", "shift", "roll", "turn", "breathing", "perspective"],
)
def test_known_warps_are_recovered_despite_exposure_and_passers_by(motion):
    moved = noisy(with_figure(warped(LARGE, motion), 300, 400) * 0.75, 0)
    assert corner_error(Stack([LARGE, moved]).motions[1], motion) < 0.2


def test_motion_found_on_reduced_frames_holds_at_full_size(monkeypatch):
    monkeypatch.setattr("grabseg.composite.stack._REDUCED_FRAME_PIXELS", 100_000)
    motion = turned(2, 1.03, (5, -3))
    stack = Stack([LARGE, warped(LARGE, motion)])
    assert stack.halvings == 1
    assert corner_error(stack.motions[1], motion) < 0.2


def test_a_frame_with_nothing_sharp_in_common_is_matched_through_its_neighbours():
    motions, frames = [turned(0.2 * n, 1 + 0.01 * n) for n in range(4)], []
    for number, motion in enumerate(motions):
        frame, band = cv2.GaussianBlur(LARGE, (0, 0), 25), slice(85 * number, 85 * number + 255)
        frame[band] = LARGE[band]
        frames.append(warped(frame, motion))
    assert corner_error(Stack(frames).motions[3], motions[3]) < 0.5


def test_frames_in_place_are_not_resampled():
    frames = busy_frames()
    result = grabseg.montage(frames, blend=False)
    assert np.array_equal(result.image, np.choose(result.labels[..., None] - 1, frames))


def test_a_subject_that_fills_most_of_the_view_does_not_drag_the_background():
    frames = [LARGE.copy(), LARGE.copy()]
    subject = cv2.resize(data.chelsea(), (380, 400))
    frames[0][60:460, 60:440], frames[1][63:463, 66:446] = subject, subject
    assert Stack(frames).motions == [None, None]


@pytest.mark.parametrize("horizon", [430, 512])
def test_drifting_stars_are_not_followed(horizon):
    rng, frames = np.random.default_rng(0), [LARGE // 4 for _ in range(3)]
    stars = rng.integers((500, 420), size=(600, 2))
    for number, frame in enumerate(frames):
        frame[:horizon] = 10
        for x, y in stars.tolist():
            cv2.circle(frame, (x + 3 * number, y + number), 1, (255, 255, 255), -1)
    assert Stack(frames).motions == [None] * 3


@pytest.mark.parametrize("reference", [1, 2])
def test_borders_hold_only_real_pixels(reference):
    views = [LARGE[20:420, 20:420], LARGE[40:440, 5:405]]
    take = [(3 - reference, (0, 0, 400, 400))]
    result = grabseg.montage(views, take=take, reference=reference, blend=False)
    assert error(result.image, views[reference - 1]).max() < 12
    assert (result.labels != reference).sum() == 380 * 385


def test_a_frame_of_another_size_is_scaled_or_refused():
    frames = [LARGE, cv2.resize(LARGE, (300, 300), interpolation=cv2.INTER_AREA)]
    zoom = 300 / 512
    true = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]])
    assert corner_error(Stack(frames).motions[1], true) < 0.2
    with pytest.raises(grabseg.GrabsegError, match="frame 2: is 300x300"):
        Stack(frames, align=False)


@pytest.mark.parametrize("place", range(4))
def test_an_unrelated_photo_is_named(place):
    frames = [PHOTO] * 3
    frames.insert(place, OTHER_PHOTO)
    with pytest.raises(grabseg.GrabsegError, match=f"frame {place + 1}: does not show the same"):
        grabseg.montage(frames)
