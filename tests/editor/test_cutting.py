import io
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest
from editor.scenes import BLUE, RED, SAMPLES, Work, assert_reproduces, disc, filled, photo, read
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from grabseg.editor.cutting import Cutting
from grabseg.editor.views import outlines
from grabseg.segment.options import CutOptions


def wrong(mask, truth):
    return np.count_nonzero(mask != truth) / np.count_nonzero(truth)


@settings(derandomize=True, deadline=None, database=None)
@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 3))
)
def test_outlines_enclose_exactly_the_labels(labels):
    assert np.array_equal(filled(outlines(labels)), labels)


def test_a_stroke_removes_a_whole_part_and_undo_brings_it_back():
    body, part = disc(170, 150, 80), disc(270, 150, 35)
    work = Work.cutting(photo("a.png", (part, BLUE), (body, RED)))
    work.box(80, 60, 235, 180)
    work.stroke(1, (265, 135), (275, 165))
    both = work.labels
    assert wrong(both, body | part) < 0.01
    work.stroke(2, (265, 130), (277, 170), radius=6)
    assert wrong(work.labels, body) < 0.01
    work.act("undo")
    assert np.array_equal(work.labels, both)
    work.act("redo")
    assert wrong(work.labels, body) < 0.01


@pytest.mark.parametrize("label", [1, 2, 3])
def test_a_correction_leaves_distant_pixels_alone(label):
    work = Work.cutting(SAMPLES / "astronaut.jpg")
    work.box(15, 8, 355, 504)
    before = work.labels > 0
    place = (40, 40) if label == 1 else (230, 110)
    work.stroke(label, place, np.add(place, (0, 30)))
    changed = np.argwhere((work.labels == 1) != before)
    assert len(changed) and np.abs(changed - place[::-1]).max() < 80


def test_a_large_photo_is_saved_on_its_real_edge_and_as_shown():
    truth = disc(200, 150, 100, scale=7)
    work = Work.cutting(photo("a.png", (truth, RED)))
    work.box(600, 250, 1600, 1600)
    assert work.state["outlines"]["width"] < truth.shape[1] / 2
    shown = work.labels
    cutout = read(io.BytesIO(work.get(f"{work.step}/result?view=600,900,300,200,300").data))
    saved = work.save()
    assert np.count_nonzero(shown != truth) < 100  # The edge is 4400 pixels long.
    assert np.array_equal(read("a.labels.png"), shown)
    assert np.array_equal(read("a.cutout.png")[900:1100, 600:900], cutout)
    assert_reproduces(saved["render"])


def test_details_too_small_for_the_draft_are_cut_at_full_size():
    body, speck = disc(200, 150, 100, scale=7), disc(350, 50, 2, scale=7)
    work = Work.cutting(photo("a.png", (body | speck, RED)))
    work.box(600, 250, 1600, 1600)
    work.box(2432, 332, 36, 36)
    before = work.labels
    assert wrong(before == 2, speck) < 0.02
    work.stroke(2, (1400, 1000), radius=1)
    work.stroke(2, (800, 1050), (900, 1050), radius=60)
    after = work.labels
    assert after[1000, 1400] == 0 and after[1050, 850] == 0
    assert np.array_equal(after[:, 1450:], before[:, 1450:])


def test_each_object_keeps_its_number_and_its_corrections():
    left, right, ear = disc(100, 150, 60), disc(290, 150, 50), disc(290, 85, 25)
    work = Work.cutting(photo("a.png", (ear, BLUE), (left | right, RED)))
    work.box(30, 80, 140, 140)
    work.stroke(2, (100, 150))
    first = work.labels == 1
    work.box(230, 95, 120, 115)
    work.stroke(1, (280, 75), (300, 75))
    assert np.array_equal(work.labels == 1, first)
    assert wrong(work.labels == 2, right | ear) < 0.03
    assert work.state["boxes"][1][1] <= 61, "the box grows with a stroke that leaves it"
    assert_reproduces(work.save()["render"])


def test_strokes_alone_make_an_object_and_then_regions():
    left, right = disc(100, 150, 60), disc(290, 150, 50)
    work = Work.cutting(photo("a.png", (left, RED), (right, BLUE)))
    work.stroke(2, (20, 30), (380, 30))
    assert not work.labels.any()
    assert "nothing is cut out" in work.post(f"{work.step}/save").json["error"]
    work.stroke(1, (80, 140), (120, 160))
    work.stroke(3, (275, 140), (305, 160))
    assert wrong(work.labels, 2 - left + right) < 0.005
    assert "do not combine" in work.post("/mark", json={"box": [0, 0, 50, 50]}).json["error"]
    assert_reproduces(work.save()["render"])


