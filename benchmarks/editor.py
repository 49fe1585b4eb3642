"""The editor in headless Chromium: from lifting the brush to the frame that shows the result."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from benchmarks.datasets import Photo, photos
from benchmarks.measure import Row, timed
from grabseg.editor.job import draft_shape
from tests.editor.driver import Editor, chromium, opened, running

_SIZE = 4000, 3000
_PHOTOS, _STROKES = 4, 8

_LONGEST_PAUSE = 1.2
"""Seconds between strokes, so that some arrive while the full-size result is being worked out."""

_STOPWATCH = """() => {
  const main = document.querySelector("main");
  let lifted = null;
  window.delays = [];
  addEventListener("pointerup", (event) => (lifted = event.timeStamp), true);
  // The page clears aria-busy as it draws; a timer set then runs once that frame is rendered.
  new MutationObserver(() => {
    const start = lifted;
    if (main.ariaBusy !== "false" || start === null) return;
    lifted = null;
    setTimeout(() => delays.push(performance.now() - start));
  }).observe(main, { attributes: true });
}"""


def run(data: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    landscapes = [p for p in photos(data / "objects/grabcut50") if p.image.shape[:2] == (480, 640)]
    chosen = landscapes[:_PHOTOS]
    frames = sorted((data / "stacks/family/frames").iterdir())
    with TemporaryDirectory() as folder, chromium() as browser:
        paths = [_enlarged(p, Path(folder, f"{n}.jpg"), rng) for n, p in enumerate(chosen)]
        with running(paths, folder) as (_, address), opened(browser, address) as editor:
            yield from _cutting(editor, chosen, rng)
        stack = ["--montage", *frames]
        with running(stack, folder) as (_, address), opened(browser, address) as editor:
            yield _montage(editor, len(frames), rng)


def _enlarged(photo: Photo, path: Path, rng: np.random.Generator) -> Path:
    """The sets have no photo of 12 MP, so a small one is enlarged and given a camera's noise."""
    large = cv2.resize(photo.image, _SIZE, interpolation=cv2.INTER_CUBIC)
    noisy = large + 3 * rng.standard_normal(large.shape, np.float32)
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return path


def _cutting(editor: Editor, chosen: list[Photo], rng: np.random.Generator) -> Iterator[Row]:
    boxes, strokes, saves = [], [], []
    editor.page.evaluate(_STOPWATCH)
    for photo in chosen:
        scale = _SIZE[0] / photo.image.shape[1]
        x, y, width, height = np.multiply(photo.boxes["drawn"], scale)
        boxes.append(_delay(editor, [(x, y), (x + width, y + height)], rng))
        for label in [1, 2] * (_STROKES // 2):
            editor.press(str(label))
            strokes.append(_delay(editor, scale * _beside_edge(photo, label, rng), rng))
        saves.append(timed(editor.save)[1])
        editor.press("ArrowRight")
    peer = np.median([_opencv_round(photo) for photo in chosen])
    ratio = f"{peer / np.median(strokes):.1f}x"
    note = f"OpenCV, one iteration at the draft's size and no page, {peer:.0f} ms"
    yield Row("12 MP photo, stroke to picture", _spread(strokes), note, ratio)
    yield Row("12 MP photo, box to picture", _spread(boxes))
    yield Row("12 MP photo, saving", f"{np.median(saves):.1f} s")


def _montage(editor: Editor, frame_count: int, rng: np.random.Generator) -> Row:
    size, strokes = editor.ask("store", "[store.result.width, store.result.height]"), []
    editor.page.evaluate(_STOPWATCH)
    for stroke in range(4 * frame_count):
        editor.press(str(stroke % frame_count + 1))
        start = rng.uniform(0.15, 0.85, 2)
        strokes.append(
            _delay(editor, np.array([start, start + rng.uniform(-0.1, 0.1, 2)]) * size, rng)
        )
    return Row("family stack, stroke to picture", _spread(strokes))


def _delay(editor: Editor, points: np.ndarray | list, rng: np.random.Generator) -> float:
    """The milliseconds that the page takes to answer one drag."""
    time.sleep(rng.uniform(0, _LONGEST_PAUSE))
    editor.page.evaluate("delays = []")
    editor.drag(*points)
    assert editor.page.locator("#problem").is_hidden()
    return editor.page.wait_for_function("() => delays[0]").json_value()


def _beside_edge(photo: Photo, label: int, rng: np.random.Generator) -> np.ndarray:
    """A stroke that follows the true edge for a while, just inside it or just outside."""
    side = photo.truth == (255 if label == 1 else 0)
    clear = cv2.erode(side.view(np.uint8), np.ones((21, 21), np.uint8), borderValue=0)
    near = cv2.dilate((~side).view(np.uint8), np.ones((25, 25), np.uint8))
    lines = cv2.findContours(clear & near, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    line = max(lines, key=len)[:, 0]
    return np.roll(line, rng.integers(len(line)), axis=0)[: rng.integers(20, 120) : 10]


def _opencv_round(photo: Photo) -> float:
    """The milliseconds that OpenCV's interactive sample spends on each correction."""
    size = draft_shape(_SIZE[::-1])[::-1]
    image, mask, models = (
        cv2.resize(photo.image, size),
        np.zeros(size[::-1], np.uint8),
        np.zeros((2, 1, 65)),
    )
    box = [int(number * size[0] / photo.image.shape[1]) for number in photo.boxes["drawn"]]
    cv2.grabCut(image, mask, box, *models, 1, cv2.GC_INIT_WITH_RECT)
    return 1000 * timed(cv2.grabCut, image, mask, None, *models, 1, cv2.GC_EVAL)[1]


def _spread(delays: list[float]) -> str:
    return "median {:.0f} ms, 90th percentile {:.0f} ms".format(*np.percentile(delays, [50, 90]))
