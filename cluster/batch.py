"""A Dask cluster whose workers are jobs of a batch system."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fanfold.cluster.pool import Pool, Workload
from fanfold.cluster.profile import ClusterProfile
from fanfold.cluster.scheduler import scheduler_client, workers_by_origin
from fanfold.cluster.scripts import worker_script
from fanfold.cluster.worker_jobs import WorkerJobs
from fanfold.cluster.workspace import record_queue


@contextmanager
def batch_pool(
    profile: ClusterProfile, workspace: Path, note: Callable[[str], None]
) -> Iterator[Pool]:
    """The caller cancels the jobs afterwards, with `clear_at_end`."""
    script = worker_script(profile, workspace)
    with scheduler_client(profile, workspace) as client:
        jobs = WorkerJobs(
            profile, record_queue(profile, "worker", workspace), script, workspace, note
        )

        def adapt(workload: Workload) -> int:
            workers = workers_by_origin(client)
            busy = {job: any(worker.processing for worker in workers[job]) for job in workers}
            # A suspended job or a dead node leaves its connections open.
            for stopped in jobs.adapt(workload, busy):
                for worker in workers.pop(stopped):
                    remove = client.cluster.scheduler.remove_worker
                    client.sync(remove, worker.address, stimulus_id="job-not-running")
            return sum(worker.nthreads for found in workers.values() for worker in found)

        yield Pool(client, adapt, jobs.committed)
