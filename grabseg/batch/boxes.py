"""A data set's boxes become masks: the work of `grabseg batch`."""

import logging
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grabseg.batch.box_job import BoxJob, Recipe, Refusal
from grabseg.batch.destination import Destination, summary
from grabseg.batch.jobs import Executor, Job, Report
from grabseg.batch.names import Stems
from grabseg.batch.runner import Outcome, Runner, stop_if_disk_is_full
from grabseg.errors import GrabsegError
from grabseg.io.annotations import Dataset, Entry, Fields, Mask, beside, carried
from grabseg.io.coco import segmentation
from grabseg.io.yolo import CLASS_LIST

log = logging.getLogger(__name__)

MAX_OBJECTS = 65_535  # In one picture: a label map has 16 bits.


class Batch:
    """Turns entries into jobs, and the jobs' outcomes into files and answers."""

    def __init__(self, dataset: Dataset, recipe: Recipe, destination: Destination | None) -> None:
        self.dataset, self.recipe, self.destination = dataset, recipe, destination
        self.problems: list[str] = []
        self.objects = self.resumed = 0
        if destination:
            jobs = [job for _, job in self._planned(dataset.listed) if isinstance(job, BoxJob)]
            files = (file for job in jobs for file in job.files().values())
            inputs = [*dataset.files, *(job.path for job in jobs)]
            destination.check((job.key for job in jobs), files, inputs)

    @contextmanager
    def run(self, executor: Executor | None) -> Iterator[Iterator[Fields]]:
        """An answer for each entry, in order; what covers them all is written after the last."""
        waiting: deque[tuple[Entry, str]] = deque()

        def jobs() -> Iterator[Job]:
            for entry, job in self._planned(self.dataset.entries):
                waiting.append((entry, job.key))
                yield job

        place = self.destination
        runner = Runner(executor, place.journal, place.folder) if place else Runner(executor, None)
        with runner.run(jobs()) as outcomes:
            yield (self._finished(*waiting.popleft(), outcome) for outcome in outcomes)
            if place:
                place.finish(self.problems)

    def _planned(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, Job]]:
        outlines = self.recipe.masks == "outline"
        folder = self.destination.folder if self.destination else Path()
        stems = Stems(folder, reserved=[Path(CLASS_LIST).stem] if outlines else [])
        for entry in entries:
            if len(entry.items) > MAX_OBJECTS:
                entry.problem = f"{entry.name}: has more than {MAX_OBJECTS:,} objects"
            if entry.problem:
                yield entry, Refusal(entry.problem)
                continue
            job = BoxJob(
                _printable(entry.name),
                stems.claim(entry.name),
                entry.path.absolute(),
                [item.box for item in entry.items],
                self.recipe,
                entry.size,
                entry.fractions,
                entry.embedded,
            )
            yield entry, job

    def _finished(self, entry: Entry, stem: str, outcome: Outcome) -> Fields:
        entry.problem = outcome.error
        self.resumed += outcome.resumed
        if not entry.problem:
            self._take_masks(entry, outcome.report)
        files = {}
        if self.destination:
            try:
                names = self.destination.add(entry, stem, outcome.report.get("files", {}))
                files = {kind: str(self.destination.folder / name) for kind, name in names.items()}
            except GrabsegError as error:
                stop_if_disk_is_full(error)
                entry.problem = str(error)
        problems = [f"{item.place}: {item.problem}" for item in entry.items if item.problem]
        problems = [entry.problem] if entry.problem else problems
        for problem in problems:
            log.error("%s", _printable(problem))
        self.problems += problems
        return self._answer(entry, files, problems)

    def _take_masks(self, entry: Entry, report: Report) -> None:
        entry.size = tuple(report["size"])
        for number, (item, found) in enumerate(zip(entry.items, report["objects"], strict=True), 1):
            item.problem = found.get("problem", item.problem)
            if "area" not in found:
                continue
            self.objects += 1
            polygons = [array("f", polygon) for polygon in found.get("polygons", ())] or None
            confidence = found["confidence"]
            item.mask = Mask(found["box"], found["area"], confidence, found.get("runs"), polygons)
            if self.destination and "thumbnail" in found:
                category = self.dataset.class_name(item)
                self.destination.sheet.add(
                    confidence, entry.name, number, category, item.place, found["thumbnail"]
                )

    def _answer(self, entry: Entry, files: dict[str, str], problems: list[str]) -> Fields:
        answer: Fields = {"image": entry.name or None}
        if entry.size and not entry.problem:
            answer |= {"width": entry.size[0], "height": entry.size[1], "outputs": files}
        answer["objects"] = []
        for number, item in enumerate(entry.items, 1):
            about = summary(item, number, self.dataset)
            if mask := segmentation(item, entry):
                about["segmentation"] = mask
            answer["objects"].append(beside(about, carried(item)))
        return answer | ({"error": "; ".join(problems)} if problems else {})


def _printable(text: str) -> str:
    """A name from a data set must neither break a message's line nor steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
