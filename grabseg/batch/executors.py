"""Choosing where jobs are done."""

from grabseg.batch.jobs import Executor
from grabseg.segment.options import CutOptions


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

    count = jobs or default_count()
    return LocalWorkers(min(count, pictures or count))
