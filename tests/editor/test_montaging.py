import io
from pathlib import Path

import numpy as np
import pytest
from editor.scenes import BLUE, RED, SAMPLES, Work, assert_reproduces, disc, photo, read

from grabseg.editor.job import Opening


def visitors(scale):
    """Someone stands at the left of frames 1 and 2, and someone at the right of frame 3."""
    left, right = disc(100, 150, 30, scale), disc(300, 150, 30, scale)
    parts = [(left, RED), (left, RED), (right, BLUE)]
    return [photo(f"{n}.png", part) for n, part in enumerate(parts)], left


@pytest.mark.parametrize("scale", [1, 4])
def test_one_stroke_removes_someone_who_lingers_and_brings_in_nobody(scale):
    frames, left = visitors(scale)
    work = Work.montaging(frames, align=False, blend=False)
    before = work.labels
    work.stroke(3, (95 * scale, 140 * scale), (105 * scale, 160 * scale), radius=4 * scale)
    saved, labels = work.save(), work.labels
    assert (labels[left] == 3).all()
    assert np.array_equal(labels[:, 220 * scale :], before[:, 220 * scale :])
    assert np.array_equal(read("montage.labels.png"), labels)
    assert np.array_equal(read("montage.png"), np.where(left[..., None], *map(read, frames[2::-2])))
    assert_reproduces(saved["render"])


def test_the_objective_can_be_changed_and_is_part_of_the_saved_work():
    frames, _ = visitors(1)
    work = Work.montaging(frames, keep="any", reference=3, align=False)
    assert (work.labels == 3).all()
    work.act("mark", {"keep": "common"})
    assert (work.labels[disc(300, 150, 30)] < 3).all()
    saved = work.save()
    assert "--keep=common" in saved["edit"]
    assert_reproduces(saved["render"])


@pytest.mark.parametrize("stack", ["passers-by", "panorama"])
def test_aligned_frames_and_layers_are_shown_on_the_canvas_and_continued(stack):
    frames = sorted((SAMPLES / stack).iterdir())
    work = Work.montaging(frames, reference=2)
    height, width = work.labels.shape
    work.stroke(3, (0, height / 2), (width, height / 2))
    for path in "/sources/0", "/sources/2", f"{work.step}/result":
        assert read(io.BytesIO(work.get(path).data)).shape[:2] == (height, width)
    assert_reproduces(work.save()["render"])
    opening = Opening((), Path("montage.scribbles.png"), Path("montage.labels.png"))
    again = Work.montaging(frames, opening, reference=2)
    assert np.array_equal(again.labels, work.labels)
    again.save()
    assert Path("montage-2.png").read_bytes() == Path("montage.png").read_bytes()


def test_a_stroke_on_a_focus_stack_blurs_little_else():
    work = Work.montaging(sorted((SAMPLES / "focus").iterdir()), keep="sharpest")
    before = work.labels
    blurred = 1 if before[300, 300] > 2 else 4
    work.stroke(blurred, (290, 300), (310, 300))
    assert work.labels[300, 300] == blurred and np.mean(work.labels != before) < 0.02
