"""Run lengths and polygons, read back as pycocotools, labelme and Ultralytics read them."""

import cv2
import numpy as np
import pytest
from batch.scenes import DISC, RING, iou
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw
from pycocotools import mask as coco
from scipy import ndimage

from grabseg.box import Box
from grabseg.io.polygons import trace
from grabseg.io.run_lengths import encode_runs

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")
masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)).filter(np.any)
quick = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def polygons_of(mask, **options):
    box = Box.around(mask)
    return trace(mask[box.slices].copy(), box, **options)


def as_coco(polygons, shape):
    flat = [polygon.ravel().tolist() for polygon in polygons]
    return coco.decode(coco.merge(coco.frPyObjects(flat, *shape))).astype(bool)


def as_labelme(polygons, shape):
    image = Image.new("L", shape[::-1])
    for polygon in polygons:
        ImageDraw.Draw(image).polygon([tuple(point) for point in polygon], outline=1, fill=1)
    return np.array(image, bool)


def as_ultralytics(polygons, shape):
    canvas = np.zeros(shape, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(canvas, [polygon.astype(np.int32)], 1)
    return canvas.astype(bool)


def blobs(seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(200, 300)), 9)
    return field > 0


@quick
@given(masks)
def test_run_lengths_are_those_of_pycocotools(mask):
    box = Box.around(mask)
    expected = coco.encode(np.asfortranarray(mask))["counts"].decode()
    assert encode_runs(mask[box.slices], box, mask.shape) == expected


def test_long_runs():
    mask = np.kron(blobs(0), np.ones((9, 9), bool))
    expected = coco.encode(np.asfortranarray(mask))["counts"].decode()
    assert encode_runs(mask, Box(0, 0, 2700, 1800), mask.shape) == expected


@quick
@given(masks)
def test_small_masks_come_back_exactly_with_their_holes_and_specks(mask):
    polygons = polygons_of(mask)
    assert all(len(polygon) >= 3 for polygon in polygons)
    for read in as_coco, as_labelme, as_ultralytics:
        assert np.array_equal(read(polygons, mask.shape), mask), read.__name__


@pytest.mark.parametrize("read", [as_coco, as_labelme, as_ultralytics])
@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("mask", [RING, DISC | RING, *map(blobs, range(4))])
def test_large_masks_come_back_closely(mask, joined, read):
    polygons = polygons_of(mask, joined=joined)
    assert len(polygons) == (1 if joined else ndimage.label(mask, np.ones((3, 3)))[1])
    assert iou(read(polygons, mask.shape), mask) >= 0.98


def test_a_large_disc_has_few_corners_to_correct():
    disc = cv2.circle(np.zeros((500, 500), np.uint8), (250, 250), 200, 1, -1).astype(bool)
    assert len(polygons_of(disc)[0]) < 80
