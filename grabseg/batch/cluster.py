"""Workers of a Dask cluster. Dask places the jobs, and moves those of a worker that is lost."""

import logging
from concurrent.futures import CancelledError
from functools import cache

from grabseg.batch.jobs import (
    Job,
    Product,
    WorkerLostError,
    attempt_as_worker,
    own_version,
    use_one_thread,
)
from grabseg.errors import GrabsegError

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10
_JOBS_PER_THREAD = 2  # One running, and one on its way.
_LEAST_WIDTH = 64  # Room for workers that join after the start.


class ClusterWorkers:
    def __init__(self, address: str, width: int | None = None) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise GrabsegError("--scheduler needs Dask: pip install 'grabseg[cluster]'") from error
        for name in "distributed", "distributed.client":  # They log tracebacks of what they raise.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise GrabsegError(f"{address}: no Dask scheduler answers there") from error
        threads = sum(self._client.nthreads().values())
        if not threads:
            log.warning("%s has no workers yet; start one with `dask worker %s`", address, address)
        self.width = width or max(_JOBS_PER_THREAD * threads, _LEAST_WIDTH)

    def places(self, job: Job) -> int:
        return 1

    def perform(self, job: Job) -> Product:
        from distributed import KilledWorker

        try:
            return self._client.submit(_on_worker, job, own_version(), pure=False).result()
        except KilledWorker:
            raise WorkerLostError("every worker that took it died") from None
        except GrabsegError:
            raise
        except Exception as error:  # No job's fault, so it ends the run.
            lost = self._client.status != "running" or isinstance(error, CancelledError)
            cause = "lost the Dask scheduler" if lost else f"Dask failed ({_first_line(error)})"
            advice = "once it and its workers run, with grabseg installed, the same command resumes"
            raise ConnectionError(f"{cause}; {advice}") from error

    def close(self) -> None:
        self._client.close()


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


def _on_worker(job: Job, expected: str) -> Product:
    if own_version() != expected:
        raise GrabsegError(f"{job.name}: a worker has grabseg {own_version()}, not {expected}")
    _limit_threads()
    return attempt_as_worker(job)


@cache
def _limit_threads() -> None:
    """Dask has loaded BLAS before any job arrives, when it is too late for variables alone."""
    from threadpoolctl import threadpool_limits

    use_one_thread()
    threadpool_limits(1)
