"""`grabseg cut` on several photos: what a second run keeps, redoes and never replaces."""

import pytest
from batch.scenes import contents, invoke, save_scene

CUT = ("cut", "--box", "6,14,34,34", "a.png", "b.png")


@pytest.fixture(autouse=True)
def photos(monkeypatch, tmp_path):
    monkeypatch.setattr("grabseg.cli.cut.executor_for", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["a.png", "b.png", "next/a.png", "next/b.png"]):
        save_scene(tmp_path / name, seed)


def names(folder):
    return sorted(path.name.removesuffix(".cutout.png") for path in folder.glob("*.cutout.png"))


def test_changed_options_replace_a_photos_own_results(tmp_path):
    invoke(*CUT, "-o", "out/")
    first = contents(tmp_path / "out")
    assert invoke(*CUT, "-o", "out/").stderr.count("kept") == 2
    invoke(*CUT, "-o", "out/", "--crop")
    assert names(tmp_path / "out") == ["a", "b"]
    assert contents(tmp_path / "out")["a.cutout.png"] != first["a.cutout.png"]


def test_other_photos_of_the_same_name_and_retouched_results_get_numbers(tmp_path):
    invoke(*CUT, "-o", "out/")
    invoke(*CUT[:3], "next/a.png", "next/b.png", "-o", "out/")
    (tmp_path / "out/b.cutout.png").write_text("retouched")
    invoke(*CUT, "-o", "out/")
    assert names(tmp_path / "out") == ["a", "a-2", "b", "b-2", "b-3"]
    assert (tmp_path / "out/b.cutout.png").read_text() == "retouched"


def test_default_names_leave_no_journal_and_replace_nothing(tmp_path):
    invoke(*CUT)
    invoke(*CUT, "--crop")
    assert names(tmp_path) == ["a", "a-2", "b", "b-2"]
    assert not list(tmp_path.glob(".*"))
