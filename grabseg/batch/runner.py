"""The runner behind `cut` and `batch`: many jobs at once, in bounded memory, each only once."""

import errno
import logging
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from grabseg.batch.jobs import Executor, Job, Product, Report, WorkerLostError, attempt, own_version
from grabseg.batch.journal import Journal, digest, file_digest
from grabseg.errors import GrabsegError
from grabseg.io.outputs import write_atomically

log = logging.getLogger(__name__)

# Finished jobs wait their turn as small reports; this many keep the workers busy behind a slow one.
LOOKAHEAD = 256


class Outcome(NamedTuple):
    """How a job ended: with a report, perhaps that of an earlier run, or with an error."""

    report: Report
    error: str | None = None
    resumed: bool = False
    warnings: Iterable[str] = ()


class Runner:
    """Does jobs on an executor, or without one in this process, and writes their files.

    Files are named from `folder`. With a journal, a job whose inputs, settings and files are as
    they were is not done again.
    """

    def __init__(
        self, executor: Executor | None, journal: Journal | None, folder: Path = Path()
    ) -> None:
        self._executor, self._journal, self._folder = executor, journal, folder
        self._turns = _Turns(executor.width if executor else 1)

    @contextmanager
    def run(self, jobs: Iterable[Job]) -> Iterator[Iterator[Outcome]]:
        """Outcomes in the order of the jobs. Leaving the block ends the workers, done or not."""
        finished = False
        try:
            with ExitStack() as stack:
                if self._executor is None:
                    outcomes: Iterator[Outcome] = map(self._settle, jobs)
                else:
                    threads = ThreadPoolExecutor(self._executor.width)
                    stack.callback(threads.shutdown, cancel_futures=True)
                    stack.callback(self._executor.close)
                    outcomes = self._in_order(jobs, threads, self._executor.width)
                yield map(_with_warnings_logged, outcomes)
            finished = True
        finally:
            if self._journal:
                self._journal.close(finished=finished)

    def _in_order(
        self, jobs: Iterable[Job], threads: ThreadPoolExecutor, width: int
    ) -> Iterator[Outcome]:
        """Jobs are drawn on a thread of their own: waiting for a row must not delay an answer."""
        started: SimpleQueue[Future[Outcome] | Exception | None] = SimpleQueue()
        room = threading.Semaphore(width + LOOKAHEAD)

        def feed() -> None:
            try:
                for job in jobs:
                    room.acquire()
                    started.put(threads.submit(self._settle, job))
                started.put(None)
            except Exception as error:
                started.put(error)

        threading.Thread(target=feed, daemon=True).start()
        while (future := started.get()) is not None:
            if isinstance(future, Exception):
                raise future
            yield future.result()
            room.release()

    def _settle(self, job: Job) -> Outcome:
        """Find a job's outcome in the journal, or have it done and write its files."""
        fingerprint = self._fingerprint(job)
        if earlier := self._earlier(job, fingerprint):
            return earlier
        try:
            product = self._perform(job)
            for name, data in product.files.items():
                if self._journal:
                    self._journal.write(self._folder / name, data, job.key)
                else:
                    write_atomically(self._folder / name, data)
        except GrabsegError as error:
            stop_if_disk_is_full(error)
            return Outcome({}, str(error))
        if self._journal and fingerprint:
            files = {name.as_posix(): digest(data) for name, data in product.files.items()}
            self._journal.put(
                f"job {job.key}", [fingerprint, files, product.report, product.warnings]
            )
        return Outcome(product.report, warnings=product.warnings)

    def _fingerprint(self, job: Job) -> str | None:
        """Of contents, not of times, which copying changes and some tools put back."""
        if not self._journal:
            return None
        contents = [file_digest(path) for path in job.inputs]
        return digest(ascii((own_version(), job, contents)).encode()) if all(contents) else None

    def _earlier(self, job: Job, fingerprint: str | None) -> Outcome | None:
        record = self._journal and self._journal.get(f"job {job.key}")
        if not record or record[0] != fingerprint:
            return None
        _, files, report, warnings = record
        intact = all(file_digest(self._folder / name) == files[name] for name in files)
        return Outcome(report, resumed=True, warnings=warnings) if intact else None

    def _perform(self, job: Job) -> Product:
        """A job whose worker dies is tried again by itself, since memory may have run short."""
        if self._executor is None:
            return attempt(job)
        try:
            with self._turns.taken(self._executor.places(job)):
                return self._executor.perform(job)
        except WorkerLostError:
            try:
                with self._turns.taken(self._executor.width):
                    return self._executor.perform(job)
            except WorkerLostError as error:
                raise GrabsegError(f"{job.name}: {error}") from error


def stop_if_disk_is_full(refusal: GrabsegError) -> None:
    """One output that cannot be written is one failure; without space, all the rest would fail."""
    cause = refusal.__cause__
    if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
        raise GrabsegError(f"{refusal}; make room, and the same command resumes") from cause


def _with_warnings_logged(outcome: Outcome) -> Outcome:
    for warning in outcome.warnings:
        log.warning("%s", warning)
    return outcome


class _Turns:
    """A number of places, of which a job may need several; the next job waits behind it."""

    def __init__(self, width: int) -> None:
        self._places, self._door = threading.Semaphore(width), threading.Lock()

    @contextmanager
    def taken(self, places: int) -> Iterator[None]:
        with self._door:
            for _ in range(places):
                self._places.acquire()
        try:
            yield
        finally:
            self._places.release(places)
