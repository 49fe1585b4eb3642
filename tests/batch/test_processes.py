"""The real command with real workers: pipes, kills, Ctrl-C and a Dask cluster on loopback."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

import psutil
import pytest
from batch.fake_jobs import shouts
from batch.scenes import (
    DISC,
    DISC_BOX,
    GRABSEG,
    RING,
    RING_BOX,
    contents,
    invoke,
    iou,
    save_table,
    start,
    wait_until,
)
from pycocotools import mask as coco

from grabseg.batch.cluster import ClusterWorkers
from grabseg.batch.runner import Runner

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")
COUNT = 20


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return save_table(tmp_path_factory.mktemp("set"), COUNT)


@pytest.fixture(scope="module")
def clean(table, tmp_path_factory):
    out = tmp_path_factory.mktemp("clean")
    invoke("batch", table, "-o", out, "--jobs", 1)
    assert len(list(out.glob("*.png"))) == 2 * COUNT
    return contents(out)


def done(out):
    return len(list(out.glob("*.cutout.png")))


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def interrupt(words, out, how):
    """Stop the command midway, see that its workers end too, and return what it said."""
    with start(*words, stderr=PIPE, start_new_session=True) as process:
        wait_until(lambda: done(out) >= 4 or process.poll() is not None)
        workers = psutil.Process(process.pid).children()
        os.killpg(process.pid, how)
        said = process.stderr.read()
    wait_until(lambda: all(map(is_gone, workers)))
    assert process.returncode != 0
    assert 4 <= done(out) < COUNT
    return said


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_on_two_workers_resumes_to_the_same_bytes(table, clean, tmp_path, how):
    words = ("batch", table, "-o", tmp_path, "--jobs", 2)
    assert "Traceback" not in interrupt(words, tmp_path, how)
    assert all(path.read_bytes() == clean[path.name] for path in tmp_path.glob("*.png"))
    assert "had been done before" in invoke(*words).stderr
    assert contents(tmp_path) == clean


def test_cut_resumes_under_the_same_names(table, tmp_path):
    words = ("cut", *sorted(table.parent.glob("*.png")), "--box", "6,14,34,34", "-o")
    invoke(*words, f"{tmp_path}/clean/", "--jobs", 1)
    interrupt((*words, f"{tmp_path}/out/"), tmp_path / "out", signal.SIGKILL)
    assert "kept" in invoke(*words, f"{tmp_path}/out/").stderr
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_each_piped_row_is_answered_before_the_next_is_sent(table, tmp_path):
    words = ("batch", "-", "--images", table.parent, "-j", 1, "-o", tmp_path / "out.json")
    with start(*words, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process:

        def ask(line):
            print(line, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        for number, (box, truth) in enumerate([(DISC_BOX, DISC), (RING_BOX, RING)]):
            [found] = ask(json.dumps({"image": "p0.png", "box": box, "id": 7 + number}))["objects"]
            assert found["id"] == 7 + number
            assert iou(coco.decode(found["segmentation"]), truth) > 0.95
        assert "line 3: is not valid JSON" in ask("{oops")["error"]
        assert "no such picture" in ask('{"image": "none.png", "box": [1, 2, 3, 4]}')["error"]
    assert process.returncode == 1
    written = json.loads((tmp_path / "out.json").read_text())
    assert len(written["images"]) == 1
    assert [annotation["id"] for annotation in written["annotations"]] == [7, 8]


def test_closing_the_pipe_early_is_not_an_error(table):
    with start(
        "batch", "-", "-j", 1, cwd=table.parent, stdin=PIPE, stdout=PIPE, stderr=PIPE
    ) as run:
        print("image;x;y;w;h\np0.png;6;14;34;34", file=run.stdin, flush=True)
        assert json.loads(run.stdout.readline())["image"] == "p0.png"
        run.stdout.close()
        print("p1.png;6;14;34;34", file=run.stdin, flush=True)
        assert (run.wait(), run.stderr.read()) == (0, "")


def test_a_terminal_shows_progress(table, clean, tmp_path):
    for name, data in clean.items():
        (tmp_path / name).write_bytes(data)
    ours, theirs = pty.openpty()
    shown = b""
    with start("batch", table, "-o", tmp_path, stderr=theirs), open(ours, "rb", 0) as terminal:  # noqa: PTH123
        os.close(theirs)
        with suppress(OSError):
            while part := terminal.read(4096):
                shown += part
    assert f"{COUNT}/{COUNT}".encode() in shown


@pytest.mark.parametrize(
    ("line", "expected"),
    [("ba", "batch"), ("batch --sch", "--scheduler"), ("batch a.csv --format y", "yolo")],
)
def test_shell_completion(line, expected):
    words = ["grabseg", *line.split()]
    script = f"""
        eval "$(_GRABSEG_COMPLETE=bash_source {GRABSEG})"
        COMP_WORDS=({" ".join(words)}) COMP_CWORD={len(words) - 1}
        _grabseg_completion {GRABSEG}; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == expected


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of `dask scheduler`, and two `dask worker`s, which restart what dies."""
    distributed = pytest.importorskip("distributed", reason="needs grabseg[cluster]")
    folder = tmp_path_factory.mktemp("dask")
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",
        "DASK_TEMPORARY_DIRECTORY": str(folder),
    }
    with ExitStack() as stack:

        def dask(*words):
            local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
            line = [sys.executable, "-m", "dask", *words, *local, "--scheduler-file", "address"]
            process = subprocess.Popen(
                line, cwd=folder, env=environment, stderr=DEVNULL, start_new_session=True
            )
            stack.enter_context(process)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)

        dask("scheduler", "--port", "0")
        dask("worker", "--nthreads", "1")
        dask("worker", "--nthreads", "1")
        with distributed.Client(scheduler_file=str(folder / "address"), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(cluster, table, clean, tmp_path):
    victim = min(cluster.run(os.getpid).values())
    with start("batch", table, "-o", tmp_path, "--scheduler", cluster.scheduler.address) as process:
        wait_until(lambda: done(tmp_path) >= 2 or process.poll() is not None)
        os.kill(victim, signal.SIGKILL)
        assert done(tmp_path) < COUNT
    assert process.returncode == 0
    assert contents(tmp_path) == clean


def test_a_job_that_kills_dask_workers_fails_alone(cluster, tmp_path):
    jobs = shouts(tmp_path, ["a", "die", "refuse", "b"])
    with Runner(ClusterWorkers(cluster.scheduler.address), None, tmp_path).run(jobs) as outcomes:
        errors = [outcome.error for outcome in outcomes]
    assert errors == [None, "1.txt: every worker that took it died", "2.txt: refused", None]
