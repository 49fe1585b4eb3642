"""Montage beside full-grid alpha-expansion, the median, enblend and enfuse."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

import grabseg
from benchmarks import synthetic_stacks as synthetic
from benchmarks.measure import GRABSEG, Row, process, speed_row, timed
from benchmarks.seam_baseline import SeamProblem
from grabseg.composite.stack import Stack

ENFUSE = [
    "enfuse",
    "--exposure-weight=0",
    "--saturation-weight=0",
    "--contrast-weight=1",
    "--hard-mask",
]


def run(data: Path) -> Iterator[Row]:
    stacks = data / "stacks"
    street, cathedral = (_frames(stacks / name)[0] for name in ("plates/toscana", "cathedral"))
    yield from _seams("family", _frames(stacks / "family"), _read(stacks / "family/scribbles.png"))
    yield from _seams("pano", _frames(stacks / "pano"), None)
    yield _plates(stacks / "plates")
    yield _known_warps([street, cathedral])
    yield _stars()
    with TemporaryDirectory() as name:
        folder = Path(name)
        yield from _focus_quality(street, folder)
        yield _panorama(_frames(stacks / "pano"), folder)
        bug = [frame for frame in _frames(stacks / "bug") if frame.shape[:2] == (1021, 1344)]
        yield _focus_speed(f"bug, its {len(bug)} frames of one size", bug, folder)
        deep = synthetic.focus_stack(synthetic.tiled(street, 3000, 4000), 12, noise=2, blur=12)
        yield _focus_speed("12 frames of 12 MP", deep, folder)
        yield _memory(street, folder)


def _read(path: Path) -> np.ndarray:
    return np.array(Image.open(path))


def _frames(folder: Path) -> list[np.ndarray]:
    return [_read(path) for path in sorted((folder / "frames").iterdir())]


def _saved(frames: Iterable[np.ndarray], folder: Path, suffix: str) -> list[Path]:
    paths = []
    for number, frame in enumerate(frames):
        paths.append(folder / f"{number:02}{suffix}")
        Image.fromarray(frame).save(paths[-1], **({"quality": 92} if suffix == ".jpg" else {}))
    return paths


def _seams(name: str, frames: list[np.ndarray], strokes: np.ndarray | None) -> Iterator[Row]:
    options = {"keep": "any", "scribbles": strokes, "align": False, "blend": False}
    grabseg.montage(frames, **options)
    result, seconds = timed(grabseg.montage, frames, **options)
    problem = SeamProblem(frames, strokes)
    baseline, baseline_seconds = timed(problem.expand)
    ours, theirs = problem.energy(result.labels), problem.energy(baseline)
    yield Row(
        f"{name}: seam energy",
        f"{ours:,.0f}",
        f"baseline {theirs:,.0f}",
        f"{ours / theirs - 1:+.2%}",
    )
    yield speed_row(f"{name}: time", seconds, "baseline", baseline_seconds)


def _plates(folder: Path) -> Row:
    errors = []
    for scene in sorted(folder.iterdir()):
        frames, truth = _frames(scene), _read(scene / "truth.png").astype(int)
        plates = np.array([grabseg.montage(frames).image, np.median(frames, axis=0)])
        wrong = np.abs(plates - truth[..., :3]).max(axis=3) > 30
        errors.append(wrong[:, truth[..., 3] > 0].mean(axis=1))
    ours, median = np.mean(errors, axis=0)
    return Row("plates: wrong pixels", f"{ours:.1%}", f"median {median:.1%}")


def _known_warps(photos: list[np.ndarray]) -> Row:
    rng, errors = np.random.default_rng(0), []
    for photo in photos:
        motions = [synthetic.hand_held(photo.shape, rng) for _ in range(10)]
        views = [synthetic.seen_through(photo, motion) for motion in motions]
        stack = Stack([photo, *(synthetic.noisy(view, 2, n) for n, view in enumerate(views))])
        corners = synthetic.corners(photo.shape)[None]
        for pair in zip(motions, stack.motions[1:], strict=True):
            true, found = (cv2.perspectiveTransform(corners, motion) for motion in pair)
            errors.append(np.linalg.norm(true - found, axis=2).max())
    return Row(f"{len(errors)} known warps: worst error at a corner", f"{max(errors):.2f} px")


def _stars() -> Row:
    rng = np.random.default_rng(0)
    sky = np.full((2000, 3000, 3), (12, 16, 30), np.uint8)
    frames = np.array([synthetic.noisy(sky, 2, number) for number in range(8)])
    places = tuple(rng.integers(side, size=4000) for side in frames.shape[:3])
    frames[places] = rng.integers(60, 256, size=(4000, 1))
    image = grabseg.montage(frames, keep="brightest").image
    kept = image[places[1:]].min(axis=1) >= frames[places].min(axis=1) - 2.0
    return Row("one-pixel stars kept, 8 frames of 6 MP", f"{kept.sum()} of {len(kept)}")


def _focus_quality(photo: np.ndarray, folder: Path) -> Iterator[Row]:
    for noise in 0, 2:
        frames = list(synthetic.focus_stack(photo, 8, noise))
        process(*ENFUSE, "-o", folder / "out.tif", *_saved(frames, folder, ".tif"))
        theirs = cv2.PSNR(_read(folder / "out.tif")[..., :3].copy(), photo)
        ours = cv2.PSNR(grabseg.montage(frames, keep="sharpest").image, photo)
        measure = f"focus stack of 8, noise {noise}: PSNR"
        yield Row(measure, f"{ours:.1f} dB", f"enfuse {theirs:.1f} dB", f"{ours - theirs:+.1f} dB")


def _enlarged(layer: np.ndarray) -> np.ndarray:
    large = cv2.resize(layer, None, fx=4, fy=4, interpolation=cv2.INTER_LINEAR)
    large[large[..., 3] < 255] = 0
    return large


def _panorama(layers: list[np.ndarray], folder: Path) -> Row:
    files = ["-o", folder / "out.tif", *_saved(map(_enlarged, layers), folder, ".tif")]
    ours, theirs = process(GRABSEG, "montage", *files), process("enblend", *files)
    return speed_row("8 MP pano, whole process", ours.seconds, "enblend", theirs.seconds)


def _focus_speed(name: str, frames: Iterable[np.ndarray], folder: Path) -> Row:
    files = ["-o", folder / "out.tif", *_saved(frames, folder, ".tif")]
    ours = process(GRABSEG, "montage", "--keep", "sharpest", "--no-align", *files)
    theirs = process(*ENFUSE, *files)
    return speed_row(f"{name}, whole process", ours.seconds, "enfuse", theirs.seconds)


def _memory(photo: np.ndarray, folder: Path) -> Row:
    large = cv2.resize(
        synthetic.tiled(photo, 1000, 1500), (6000, 4000), interpolation=cv2.INTER_CUBIC
    )
    files = _saved(synthetic.busy_square(large, 30), folder, ".jpg")
    usage = process(GRABSEG, "montage", *files, cwd=folder)
    return Row(
        "30 frames of 24 MP, default options", f"{usage.gigabytes:.2f} GB, {usage.seconds:.0f} s"
    )
