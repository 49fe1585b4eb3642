"""Worker processes on this machine.

The standard pools lose every job when one worker dies, and cannot say whose fault it was. Here a
worker has one job at a time and a pipe of its own.
"""

import logging
import math
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from subprocess import PIPE, Popen

import psutil

from grabseg.batch.jobs import Job, Product, WorkerLostError
from grabseg.errors import GrabsegError

log = logging.getLogger(__name__)

_COMMAND = (sys.executable, "-P", "-m", "grabseg.batch.worker")
_BYTES_PER_PIXEL = 50
_SMALL_FILE_BYTES = 1_000_000


def default_count(bytes_each: int) -> int:
    """A worker for each core that this process may use, as far as memory goes."""
    from joblib import cpu_count  # Unlike the standard one, it knows a container's quota.

    return max(min(cpu_count(), psutil.virtual_memory().available // bytes_each), 1)


class LocalWorkers:
    """Starts a fresh interpreter whenever a job finds no idle one; nothing is forked."""

    def __init__(self, count: int) -> None:
        self.width = count
        self._idle: list[Popen] = []
        self._all: set[Popen] = set()
        self._notices: set[str] = set()
        self._closed = False
        self._lock = threading.Lock()
        self._bytes_each = psutil.virtual_memory().available / count

    def places(self, job: Job) -> int:
        """A picture too large for one worker's share of memory keeps other workers idle."""
        with suppress(OSError, GrabsegError):
            if job.inputs and job.inputs[0].stat().st_size > _SMALL_FILE_BYTES:
                from grabseg.io.images import picture_size

                needed = math.prod(picture_size(job.inputs[0])) * _BYTES_PER_PIXEL
                return min(math.ceil(needed / self._bytes_each), self.width)
        return 1

    def perform(self, job: Job) -> Product:
        worker = self._take()
        try:
            answer = self._ask(worker, job)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._all.discard(worker)
            raise WorkerLostError(_cause_of_death(_ended(worker))) from None
        with self._lock:
            if self._closed:
                _ended(worker)
            else:
                self._idle.append(worker)
        if isinstance(answer, GrabsegError):
            raise answer
        return answer

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in list(self._all):
                worker.kill()
            for worker in self._idle:
                _ended(worker)

    def _take(self) -> Popen:
        with self._lock:
            if self._closed:
                raise WorkerLostError("the run was stopped")
            if self._idle:
                return self._idle.pop()
            # In a session of its own, a worker does not hear Ctrl-C; this process ends it.
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
            worker = Popen(
                _COMMAND, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True
            )
            self._all.add(worker)
            return worker

    def _ask(self, worker: Popen, job: Job) -> Product | GrabsegError:
        assert worker.stdin and worker.stdout
        pickle.dump(job, worker.stdin)
        worker.stdin.flush()
        while isinstance(answer := pickle.load(worker.stdout), str):
            if answer not in self._notices:
                self._notices.add(answer)
                log.info("%s", answer)
        return answer


def _ended(worker: Popen) -> int:
    """End a worker if it still runs, and close its pipes."""
    with suppress(OSError), worker:
        worker.kill()
    return worker.wait()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"its worker ended with status {status}"
    if -status == signal.SIGKILL:
        return "its worker was killed, most likely for lack of memory"
    return f"its worker crashed ({signal.strsignal(-status)})"
