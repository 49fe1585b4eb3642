"""Refit grabseg/segment/weights.py: `python -m benchmarks.fit_weights DATA_FOLDER [TABLE...]`.

Boxes are fitted on grabcut50 and COCO, strokes on grabcut50, and regions on every other photo of
graz. Oxford and the rest of graz are never seen. Each fit starts from the present weights and
climbs the mean IoU by direct loss minimisation (McAllester, Hazan and Keshet 2010): the gradient is
the difference between the cues of two cuts, one nudged towards the truth and one away from it.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np

from benchmarks.datasets import Photo, coco_objects, photos
from grabseg import mrf
from grabseg.box import Box
from grabseg.pyramid import Solver
from grabseg.segment import colour, weights
from grabseg.segment.box_cues import BoxCues
from grabseg.segment.geometry_prior import unary_costs
from grabseg.segment.options import CutOptions
from grabseg.segment.sketch import Sketch
from grabseg.segment.stroke_cues import StrokeCues
from grabseg.segment.subject import Subject

NUDGE, STEP, BATCH = 0.5, 0.02, 10


class Example:
    """A sketch with its cues, and the share of each pixel that truly has each label."""

    def __init__(self, subject: Subject, truth: np.ndarray, values: list[int]) -> None:
        self.sketch = sketch = Sketch(subject, CutOptions())
        self.maker = BoxCues(sketch) if subject.box else StrokeCues(sketch)
        self.cues = self.maker.first
        masks = [np.float32(truth[sketch.window.slices] == value) for value in values]
        self.truth = np.stack([colour.resized(mask, sketch.shape) for mask in masks])
        self.judged = np.arange(len(values)) >= (0 if subject.regions else 1)

    def cut(self, table: dict[str, float], nudge: np.ndarray | float = 0) -> np.ndarray:
        return self.sketch.solve(unary_costs(self.cues, table) - nudge, Solver())

    def overlap(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each label's IoU, and the size of its union."""
        chosen = labels == np.arange(len(self.truth))[:, None, None]
        wrong = self.truth.sum(axis=0) - self.truth
        union = (self.truth + chosen * wrong).sum(axis=(1, 2)) + 1
        return (self.truth * chosen).sum(axis=(1, 2)) / union, union

    def gradient(self, table: dict[str, float], names: list[str]) -> np.ndarray:
        iou, union = (part[:, None, None] for part in self.overlap(self.cut(table)))
        gain = (self.truth - iou * (self.truth.sum(axis=0) - self.truth)) / union
        gain[~self.judged] = 0
        nudge = NUDGE * gain * union[self.judged].mean()
        change = [self.terms(self.cut(table, sign * nudge), names) for sign in (1, -1)]
        return (change[0] - change[1]) / union[self.judged].sum()

    def scores(self, names: list[str]) -> Iterator[np.ndarray]:
        for name in names:
            yield np.broadcast_to(-unary_costs(self.cues, {name: 1}), self.truth.shape)

    def terms(self, labels: np.ndarray, names: list[str]) -> np.ndarray:
        return np.array([np.take_along_axis(s, labels[None], 0).sum() for s in self.scores(names)])

    def samples(self, names: list[str]) -> np.ndarray:
        free = self.sketch.known == mrf.FREE
        return np.stack([(score[1] - score[0])[free][::50] for score in self.scores(names)])


def fit(examples: list[Example], table: dict[str, float], steps: int) -> dict[str, float]:
    """Averaged, normalised gradient steps in coordinates where the cues are uncorrelated."""
    names, rng = [name for name in table if name not in weights.CHOSEN], np.random.default_rng(0)
    samples = np.hstack([example.samples(names) for example in examples])
    spread, axes = np.linalg.eigh(samples @ samples.T / samples.shape[1])
    whiten = axes / np.sqrt(spread + 0.02) @ axes.T
    path, momentum, power = [np.array([table[name] for name in names])], 0.0, []
    for _ in range(steps):
        now = table | dict(zip(names, path[-1], strict=True))
        batch = rng.choice(len(examples), BATCH)
        gradient = whiten @ sum(examples[i].gradient(now, names) for i in batch)
        momentum = 0.8 * momentum + 0.2 * gradient
        power.append(np.mean(gradient**2))
        path.append(path[-1] + STEP * whiten @ momentum / np.sqrt(np.mean(power[-50:])))
    fitted = np.mean(path[steps // 2 :], axis=0).round(2).tolist()
    return table | dict(zip(names, fitted, strict=True))


def boxed(photo: Photo, box: tuple[float, ...]) -> Example:
    return Example(Subject(photo.image, Box.within(box, photo.image.shape)), photo.truth, [0, 255])


def box_examples(data: Path) -> Iterator[Example]:
    for photo in photos(data / "objects/grabcut50"):
        yield from (boxed(photo, box) for box in photo.boxes.values())
    rng = np.random.default_rng(0)
    for photo in coco_objects(data / "annotations/coco"):
        x, y, width, height = photo.boxes["tight"]
        left, top, right, bottom = rng.choice([0, 0, 0.15, 0.4, 0.5]) * rng.uniform(0.2, 0.8, 4)
        size = width * (1 + left + right), height * (1 + top + bottom)
        yield boxed(photo, (x - left * width, y - top * height, *size))


def stroke_examples(data: Path) -> Iterator[Example]:
    for photo in photos(data / "objects/grabcut50"):
        marks = np.uint8([0, 2, 1])[photo.scribbles]
        yield Example(Subject(photo.image, marks=marks), photo.truth, [0, 255])


def region_examples(data: Path) -> Iterator[Example]:
    for photo in photos(data / "regions/graz")[::2]:
        count = int(photo.scribbles.max())
        subject = Subject(photo.image, None, photo.scribbles, count, regions=True)
        yield Example(subject, photo.truth, list(range(1, count + 1)))


EXAMPLES: dict[str, Callable[[Path], Iterator[Example]]] = {
    "BOX": box_examples,
    "STROKES": stroke_examples,
    "REGIONS": region_examples,
}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("tables", nargs=-1, type=click.Choice(list(EXAMPLES)))
@click.option("--steps", default=200, show_default=True)
def main(data: Path, tables: tuple[str, ...], steps: int) -> None:
    """Print new weights for both rounds of each table, with their IoU on the sketches."""
    for name in tables or EXAMPLES:
        examples, rounds = list(EXAMPLES[name](data)), []
        for table in getattr(weights, name):
            rounds.append(fit(examples, table, steps))
            scores = []
            for example in examples:
                labels = example.cut(rounds[-1])
                scores.append(example.overlap(labels)[0][example.judged].mean())
                example.cues = example.maker.after(labels)
            click.echo(f"# {name}, round {len(rounds)}: IoU {np.mean(scores):.3f}")
        click.echo(f"{name} = {tuple(rounds)}")


if __name__ == "__main__":
    main()
