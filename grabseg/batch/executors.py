"""Choosing where jobs are done."""

from grabseg.batch.jobs import Executor
from grabseg.segment.options import CutOptions

# The libraries and a picture of a few megapixels; with SAM, a copy of the network too.
WORKER_BYTES, SAM_WORKER_BYTES = 500_000_000, 1_500_000_000
MAX_SAM_WORKERS = 4


def executor_for(
    pictures: int | None, options: CutOptions, jobs: int | None, scheduler: str | None = None
) -> Executor | None:
    """None stands for this process: one picture is done sooner than a worker starts."""
    if scheduler:
        from grabseg.batch.cluster import ClusterWorkers

        return ClusterWorkers(scheduler, jobs)
    if pictures == 1:
        return None
    from grabseg.batch.local import LocalWorkers, default_count

    if options.prior == "sam":
        from grabseg.segment.sam_model import fetch

        fetch(options.model)  # One download, or one refusal, rather than one for each worker.
        count = jobs or min(default_count(SAM_WORKER_BYTES), MAX_SAM_WORKERS)
    else:
        count = jobs or default_count(WORKER_BYTES)
    return LocalWorkers(min(count, pictures or count))
