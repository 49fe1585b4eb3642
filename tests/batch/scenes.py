"""Pictures with known masks, and the command run as a user runs it."""

import csv
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image

from grabseg.cli.main import grabseg

GRABSEG = str(Path(sys.executable).with_name("grabseg"))
WIDTH, HEIGHT = 96, 64
DISC_BOX, RING_BOX = (6, 14, 34, 34), (48, 10, 44, 44)


def _within(x, y, radius):
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    return np.hypot(columns + 0.5 - x, rows + 0.5 - y) < radius


DISC, RING = _within(23, 31, 15), _within(70, 32, 20) & ~_within(70, 32, 9)


def save_scene(path, seed=0):
    """A red disc and a blue ring on noisy grey."""
    pixels = np.full((HEIGHT, WIDTH, 3), 170.0)
    pixels[DISC], pixels[RING] = (220, 40, 30), (20, 40, 200)
    pixels += np.random.default_rng(seed).normal(0, 3, pixels.shape)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path, quality=98, subsampling=0)
    return path


def save_table(folder, count):
    """Scenes that differ in their noise, and the table of their boxes."""
    rows = [("image", "x", "y", "width", "height", "class")]
    for number in range(count):
        name = save_scene(folder / f"p{number}.png", number).name
        rows += [(name, *DISC_BOX, "disc"), (name, *RING_BOX, "ring")]
    return save_rows(folder / "boxes.csv", rows)


def save_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def invoke(*words, status=0, piped=None):
    result = CliRunner().invoke(grabseg, [*map(str, words)], piped, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def start(*words, **options):
    return subprocess.Popen([GRABSEG, *map(str, words)], text=True, **options)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.002)


def iou(first, second):
    first, second = np.asarray(first, bool), np.asarray(second, bool)
    return (first & second).sum() / (first | second).sum()
