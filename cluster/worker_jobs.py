"""Keeping the right number of worker jobs in the queue, and noticing when they are stuck.

Left to itself, dask-jobqueue waits for ever on a job that is rejected, lost or cannot start. Here
the queue's own list is the truth: whatever it shows under the campaign's name counts towards
`max_jobs`, even a job that is ending, or whose submission was never confirmed.
"""

import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path

from fanfold.cluster.find_driver import UNREACHABLE
from fanfold.cluster.pool import ClusterError, Workload
from fanfold.cluster.profile import ClusterProfile
from fanfold.cluster.queues import Queue, QueuedJob, QueueError, log_tail, rejection

_WORTHWHILE_SECONDS = 5  # Of work for each process; less would not repay starting it.
_SUBMISSIONS_AT_ONCE = 10
_CANNOT_START_SECONDS = 10
_SILENT_QUEUE_SECONDS = 600

BLOCKED_TRAFFIC = (
    "Traffic between the nodes is blocked, or goes over another network. Set `nodes = 1` in the "
    "profile and use `fanfold submit`, which needs no such traffic; or set `interface` to a "
    "network that the nodes share, or `scheduler_options.port` to one that the firewall allows."
)


@dataclass
class WorkerJob:
    log: Path | None = None
    """None for a job that this driver did not see submitted."""
    has_connected: bool = False
    stuck_since: float | None = None
    unwanted: bool = False
    """Cancelled, and to be cancelled again for as long as the queue lists it."""


