"""How a batch scales with workers and with pictures, on shrunk copies of the public photos."""

import hashlib
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
from PIL import Image

from benchmarks.measure import GRABSEG, Row

FEW, MANY = 1_000, 10_000
USUAL_SIDE = 320
# Tiny pictures and the quickest settings leave the runner's own cost nowhere to hide.
TINY_SIDE, QUICK = 48, ("--components", "1", "--iterations", "1")


class Run(NamedTuple):
    seconds: float
    command_megabytes: float
    worker_megabytes: float


def run(data: Path) -> Iterator[Row]:
    with TemporaryDirectory() as temporary:
        folder, photos = Path(temporary), data / "objects/grabcut50"
        _batch(_table(photos, folder / "warm", 2, USUAL_SIDE), folder / "warm/out", 1)
        table = _table(photos, folder / "usual", FEW, USUAL_SIDE)
        one, two = (_batch(table, folder / f"by{jobs}", jobs) for jobs in (1, 2))
        yield Row(
            f"{FEW:,} pictures of {USUAL_SIDE} px, whole process, two workers",
            f"{two.seconds:.1f} s",
            f"one worker {one.seconds:.1f} s",
            f"{one.seconds / two.seconds:.2f}x",
        )
        differing = {name for name, _ in _digests(folder / "by1") ^ _digests(folder / "by2")}
        yield Row("Files that differ between those two", str(len(differing)))
        tables = [_table(photos, folder / str(count), count, TINY_SIDE) for count in (FEW, MANY)]
        few, many = (_batch(table, table.with_name("out"), 2, *QUICK) for table in tables)
    for measure, unit, large, small in (
        ("time a picture", "ms", 1000 * many.seconds / MANY, 1000 * few.seconds / FEW),
        ("memory of the command", "MB", many.command_megabytes, few.command_megabytes),
        ("memory of a worker", "MB", many.worker_megabytes, few.worker_megabytes),
    ):
        yield Row(
            f"{MANY:,} pictures of {TINY_SIDE} px, quickest settings, {measure}",
            f"{large:.1f} {unit}",
            f"{FEW:,} pictures {small:.1f} {unit}",
            f"{large / small:.2f}x",
        )


def _table(photos: Path, folder: Path, count: int, side: int) -> Path:
    """The photos and their drawn boxes, shrunk, and saved in turn until there are enough."""
    originals = []
    for line in (photos / "boxes-drawn.csv").read_text().splitlines()[1:]:
        name, *box = line.split(",")
        image = Image.open(photos / "images" / name).convert("RGB")
        scale = side / max(image.size)
        image.thumbnail((side, side))
        originals.append((image, ",".join(f"{int(number) * scale:.1f}" for number in box)))
    folder.mkdir()
    lines = ["image,x,y,width,height"]
    for number, (image, box) in enumerate(islice(cycle(originals), count)):
        image.save(folder / f"{number}.jpg", quality=90)
        lines.append(f"{number}.jpg,{box}")
    (folder / "boxes.csv").write_text("\n".join(lines))
    return folder / "boxes.csv"


def _batch(table: Path, out: Path, jobs: int, *options: str) -> Run:
    """Run the command, and watch its memory apart from that of its workers."""
    line = [GRABSEG, "batch", table, "-o", out, "--jobs", str(jobs), *options]
    start, command, worker = time.perf_counter(), 0.0, 0.0
    workers: list[psutil.Process] = []
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, psutil.NoSuchProcess):  # It has just ended.
                if len(workers) < jobs:
                    workers = psutil.Process(process.pid).children()
                command = max(command, _peak_megabytes(process.pid))
                worker = max([worker, *(_peak_megabytes(each.pid) for each in workers)])
            time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, line)
    return Run(time.perf_counter() - start, command, worker)


def _peak_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def _digests(folder: Path) -> set[tuple[str, bytes]]:
    return {(path.name, hashlib.sha256(path.read_bytes()).digest()) for path in folder.iterdir()}
