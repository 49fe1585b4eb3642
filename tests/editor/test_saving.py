import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from editor.driver import GRABSEG
from editor.scenes import BLUE, RED, Work, assert_reproduces, disc, photo, read

from grabseg.editor.job import Opening
from grabseg.errors import GrabsegError

SAVED = Opening([(80, 30, 240, 240)], Path("a.scribbles.png"), Path("a.labels.png"))


def begun(name="a.png"):
    work = Work.cutting(photo(name, (disc(200, 150, 100), RED)))
    work.box(*SAVED.boxes[0])
    return work


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_saving_again_replaces_only_the_last_save():
    work = begun()
    work.save()
    work.stroke(2, (200, 150))
    assert work.save()["files"]["result"] == "a.cutout.png"
    assert read("a.cutout.png")[150, 200, 3] == 0
    assert len(contents()) == 5


@pytest.mark.parametrize("name", ["a.cutout.png", "a.scribbles.png", "a.commands.txt"])
@pytest.mark.parametrize("saved_before", [False, True])
def test_a_file_that_someone_else_wrote_is_never_replaced(name, saved_before):
    work = begun()
    if saved_before:
        work.save()
    Path(name).write_text("mine")
    before = contents()
    work.stroke(2, (200, 150))
    assert work.save()["files"]["result"] == "a-2.cutout.png"
    assert contents().items() > before.items()


def test_no_strokes_of_an_earlier_save_lie_beside_a_later_one():
    work = begun()
    work.stroke(2, (200, 150))
    work.save()
    work.act("undo")
    assert work.save()["files"]["labels"] == "a-2.labels.png"


def test_photos_with_one_stem_get_different_names():
    works = [begun("a.png"), begun("a.jpg")]
    names = [work.save()["files"]["result"] for work in works * 2]
    assert names == ["a.cutout.png", "a-2.cutout.png"] * 2


def test_saved_work_opens_as_it_was_and_its_files_stay():
    work = begun()
    work.stroke(2, (200, 150), (210, 150))
    work.save()
    before, again = contents(), Work.cutting(Path("a.png"), SAVED)
    assert np.array_equal(again.labels, work.labels)
    again.stroke(1, (200, 60))
    assert_reproduces(again.save()["render"])
    assert contents().items() > before.items()
    assert set(np.unique(read("a-2.scribbles.png"))) == {0, 1, 2}


def test_saved_strokes_alone_are_solved_as_the_command_solves_them():
    work = begun()
    work.stroke(2, (200, 150), (210, 150))
    work.save()
    labels = Work.cutting(Path("a.png"), SAVED._replace(start=None)).labels
    assert labels[150, 205] == 0 and labels[150, 120] == 1


def test_a_label_map_alone_gets_boxes_and_one_with_too_few_is_refused():
    work = Work.cutting(photo("a.png", (disc(100, 150, 60), RED), (disc(290, 150, 50), BLUE)))
    work.box(30, 80, 140, 140)
    work.box(230, 90, 120, 120)
    work.save()
    again = Work.cutting(Path("a.png"), Opening(start=SAVED.start))
    again.stroke(1, (290, 97))
    assert again.labels[97, 290] == 2
    with pytest.raises(GrabsegError, match=r"a\.labels\.png: holds 2 objects"):
        Work.cutting(Path("a.png"), SAVED._replace(scribbles=None))


@pytest.mark.parametrize("name", ["-o it's $(touch x) `é`;\n.png", os.fsdecode(b"\xff.png")])
def test_the_saved_command_runs_in_a_shell_whatever_the_name(name):
    files = begun(name).save()["files"]
    before = contents()
    Path(files["result"]).unlink()
    script = Path(files["commands"]).read_bytes().split(b"# Continue")[0]
    path = {"PATH": f"{Path(GRABSEG).parent}:{os.defpath}"}
    subprocess.run([shutil.which("sh")], input=script, env=os.environ | path, check=True)
    assert contents() == before


def test_a_failed_save_is_reported_and_loses_no_work(monkeypatch):
    work = begun()
    with monkeypatch.context() as full_disk:

        def refuse(*_):
            raise OSError(28, "No space left on device")

        full_disk.setattr(Path, "write_bytes", refuse)
        assert "No space left" in work.post(f"{work.step}/save").json["error"]
    assert work.get("").json["status"] == "unsaved" and list(contents()) == ["a.png"]
    assert_reproduces(work.save()["render"])
