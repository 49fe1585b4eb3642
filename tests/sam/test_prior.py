"""Cuts with the real model, on a scene whose truth is known. Most share one encoding."""

from unittest.mock import patch

import cv2
import numpy as np
import pytest

import grabseg
from grabseg.box import Box
from grabseg.choices import SAM_MODEL
from grabseg.segment import sam_model

pytest.importorskip("torch", reason="needs grabseg[sam]")
pytest.importorskip("transformers", reason="needs grabseg[sam]")


def scene():
    """A striped egg and a chequered slab on noisy ground, all three in the same browns."""
    y, x = np.indices((360, 520))
    truth = cv2.ellipse(np.zeros(x.shape, np.uint8), (160, 180), (90, 65), 30, 0, 360, 1, -1)
    truth[110:250, 340:450] = 2
    ground = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 2.5, x.shape), (0, 0), 1.5)
    shade = np.choose(truth, [ground, np.sin((x + y) / 2), np.sin(x / 3) * np.sin(y / 3) * 2])
    return ((1 + 0.35 * shade.clip(-1, 1))[..., None] * [140, 100, 60]).astype(np.uint8), truth


PHOTO, TRUTH = scene()
EGG, SLAB = Box.around(TRUTH == 1), Box.around(TRUTH == 2)


def cut(box=None, scribbles=None, photo=PHOTO, **options):
    return grabseg.cut(photo, box, scribbles, prior="sam", **options)


def iou(mask, truth):
    return np.count_nonzero(mask & truth) / np.count_nonzero(mask | truth)


def strokes(*lines):
    scribbles = np.zeros_like(TRUTH)
    for number, start, end in lines:
        cv2.line(scribbles, start, end, number, 3)
    return scribbles


@pytest.mark.parametrize("margin", [0, 0.1, 0.25])
def test_tight_and_loose_boxes_find_an_object_of_the_colour_of_its_ground(margin):
    box = EGG.grown(margin * EGG.width, margin * EGG.height, PHOTO.shape)
    assert iou(cut(box).mask, TRUTH == 1) > 0.95


def test_boxes_and_strokes_are_hard_constraints():
    box = EGG._replace(width=EGG.width - 30)
    scribbles = strokes((2, (140, 170), (160, 190)), (1, (80, 240), (90, 245)))
    mask = cut(box, scribbles).mask
    assert mask[scribbles == 1].all() and not mask[scribbles == 2].any()
    assert mask.sum() == mask[box.slices].sum()


def test_a_background_stroke_takes_away_the_thing_under_it():
    scribbles = strokes((2, (380, 150), (410, 210)))
    assert iou(cut(EGG.union(SLAB), scribbles).mask, TRUTH == 1) > 0.95


def test_strokes_alone_take_each_thing_that_they_touch():
    on_egg, on_slab = (1, (120, 160), (200, 200)), (1, (380, 150), (410, 210))
    assert iou(cut(scribbles=strokes(on_egg)).mask, TRUTH == 1) > 0.95
    assert iou(cut(scribbles=strokes(on_egg, on_slab)).mask, TRUTH > 0) > 0.95


def test_regions():
    lines = (1, (20, 20), (500, 40)), (2, (120, 160), (200, 200)), (3, (380, 150), (410, 210))
    assert np.mean(cut(scribbles=strokes(*lines)).labels == TRUTH + 1) > 0.98


@pytest.mark.parametrize(
    "options",
    [{"solver": "icm"}, {"superpixels": 3000}, {"init": TRUTH}],
    ids=lambda options: next(iter(options)),
)
def test_other_options(options):
    assert iou(cut(EGG, **options).mask, TRUTH == 1) > 0.93


def test_a_matte_softens_only_the_boundary():
    alpha, egg = cut(EGG, matte=True).image[..., 3], np.uint8(TRUTH == 1)
    near = cv2.morphologyEx(egg, cv2.MORPH_GRADIENT, np.ones((41, 41))) > 0
    assert np.array_equal(alpha[~near], 255 * egg[~near]) and len(np.unique(alpha)) > 100


def test_a_photo_is_encoded_once_for_all_its_boxes_and_for_later_calls():
    network, photo = sam_model.load(SAM_MODEL), PHOTO[..., ::-1]
    with patch.object(network, "encode", wraps=network.encode) as encode:
        labels = cut([EGG, SLAB], photo=photo).labels
        cut(EGG, strokes((1, (120, 160), (200, 200))), photo=photo.copy())
    assert encode.call_count == 1
    assert np.mean(labels == TRUTH) > 0.99


def test_a_small_object_in_a_large_photo_is_seen_in_a_crop():
    # Without a crop, the egg would span six of SAM's cells.
    x, y = 5000, 2000
    photo = cv2.copyMakeBorder(PHOTO, y, 200, x, 2000, cv2.BORDER_CONSTANT, value=(90,) * 3)
    box = EGG.grown(9, 9, PHOTO.shape)
    mask = cut(box._replace(x=x + box.x, y=y + box.y), photo=photo).mask
    assert iou(mask[y : y + 360, x : x + 520], TRUTH == 1) > 0.95
