"""The driver as a batch job: submitting it, and finding out what has become of it."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fanfold.cluster.pool import ClusterError, ProfileError
from fanfold.cluster.queues import Queue, QueuedJob, QueueError, rejection
from fanfold.cluster.workspace import cancel_all, record_queue, recorded_queue

if TYPE_CHECKING:  # `status` imports this file, and must start at once.
    from fanfold.cluster.profile import ClusterProfile

LOG = "driver.log"
_ATTEMPTS = 3


def submit_driver(profile: "ClusterProfile", workspace: Path, script: str) -> str:
    queue = record_queue(profile, "driver", workspace)
    try:
        number = _submit_once(queue, script, workspace / LOG)
    except QueueError as error:
        raise rejection(error) from None
    time.sleep(2)  # Slurm gives its reason at its next pass over the queue.
    queued = (driver_jobs(workspace) or {}).get(number)
    if queued and queued.remedy:
        cancel_all(queue)
        raise ProfileError(f"The driver's job was cancelled. {queued.diagnosis}")
    return number


def refuse_second_submission(workspace: Path) -> None:
    if queued := _waiting_or_running(driver_jobs(workspace) or {}):
        raise ProfileError(
            f"This campaign's driver is already in the queue, as job {queued[0]}. "
            "Follow it with `fanfold status`, or cancel it first."
        )


def driver_jobs(workspace: Path) -> dict[str, QueuedJob] | None:
    """None if no driver was submitted, or the queue cannot be asked from here."""
    with suppress(ClusterError):
        if queue := recorded_queue("driver", workspace):
            return queue.jobs()
    return None


def _submit_once(queue: Queue, script: str, log: Path) -> str:
    """A controller that did not answer may have taken the job all the same."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return queue.submit(script, log)
        except QueueError as error:
            if not error.is_transient:
                raise
        time.sleep(3)
        if queued := _waiting_or_running(queue.jobs()):
            return queued[0]
    return queue.submit(script, log)


def _waiting_or_running(jobs: dict[str, QueuedJob]) -> list[str]:
    return [number for number, job in jobs.items() if job.state != "completing"]
