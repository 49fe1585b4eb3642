"""What the runner asks of a job, and of whatever executes jobs."""

import logging
import os
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from grabseg.errors import GrabsegError, describe, is_out_of_memory

Report = dict[str, Any]

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS VECLIB_MAXIMUM_THREADS"
    " NUMBA_NUM_THREADS OPENCV_FOR_THREADS_NUM VIPS_CONCURRENCY"
)


class Product(NamedTuple):
    """A report in values that JSON can hold, and the contents of the files to write."""

    report: Report
    files: Mapping[Path, bytes]
    warnings: Sequence[str] = ()


class Job(Protocol):
    """Work on one picture. It writes nothing, so it is safe to run twice or to kill.

    Its repr spells out every setting, and with the contents of `inputs` decides its product.
    """

    @property
    def name(self) -> str:
        """What messages call it."""

    @property
    def key(self) -> str:
        """What tells it from the other jobs that write to the same folder."""

    @property
    def inputs(self) -> Sequence[Path]:
        """The files that it reads, the picture first."""

    def __call__(self) -> Product: ...


class WorkerLostError(GrabsegError):
    """The process that had a job ended without an answer."""


class Executor(Protocol):
    """Does jobs somewhere else, for up to `width` threads at once."""

    width: int

    def places(self, job: Job) -> int:
        """How much of the width a job takes up."""

    def perform(self, job: Job) -> Product: ...

    def close(self) -> None:
        """Give up the jobs under way, and make their callers return."""


def attempt(job: Job) -> Product:
    """Do a job; whatever goes wrong with it becomes a refusal, so that the other jobs go on."""
    try:
        return job()
    except GrabsegError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise GrabsegError(f"{job.name}: {describe(error)}") from error
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise GrabsegError(f"{job.name}: failed unexpectedly ({cause})") from error


def attempt_as_worker(job: Job) -> Product:
    """Do a job where nobody reads the log, and so hand its warnings back with the product."""
    handler, logger = _Warnings(logging.WARNING), logging.getLogger("grabseg")
    logger.addHandler(handler)
    try:
        product = attempt(job)
    finally:
        logger.removeHandler(handler)
    start = f"{job.name}: "
    return product._replace(warnings=[start + m.removeprefix(start) for m in handler.messages])


@cache
def own_version() -> str:
    from importlib.metadata import version

    return version("grabseg")


def use_one_thread() -> None:
    """Limit the numerical libraries that this process has yet to load."""
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES.split(), "1"))


class _Warnings(logging.Handler):
    """Collects what is logged by the thread that made it."""

    def __init__(self, level: int) -> None:
        super().__init__(level)
        self.thread = threading.get_ident()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self.thread:
            self.messages.append(record.getMessage())
