"""A campaign's `cluster/` folder: which queue its jobs went to, and clearing up after them."""

import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from fanfold.cluster.pool import ClusterError
from fanfold.cluster.queues import QUEUES, Queue, QueueError, job_name
from fanfold.durable import write_durably

if TYPE_CHECKING:  # `status` imports this file, and must start at once.
    from fanfold.cluster.profile import ClusterProfile

Role = Literal["driver", "worker"]
KEYS = "keys"
"""The folder with the scheduler's address and the run's TLS keys."""
REQUEUED = "requeued"
"""The driver's script writes its job id and restart count here before it requeues itself."""

_QUEUE_FILES = {"driver": "driver-backend", "worker": "backend"}
_CANCEL_ATTEMPTS = 4


def profile_queue(profile: "ClusterProfile", role: Role, workspace: Path) -> Queue:
    options = profile.options | (profile.driver if role == "driver" else {})
    directives = " ".join(options.get("job_extra_directives", ()))
    directed = re.search(r"(?:^|\s)(?:-M\s*|--clusters?[=\s]+)(\S+)", directives)
    # sbatch prefers the environment to a directive.
    named = os.environ.get("SBATCH_CLUSTERS") or os.environ.get("SLURM_CLUSTERS")
    named = named or (directed[1].strip("'\"") if directed else "")
    clusters = named.split(",") if named and profile.backend == "slurm" else []
    return QUEUES[profile.backend](job_name(role, workspace), clusters)


def record_queue(profile: "ClusterProfile", role: Role, workspace: Path) -> Queue:
    """Called before anything is submitted, so that a later command can find the jobs."""
    queue = profile_queue(profile, role, workspace)
    write_durably(
        workspace / _QUEUE_FILES[role], " ".join([profile.backend, *queue.clusters]).encode()
    )
    return queue


def recorded_queue(role: Role, workspace: Path) -> Queue | None:
    with suppress(FileNotFoundError, KeyError, ValueError):
        backend, *clusters = (workspace / _QUEUE_FILES[role]).read_text().split()
        return QUEUES[backend](job_name(role, workspace), clusters)
    return None


def has_leftovers(workspace: Path) -> bool:
    return (workspace / _QUEUE_FILES["worker"]).exists() or (workspace / KEYS).exists()


def clear_at_start(workspace: Path, note: Callable[[str], None]) -> None:
    """A requeued driver takes over its pending workers, which keep their place in the queue."""
    _clear(workspace, note, keep_pending=os.environ.get("SLURM_RESTART_COUNT", "0") != "0")


def clear_at_end(workspace: Path, note: Callable[[str], None], finished: bool) -> None:
    this_run = [os.environ.get("SLURM_JOB_ID"), os.environ.get("SLURM_RESTART_COUNT", "0")]
    requeued = workspace / REQUEUED
    returning = requeued.exists() and requeued.read_text().split() == this_run
    _clear(workspace, note, keep_pending=returning and not finished)


def cancel_all(queue: Queue, keep_pending: bool = False) -> None:
    """Raises unless the queue is seen to have let them go."""
    problem: ClusterError = QueueError("they are still listed")
    for attempt in range(_CANCEL_ATTEMPTS + 1):
        time.sleep(max(attempt - 1, 0))
        try:
            spared = ("completing", "pending") if keep_pending else ("completing",)
            left = [number for number, job in queue.jobs().items() if job.state not in spared]
            if not left:
                return
            queue.cancel(left)
        except QueueError as error:
            problem = error
    raise problem


def _clear(workspace: Path, note: Callable[[str], None], keep_pending: bool) -> None:
    """Removes this campaign's keys and cancels its worker jobs, a killed driver's included."""
    shutil.rmtree(workspace / KEYS, ignore_errors=True)
    if queue := recorded_queue("worker", workspace):
        try:
            # By name, not by recorded id: a driver can die between submitting and recording.
            cancel_all(queue, keep_pending)
        except ClusterError as error:
            note(
                f'Worker jobs named "{queue.name}" may still be queued: {error}\n'
                "`fanfold resume` tries again to cancel them."
            )
            return
    if not keep_pending:
        (workspace / _QUEUE_FILES["worker"]).unlink(missing_ok=True)