def test_a_region_can_follow_a_box():
    left, right = disc(100, 150, 60), disc(290, 150, 40)
    work = Work.cutting(photo("a.png", (left, RED), (right, BLUE)))
    work.box(30, 80, 140, 140)
    work.stroke(3, (270, 135), (310, 165))
    assert wrong(work.labels, 2 - left + right) < 0.005
    assert_reproduces(work.save()["render"])
    assert wrong(read("a.cutout.png")[..., 3] > 127, left) < 0.01


def test_starting_over_forgets_everything_and_can_be_undone():
    work = Work.cutting(photo("a.png", (disc(200, 150, 100, scale=4), RED)))
    work.box(350, 150, 900, 900)
    before = work.labels
    work.act("clear")
    assert not work.labels.any() and not work.state["boxes"]
    work.act("undo")
    assert np.array_equal(work.labels, before)


def test_uncertainty_is_lower_inside_a_clear_object_than_in_an_empty_box():
    work = Work.cutting(photo("a.png", (disc(100, 150, 60), RED)))
    work.box(30, 80, 140, 140)
    work.box(230, 80, 140, 140)
    doubt = read(io.BytesIO(work.get(f"{work.step}/doubt").data))
    assert doubt[disc(100, 150, 40)].mean() < doubt[disc(300, 150, 60)].mean()


@pytest.mark.parametrize("kind", ["grey", "deep", "transparent", "turned", "one row"])
@pytest.mark.parametrize("scale", [1, 4])
def test_every_kind_of_picture_is_shown_and_reproduced(kind, scale):
    pixels = read(photo("a.png", (disc(200, 150, 100, scale), (240, 200, 40))))
    if kind == "grey":
        Image.fromarray(pixels[..., 0]).save("a.png", compress_level=1)
    elif kind == "deep":
        cv2.imwrite("a.png", pixels * np.uint16(257))
    elif kind == "transparent":
        cv2.imwrite("a.png", np.dstack([pixels, ~disc(200, 60, 50, scale) * np.uint8(255)]))
    elif kind == "turned":
        (exif := Image.Exif())[0x112] = 6
        Image.fromarray(np.rot90(pixels)).save("a.png", exif=exif, compress_level=1)
    else:
        Image.fromarray(pixels[150 * scale, None]).save("a.png")
    work = Work.cutting(Path("a.png"), matte=scale == 1)
    work.box(*(scale * n for n in (80, 0, 240, 270)))
    work.stroke(1, (200 * scale, 0), (200 * scale, 200 * scale), radius=3 * scale)
    for path in "/sources/0", "/thumbnails/0", f"{work.step}/doubt", "/sources/0?view=0,0,99,99,50":
        assert read(io.BytesIO(work.get(path).data)).size
    assert_reproduces(work.save()["render"])
    assert np.array_equal(read("a.labels.png"), work.labels)


def test_a_lone_region_waits_for_a_second_one():
    left = disc(100, 150, 60)
    work = Work.cutting(photo("a.png", (left, RED)))
    work.stroke(3, (250, 30), (380, 250))
    assert not work.labels.any() and work.get(f"{work.step}/result").status_code == 200
    assert "do not combine" in work.post("/mark", json={"box": [0, 0, 50, 50]}).json["error"]
    work.stroke(1, (80, 140), (120, 160))
    assert wrong(work.labels, 3 - 2 * left) < 0.005


def test_sam_encodes_a_photo_once():
    pytest.importorskip("transformers", reason="needs grabseg[sam]")
    from grabseg.segment.sam_network import Network

    truth = disc(200, 150, 100, scale=4)
    job = Cutting(photo("a.png", (truth, RED)), CutOptions(prior="sam"))
    with patch.object(Network, "encode", autospec=True, side_effect=Network.encode) as encode:
        job.warm_up()
        work = Work(job)
        work.box(350, 150, 900, 900)
        work.stroke(1, (700, 600), (900, 600), radius=20)
        work.stroke(2, (380, 180), radius=3)
        assert work.get(f"{work.step}/doubt").status_code == 200
        saved = work.save()
    assert encode.call_count == 1 and wrong(work.labels, truth) < 0.005
    assert "--prior=sam" in saved["edit"]
    assert_reproduces(saved["render"])
