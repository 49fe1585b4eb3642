import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from segment.products import BLUE, BROWN, DARK, RED, block, box_of, busy, disc, iou, photograph, rod

import grabseg
from grabseg.choices import SOLVERS

PRODUCTS = {
    "ring": [disc((200, 150), 75, BLUE, 50)],
    "mug": [block((120, 70), (240, 230), RED), disc((250, 150), 40, RED, 12)],
    "on the frame": [block((120, 100), (280, 300), DARK), block((170, 40), (230, 100), BROWN)],
    "across the frame": [block((0, 100), (400, 190))],
    "small and off centre": [disc((330, 60), 14)],
    "pale": [block((120, 70), (280, 230), (218, 218, 222))],
    "pair": [disc((100, 150), 50), disc((300, 150), 50, BLUE)],
}


@pytest.mark.parametrize("margin", [None, 0, 0.3])
@pytest.mark.parametrize("name", PRODUCTS)
def test_a_product_on_a_plain_backdrop_needs_no_care(name, margin):
    photo, truth = photograph(*PRODUCTS[name], shadow=0.2 * (name == "mug"))
    box = None if margin is None else box_of(truth, margin)
    assert iou(grabseg.cut(photo, box).labels, truth) > 0.97


def test_a_wire_thinner_than_the_sketch_survives():
    wire = rod((400, 700), (1000, 100), 3)
    photo, truth = photograph(block((300, 700), (1100, 1000), DARK), wire, shape=(1200, 1600))
    labels = grabseg.cut(photo, box_of(truth, 0.1)).labels
    assert iou(labels[:690], truth[:690]) > 0.8


@pytest.mark.parametrize("prior", ["geometry", "none"])
@pytest.mark.parametrize("margin", [0, 0.1, 0.3])
def test_the_boundary_is_exact_at_full_size(prior, margin):
    shape = (900, 1200)
    photo, truth = photograph(disc((600, 450), 250), behind=busy(shape), shape=shape)
    assert iou(grabseg.cut(photo, box_of(truth, margin), prior=prior).labels, truth) > 0.995


@pytest.mark.parametrize("solver", sorted(set(SOLVERS) - {"sequential", "junction-tree"}))
def test_every_solver_cuts(solver):
    photo, truth = photograph(disc((200, 150), 80), behind=busy())
    result = grabseg.cut(photo, box_of(truth, 0.15), solver=solver)
    assert iou(result.labels, truth) > 0.95
    assert result.solver == ("graphcut" if solver == "auto" else solver)


def test_the_junction_tree_refuses_pixels_but_matches_graph_cut_on_superpixels():
    photo, truth = photograph(disc((200, 150), 80), behind=busy())
    with pytest.raises(grabseg.GrabsegError, match="width"):
        grabseg.cut(photo, box_of(truth, 0.15), solver="junction-tree")
    exact, cut = (
        grabseg.cut(photo, box_of(truth, 0.15), solver=solver, superpixels=100).labels
        for solver in ("junction-tree", "graphcut")
    )
    assert np.array_equal(exact, cut)
    assert iou(cut, truth) > 0.97


def test_a_small_object_keeps_its_pixels_on_a_large_one():
    table, cup = block((60, 60), (340, 260), BROWN), disc((200, 150), 35, BLUE)
    photo, both = photograph(table, cup, behind=busy())
    _, on_cup = photograph(cup)
    labels = grabseg.cut(photo, [box_of(both, 0.03), box_of(on_cup, 0.05)]).labels
    assert iou(labels == 2, on_cup) > 0.97
    assert iou(labels == 1, both & ~on_cup) > 0.97


@pytest.mark.parametrize("background", [True, False])
def test_a_few_marked_pixels_are_enough(background):
    photo, truth = photograph(disc((200, 150), 80), behind=busy())
    marks = np.zeros(truth.shape, np.uint8)
    marks[150, 200:202], marks[20, 20:22] = 1, 2 * background
    assert iou(grabseg.cut(photo, scribbles=marks).labels, truth) > 0.98


def test_a_stroke_removes_one_part_and_leaves_the_other():
    wanted, unwanted = disc((160, 150), 70), block((225, 100), (320, 200))
    photo, both = photograph(wanted, unwanted, behind=busy())
    marks = np.zeros(both.shape, np.uint8)
    marks[148:153, 260:300] = 2
    assert iou(grabseg.cut(photo, box_of(both, 0.05)).labels, both) > 0.97
    assert (
        iou(grabseg.cut(photo, box_of(both, 0.05), marks).labels, photograph(unwanted)[1] ^ both)
        > 0.95
    )


@pytest.mark.parametrize(
    "options", [{}, {"solver": "swap"}, {"prior": "none"}, {"superpixels": 400}]
)
def test_regions_keep_their_numbers(options):
    left, right = disc((110, 150), 70), block((230, 70), (350, 230))
    photo, both = photograph(left, right, behind=busy())
    marks = np.zeros(both.shape, np.uint8)
    marks[150, 80:140], marks[150, 250:330], marks[20, 20:380] = 3, 7, 12
    labels = grabseg.cut(photo, scribbles=marks, **options).labels
    for number, truth in (3, photograph(left)[1]), (7, photograph(right)[1]), (12, ~both):
        assert iou(labels == number, truth) > 0.97
    with pytest.raises(grabseg.GrabsegError, match="two labels"):
        grabseg.cut(photo, scribbles=marks, solver="graphcut")


def test_a_clear_object_is_surer_than_a_hidden_one():
    photo, truth = photograph(disc((200, 150), 80), behind=busy())
    clear = grabseg.cut(photo, box_of(truth, 0.1), uncertainty=True)
    hidden = grabseg.cut(photograph(behind=busy())[0], box_of(truth, 0.1))
    assert clear.confidence[0] > 0.9 > 0.75 > hidden.confidence[0]
    assert np.array_equal(clear.probability > 0.5, clear.labels > 0)


def test_a_box_on_flat_colour_says_that_it_guessed(caplog):
    with caplog.at_level(logging.WARNING):
        result = grabseg.cut(np.full((50, 60, 3), 90, np.uint8), (10, 10, 30, 20))
    assert "nothing stands out" in caplog.text
    assert result.labels[20, 25] == 1
    assert result.confidence == [0]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data(), st.integers(1, 70), st.integers(1, 70), st.sampled_from(["geometry", "none"]))
def test_hints_are_hard_constraints_on_any_picture(data, height, width, prior):
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    photo = rng.integers(0, data.draw(st.sampled_from([1, 4, 256])), (height, width, 3), np.uint8)
    share = data.draw(st.sampled_from([0.01, 0.3, 1]))
    marks = rng.integers(1, 3, (height, width)) * (rng.random((height, width)) < share)
    marks.flat[0] = data.draw(st.integers(1, 2))
    x, y = data.draw(st.integers(0, width - 1)), data.draw(st.integers(0, height - 1))
    box = data.draw(
        st.none() | st.tuples(st.just(x), st.just(y), st.integers(1, 70), st.integers(1, 70))
    )
    result = grabseg.cut(photo, box, marks, prior, uncertainty=True)
    assert (result.labels[marks == 1] == 1).all()
    assert (result.labels[marks == 2] == 0).all()
    assert ((result.probability >= 0) & (result.probability <= 1)).all()
    if box:
        allowed = marks == 1
        allowed[y : y + box[3], x : x + box[2]] = True
        assert not result.labels[~allowed].any()
