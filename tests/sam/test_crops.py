"""The crops that small objects get."""

from hypothesis import given, settings
from hypothesis import strategies as st

from grabseg.box import Box
from grabseg.segment.sam_view import crop_for


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(1, 20_000), st.integers(1, 20_000), st.data())
def test_a_crop_holds_its_box_and_lies_in_the_photo(width, height, data):
    x, y = data.draw(st.integers(0, width - 1)), data.draw(st.integers(0, height - 1))
    size = data.draw(st.integers(1, 3000)), data.draw(st.integers(1, 3000))
    frame, box = Box(0, 0, width, height), Box.within((x, y, *size), (height, width))
    crop = crop_for(box, frame)
    assert crop.union(box) == crop and frame.union(crop) == frame


def test_only_large_photos_are_cropped_and_neighbours_share_a_crop():
    boxes = [Box(x, y, 40, 40) for x in range(0, 1500, 50) for y in range(0, 1100, 50)]
    assert {crop_for(box, Box(0, 0, 1600, 1200)) for box in boxes} == {Box(0, 0, 1600, 1200)}
    crops = {crop_for(box, Box(0, 0, 4000, 3000)) for box in boxes}
    assert {crop[2:] for crop in crops} == {(1000, 1000)} and len(crops) == 6
