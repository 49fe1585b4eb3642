"""Workers of a Dask cluster. Dask places the jobs, and moves those of a worker that is lost."""

import logging
from concurrent.futures import CancelledError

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
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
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
        except ImportError as error:
            raise ConnectionError(f"a Dask worker lacks a package: {error}") from error
        except (GrabsegError, ConnectionError):
            raise
        except (CancelledError, Exception) as error:
            raise ConnectionError("lost the Dask scheduler; the same command resumes") from error

    def close(self) -> None:
        self._client.close()


def _on_worker(job: Job, expected: str) -> Product:
    """Dask has loaded libraries before any job arrives, so those are limited by name."""
    import cv2
    from threadpoolctl import threadpool_limits

    if own_version() != expected:
        raise GrabsegError(f"{job.name}: a worker has grabseg {own_version()}, not {expected}")
    use_one_thread()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    return attempt_as_worker(job)
