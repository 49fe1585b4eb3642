"""Cuts from boxes, strokes and regions, beside OpenCV and scikit-image."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from skimage.segmentation import random_walker

import grabseg
from benchmarks import opencv_cut
from benchmarks.datasets import Photo, iou, photos, regions_iou
from benchmarks.measure import GRABSEG, Row, process, speed_row, timed

Cutter = Callable[[Photo], np.ndarray]


def run(data: Path) -> Iterator[Row]:
    """The weights were fitted on grabcut50 and half of graz; oxford played no part."""
    sets = {name: photos(data / "objects" / name) for name in ("grabcut50", "oxford")}
    yield from _boxes(sets)
    yield from _strokes(sets)
    yield from _regions(photos(data / "regions" / "graz"))
    yield from _uncertainty(sets["oxford"])
    yield from _large_photo(sets["grabcut50"][0])


def _scored(cutter: Cutter, among: list[Photo], score: Callable = iou) -> tuple[np.ndarray, float]:
    """Each photo's score, and the seconds for all after one warm-up."""
    cutter(among[0])
    results = [timed(cutter, photo) for photo in among]
    scores = [score(labels, photo.truth) for (labels, _), photo in zip(results, among, strict=True)]
    return np.array(scores), sum(seconds for _, seconds in results)


def _boxes(sets: dict[str, list[Photo]]) -> Iterator[Row]:
    seconds = np.zeros(2)
    for name, among in sets.items():
        for kind in ("tight", "drawn", "loose"):
            ours, our_time = _scored(
                lambda p, k=kind: grabseg.cut(p.image, p.boxes[k]).labels, among
            )
            peer, peer_time = _scored(
                lambda p, k=kind: opencv_cut.boxed(p.image, p.boxes[k]), among
            )
            seconds += our_time, peer_time
            yield Row(
                f"IoU, {name}, {kind} boxes", f"{ours.mean():.3f}", f"OpenCV {peer.mean():.3f}"
            )
        ours, _ = _scored(lambda p: grabseg.cut(p.image, p.boxes["uneven"]).labels, among)
        yield Row(f"IoU, {name}, uneven boxes", f"{ours.mean():.3f}")
    yield speed_row(
        "Time for the 300 tight, drawn and loose boxes", seconds[0], "OpenCV", seconds[1]
    )
    ours, _ = _scored(lambda p: grabseg.cut(p.image).labels, sets["grabcut50"])
    yield Row("IoU, grabcut50, no hint", f"{ours.mean():.3f}")


def _strokes(sets: dict[str, list[Photo]]) -> Iterator[Row]:
    seconds = np.zeros(2)
    for name, among in sets.items():
        ours, our_time = _scored(
            lambda p: grabseg.cut(p.image, scribbles=p.scribbles).labels, among
        )
        peer, peer_time = _scored(lambda p: opencv_cut.stroked(p.image, p.scribbles), among)
        seconds += our_time, peer_time
        yield Row(f"IoU, {name}, strokes only", f"{ours.mean():.3f}", f"OpenCV {peer.mean():.3f}")
    yield speed_row("Time for those 100 photos", seconds[0], "OpenCV", seconds[1])


def _regions(among: list[Photo]) -> Iterator[Row]:
    def widened(photo: Photo) -> np.ndarray:
        return cv2.dilate(photo.scribbles, np.ones((3, 3), np.uint8))

    def walker(photo: Photo) -> np.ndarray:
        return random_walker(photo.image / 255, widened(photo), channel_axis=-1)

    ours, our_time = _scored(
        lambda p: grabseg.cut(p.image, scribbles=p.scribbles).labels, among, regions_iou
    )
    flooded, _ = _scored(lambda p: opencv_cut.watershed(p.image, widened(p)), among, regions_iou)
    walked, walker_time = _scored(walker, among, regions_iou)
    peers = f"watershed {flooded.mean():.3f}, random walker {walked.mean():.3f}"
    yield Row(
        "IoU, graz regions", f"{ours.mean():.3f} (unfitted half {ours[1::2].mean():.3f})", peers
    )
    yield speed_row("Time for those 38 photos", our_time, "random walker", walker_time)


def _uncertainty(among: list[Photo]) -> Iterator[Row]:
    doubts, errors = [], []
    for photo in among:
        result = grabseg.cut(photo.image, photo.boxes["drawn"], uncertainty=True)
        inside = result.boxes[0].slices
        judged = photo.truth[inside] != 128
        doubts.append(-np.abs(result.probability[inside] - 0.5)[judged])
        errors.append(((result.labels > 0) != (photo.truth == 255))[inside][judged])
    fifths = np.array_split(np.concatenate(errors)[np.argsort(np.concatenate(doubts))], 5)
    rates = " / ".join(f"{fifth.mean():.1%}" for fifth in fifths)
    yield Row(
        "Wrong pixels in oxford's drawn boxes, from the surest fifth to the least sure", rates
    )


def _large_photo(photo: Photo) -> Iterator[Row]:
    scale = np.sqrt(12e6 / photo.truth.size)
    large = cv2.resize(photo.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    large = large + np.random.default_rng(0).normal(0, 2, large.shape)  # A sensor's noise.
    box = ",".join(str(round(number * scale)) for number in photo.boxes["drawn"])
    with TemporaryDirectory() as folder:
        path = Path(folder, "large.jpg")
        cv2.imwrite(str(path), large.clip(0, 255).astype(np.uint8)[..., ::-1])
        ours = [process(GRABSEG, "cut", path, "--box", box, cwd=folder) for _ in range(2)][-1]
        peer = process(sys.executable, opencv_cut.__file__, path, box, cwd=folder)
    yield speed_row("12 MP photo, whole process", ours.seconds, "OpenCV", peer.seconds)
    yield Row("Its peak memory", f"{ours.gigabytes:.2f} GB", f"OpenCV {peer.gigabytes:.2f} GB")