@dataclass
class WorkerJobs:
    profile: ClusterProfile
    queue: Queue
    script: str
    workspace: Path
    note: Callable[[str], None]
    clock: Callable[[], float] = time.monotonic
    jobs: dict[str, WorkerJob] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._began = self._answered_at = self._review_at = self.clock()
        self._false_starts = self._losses = 0
        self._most_at_once = 1
        self._noted: set[str] = set()

    def committed(self) -> None:
        self._losses = self._false_starts = 0

    def adapt(self, workload: Workload, busy: Mapping[str, bool]) -> set[str]:
        """`busy` says of each job that has workers connected, by id, whether any holds a task.

        Returns those of them that the queue is not running: their blocks should go elsewhere.
        """
        for number in busy.keys() & self.jobs.keys():
            self.jobs[number].has_connected = True
        if (now := self.clock()) < self._review_at:
            return set()
        # Sites ask for few queries: they thin out once the first minutes have gone well.
        self._review_at = now + min(2 + (now - self._began) / 60, 30)
        try:
            listed = self.queue.jobs()
            running = {n: busy[n] for n in busy if n in listed and listed[n].state == "running"}
            self._review(listed, running)
            self._resize(workload, listed, running)
        except QueueError as error:
            # A busy or restarting controller is no reason to stop workers that are working.
            silent = self.clock() - self._answered_at > _SILENT_QUEUE_SECONDS
            if not busy and (silent or not (error.is_transient or self.jobs)):
                raise ClusterError(f"The batch system does not answer: {error}") from None
            self._note_once(f"The batch system does not answer, and is asked again: {error}")
            return set()
        self._answered_at = self.clock()
        return busy.keys() - running.keys()

    def _review(self, listed: Mapping[str, QueuedJob], busy: Mapping[str, bool]) -> None:
        for number in self.jobs.keys() - listed.keys():
            if not (job := self.jobs.pop(number)).unwanted:
                self._count_loss(job, bool(busy))
        cannot_start = {}
        for number, queued in listed.items():
            job = self.jobs.setdefault(number, WorkerJob())
            unconnected = queued.state == "running" and number not in busy
            if job.unwanted or not (unconnected or queued.remedy):
                job.stuck_since = None
                if queued.state == "pending" and queued.reason not in ("", "None"):
                    self._note_once(f"Worker jobs are waiting in the queue: {queued.reason}.")
                continue
            job.stuck_since = job.stuck_since or self.clock()
            waited = self.clock() - job.stuck_since
            if queued.failed_to_launch and self._losses < 5 * self._most_at_once:
                self._note_once(f"A worker job is replaced: {queued.reason}.")
                job.unwanted, self._losses = True, self._losses + 1
            elif unconnected and waited > self.profile.patience:
                job.unwanted = True
                self._count_loss(job, bool(busy))
            elif queued.remedy and waited > _CANNOT_START_SECONDS:
                cannot_start[number] = queued
        for number, queued in cannot_start.items():
            if len(cannot_start) == len(listed):
                raise ClusterError(f"Worker job {number} cannot start. {queued.diagnosis}")
            self._note_once(f"Some worker jobs cannot start ({queued.reason}). The rest carry on.")

    def _count_loss(self, job: WorkerJob, others_connected: bool) -> None:
        """Stops the campaign if jobs keep ending with nothing done."""
        logged = job.log.read_text(errors="replace") if job.log and job.log.exists() else None
        tail = log_tail(job.log) if job.log else ""
        if logged and UNREACHABLE in logged and not job.has_connected:
            self._note_once(f"Some worker jobs cannot reach the driver. {BLOCKED_TRAFFIC}")
        if others_connected and not job.has_connected:
            return  # One bad node must not end the work of the good ones.
        self._losses += 1
        self._false_starts += not job.has_connected
        # No log can also mean a job cancelled before it started, so that takes more evidence.
        if self._false_starts > self._most_at_once * (2 if logged is None else 1):
            raise ClusterError(_never_connected(logged) + tail)
        if self._losses > 5 * self._most_at_once:
            raise ClusterError(
                f"{self._losses} worker jobs in a row ended before finishing a block. Raise "
                f"`walltime`, or `memory` if they are out of memory.{tail}"
            )

    def _resize(
        self, workload: Workload, listed: Mapping[str, QueuedJob], busy: Mapping[str, bool]
    ) -> None:
        processes = self.profile.processes
        worthwhile = ceil(workload.seconds / _WORTHWHILE_SECONDS / processes)
        wanted = min(max(worthwhile, 1), self.profile.max_jobs)
        useful = [n for n, job in self.jobs.items() if not (job.unwanted or listed[n].is_held)]
        # Jobs that have not connected go first. One that holds a block is left to finish it.
        idle = [number for number in useful if not busy.get(number)]
        idle.sort(key=lambda n: (n in busy, listed[n].state == "running", -int(n)))
        for number in idle[: max(len(useful) - wanted, 0)]:
            self.jobs[number].unwanted = True
        with suppress(QueueError):
            self.queue.cancel(
                [
                    n
                    for n, job in self.jobs.items()
                    if job.unwanted and listed[n].state != "completing"
                ]
            )
        lacking = min(wanted, ceil(workload.blocks / processes)) - len(useful)
        for _ in range(min(lacking, self.profile.max_jobs - len(listed), _SUBMISSIONS_AT_ONCE)):
            if not self._submit():
                break

    def _submit(self) -> bool:
        log = self.workspace / f"worker{secrets.token_hex(4)}.log"
        try:
            number = self.queue.submit(self.script, log)
        except QueueError as error:
            if error.is_transient:
                raise
            if not self.jobs:
                raise rejection(error) from None
            self._note_once(f"The queue takes no more worker jobs for now: {error}")
            return False
        self.jobs[number] = WorkerJob(log)
        self._most_at_once = max(self._most_at_once, len(self.jobs))
        return True

    def _note_once(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self.note(text)


def _never_connected(logged: str | None) -> str:
    if logged is None:
        return (
            "Worker jobs end without leaving a log. Their nodes probably cannot see the campaign "
            "folder: put it on a file system that every node shares, with --out."
        )
    if UNREACHABLE in logged:
        return f"Worker jobs start but never connect to the driver. {BLOCKED_TRAFFIC}"
    return (
        "Worker jobs start but never connect to the driver. If the log shows a missing module or "
        "program, set `python` or `job_script_prologue`. Otherwise raise `patience`, or set "
        "`interface` to a network that the nodes share."
    )
