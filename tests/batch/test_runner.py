"""The runner, its journal and its local workers, on jobs that misbehave to order."""

import errno
import itertools
import os
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from batch.fake_jobs import shouts
from batch.scenes import contents, wait_until
from PIL import Image

from grabseg.batch import runner
from grabseg.batch.journal import Journal
from grabseg.batch.local import LocalWorkers
from grabseg.batch.runner import Runner
from grabseg.errors import GrabsegError, describe


def run(jobs, out, workers=None):
    executor = LocalWorkers(workers) if workers else None
    with Runner(executor, Journal(out / ".journal"), out).run(jobs) as outcomes:
        return list(outcomes)


def resumed(jobs, out):
    return [outcome.resumed for outcome in run(jobs, out)]


def test_failures_are_reported_in_order_and_the_rest_go_on(tmp_path):
    texts = ["a", "die", "b", "refuse", "bug", "die once", "c", "grow"]
    outcomes = run(shouts(tmp_path, texts), tmp_path / "out", workers=2)
    assert [outcome.error for outcome in outcomes] == [
        None,
        "1.txt: its worker was killed, most likely for lack of memory",
        None,
        "3.txt: refused",
        "4.txt: failed unexpectedly (KeyError: 'oops')",
        None,
        None,
        f"7.txt: {describe(MemoryError())}",
    ]
    written = [path.read_text() for path in sorted((tmp_path / "out").glob("*.out"))]
    assert written == ["A!", "B!", "DIE ONCE!", "C!"]


def test_workers_are_reused_single_threaded_and_gone_afterwards(tmp_path):
    reports = [outcome.report for outcome in run(shouts(tmp_path, "abcdefgh"), tmp_path, workers=2)]
    processes = {report["process"] for report in reports}
    assert len(processes) <= 2
    assert {report["threads"] for report in reports} == {"1"}
    for process in processes:
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


def test_a_workers_warning_is_given_again_on_resuming(tmp_path):
    jobs = shouts(tmp_path, ["warn"])
    [first], [second] = (run(jobs, tmp_path / "out", workers=1) for _ in range(2))
    assert (first.resumed, second.resumed) == (False, True)
    assert first.warnings == second.warnings == ["0.txt: careful"]


def test_an_endless_supply_of_jobs_is_drawn_only_a_little_ahead(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "LOOKAHEAD", 5)
    [job], drawn = shouts(tmp_path, "a"), []
    supply = (drawn.append(number) or job for number in itertools.count())
    with Runner(LocalWorkers(1), None, tmp_path).run(supply) as outcomes:
        for taken in range(1, 20):
            next(outcomes)
            wait_until(lambda: len(drawn) >= taken + 6)  # noqa: B023
            assert len(drawn) == taken + 6


def test_a_picture_too_large_for_one_share_of_memory_takes_several(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=320_000_000))
    workers, (small, large) = LocalWorkers(8), shouts(tmp_path, "ab")
    Image.new("L", (2000, 1000)).save(large.path, "TIFF")
    assert (workers.places(small), workers.places(large)) == (1, 3)


def test_only_what_changed_is_done_again(tmp_path):
    jobs, out = shouts(tmp_path, "abcd"), tmp_path / "out"
    assert resumed(jobs, out) == [False] * 4
    before = jobs[0].path.stat()
    jobs[0].path.write_text("z")
    os.utime(jobs[0].path, ns=(before.st_atime_ns, before.st_mtime_ns))
    jobs[1].path.touch()
    (out / "2.txt.out").unlink()
    (out / "3.txt.out").write_text("D")
    assert resumed(jobs, out) == [False, True, False, False]
    assert [path.read_text() for path in sorted(out.glob("*.out"))] == ["Z!", "B!", "C!", "D!"]
    assert resumed(shouts(tmp_path, "zbcd", ending="?"), out) == [False] * 4
    assert (out / "1.txt.out").read_text() == "B?"


def test_a_journal_cut_short_anywhere_resumes_to_the_same_files(tmp_path):
    jobs, out = shouts(tmp_path, "ab"), tmp_path / "out"
    run(jobs, out)
    clean = contents(out)
    for length in range(0, len(clean[".journal"]), 7):
        (out / ".journal").write_bytes(clean[".journal"][:length])
        assert not any(outcome.error for outcome in run(jobs, out))
        assert contents(out) == clean


def test_files_that_somebody_made_or_corrected_are_never_replaced(tmp_path):
    jobs, out = shouts(tmp_path, "ab"), tmp_path / "out"
    run(jobs[:1], out)
    (out / "0.txt.out").write_text("corrected")
    (out / "1.txt.out").write_text("somebody's")
    assert [bool(outcome.error) for outcome in run(jobs, out)] == [False, True]
    assert all(outcome.error for outcome in run(shouts(tmp_path, "ab", ending="?"), out))
    assert [path.read_text() for path in sorted(out.glob("*.out"))] == ["corrected", "somebody's"]


def test_a_killed_runs_temporary_file_is_removed(tmp_path):
    partial = tmp_path / ".grabseg-0123.part"
    partial.write_text("half")
    os.utime(partial, (0, 0))
    run(shouts(tmp_path, "a"), tmp_path)
    assert not partial.exists()


def test_a_full_disk_stops_the_run_and_keeps_what_is_finished(tmp_path, monkeypatch):
    jobs, out, write_bytes = shouts(tmp_path, "abc"), tmp_path / "out", Path.write_bytes

    def fill_up(path, data):
        write_bytes(path, data[:1] if data == b"B!" else data)
        if data == b"B!":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        with pytest.raises(GrabsegError, match=r"No space left.*resumes"):
            run(jobs, out)
    assert set(contents(out)) == {".journal", "0.txt.out"}
    assert resumed(jobs, out) == [True, False, False]
