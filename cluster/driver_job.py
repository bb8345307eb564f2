"""The driver as a batch job: submitting it, and finding out what has become of it."""

import time
from pathlib import Path

from fanfold.cluster.pool import ClusterError, ProfileError
from fanfold.cluster.queues import QUEUES, Queued, QueueError, job_name, rejection

LOG = "driver.log"
_BACKEND = "driver-backend"


def submit_driver(backend: str, workspace: Path, script: str) -> str:
    queue = QUEUES[backend]
    (workspace / _BACKEND).write_text(backend)
    try:
        number = queue.submit(script, workspace / LOG)
    except QueueError as error:
        raise rejection(error) from None
    time.sleep(2)  # Slurm gives its reason at its next pass over the queue.
    queued = (driver_jobs(workspace) or {}).get(number)
    if queued and queued.remedy:
        queue.cancel([number])
        raise ProfileError(f"The driver's job was cancelled. {queued.diagnosis}")
    return number


def refuse_second_submission(workspace: Path) -> None:
    if queued := driver_jobs(workspace):
        raise ProfileError(
            f"This campaign's driver is already in the queue, as job {next(iter(queued))}. "
            "Follow it with `fanfold status`, or cancel it first."
        )


def driver_jobs(workspace: Path) -> dict[str, Queued] | None:
    """None if no driver was submitted, or the queue cannot be asked from here."""
    try:
        return QUEUES[(workspace / _BACKEND).read_text()].listing(job_name("driver", workspace))
    except (FileNotFoundError, KeyError, ClusterError):
        return None
