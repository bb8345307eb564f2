"""Keeping the right number of worker jobs in the queue, and noticing when they are stuck.

Left to itself, dask-jobqueue waits for ever on a job that is rejected, lost or cannot start.
"""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path

from fanfold.cluster.pool import ClusterError, Workload
from fanfold.cluster.profile import ClusterProfile
from fanfold.cluster.queues import QUEUES, Queued, QueueError, job_name, log_tail, rejection
from fanfold.cluster.scripts import processes_per_job, worker_script

_WORTHWHILE_SECONDS = 5  # Of work for each process; less would not repay starting it.
_SUBMISSIONS_AT_ONCE = 10
_HOPELESS_SECONDS = 10
_SILENT_QUEUE_SECONDS = 600


@dataclass
class WorkerJob:
    name: str
    """Its workers' names start with this, and its log is `NAME.log`."""
    connected: bool = False
    stuck_since: float | None = None


@dataclass
class Fleet:
    profile: ClusterProfile
    workspace: Path
    address: str
    note: Callable[[str], None]
    jobs: dict[str, WorkerJob] = field(default_factory=dict)
    _began: float = field(default_factory=time.monotonic)
    _listed_at: float = field(default_factory=time.monotonic)
    _review_at: float = 0
    _false_starts: int = 0
    _losses: int = 0
    _most_at_once: int = 1
    _noted: set[str] = field(default_factory=set)

    def adapt(self, workload: Workload, busy: Mapping[str, bool]) -> None:
        """`busy` says of each connected worker, by name, whether it holds a task."""
        now, working = time.monotonic(), {name.split("-")[0] for name in busy if busy[name]}
        connected = {name.split("-")[0] for name in busy}
        for job in self.jobs.values():
            job.connected |= job.name in connected
        if now < self._review_at:
            return
        # Sites ask for few queries: they thin out once the first minutes have gone well.
        self._review_at = now + min(2 + (now - self._began) / 60, 30)
        if (listing := self._listing()) is None:
            return
        for number, job in list(self.jobs.items()):
            if number in listing:
                self._watch(number, job, listing[number], job.name in connected)
            else:
                self._bury(number, job)
        self._resize(workload, working)

    def committed(self) -> None:
        self._losses = self._false_starts = 0

    def _listing(self) -> dict[str, Queued] | None:
        try:
            listing = QUEUES[self.profile.backend].listing(job_name("worker", self.workspace))
        except QueueError as error:
            if self.jobs and time.monotonic() - self._listed_at < _SILENT_QUEUE_SECONDS:
                return None  # A busy controller is no reason to stop workers that are working.
            raise ClusterError(f"The queue cannot be listed: {error}") from None
        self._listed_at = time.monotonic()
        return listing

    def _watch(self, number: str, job: WorkerJob, queued: Queued, connected: bool) -> None:
        if connected or not (queued.running or queued.remedy):
            job.stuck_since = None
            if not connected and queued.reason not in ("", "None"):
                self._note_once(f"Worker jobs are waiting in the queue: {queued.reason}.")
            return
        job.stuck_since = job.stuck_since or time.monotonic()
        waited = time.monotonic() - job.stuck_since
        if queued.remedy and waited > _HOPELESS_SECONDS:
            raise ClusterError(f"Worker job {number} cannot start. {queued.diagnosis}")
        if queued.running and waited > self.profile.patience:
            QUEUES[self.profile.backend].cancel([number])
            self._bury(number, job)

    def _bury(self, number: str, job: WorkerJob) -> None:
        del self.jobs[number]
        log = self.workspace / f"{job.name}.log"
        self._losses += 1
        self._false_starts += not job.connected
        # No log can also mean a job cancelled before it started, so that takes more evidence.
        if self._false_starts > self._most_at_once * (1 if log.exists() else 2):
            raise ClusterError(self._never_connected(number, log))
        if self._losses > 5 * self._most_at_once:
            raise ClusterError(
                f"{self._losses} worker jobs in a row ended before finishing a block. Raise "
                f"`walltime`, or `memory` if they are out of memory.{log_tail(log)}"
            )

    def _never_connected(self, number: str, log: Path) -> str:
        if not log.exists():
            return (
                f"Worker jobs end without leaving a log (job {number}, {log}). Their nodes "
                "probably cannot see the campaign folder: put it on a file system that every "
                "node shares, with --out."
            )
        return (
            f"Worker jobs start but never connect to the driver at {self.address}. If the log "
            "shows a missing module or program, set `python` or `job_script_prologue`. Otherwise "
            "set `interface` to a network that the nodes share, or `scheduler_options.port` to "
            f"one that the firewall lets through.{log_tail(log)}"
        )

    def _resize(self, workload: Workload, working: set[str]) -> None:
        processes = processes_per_job(self.profile)
        worthwhile = ceil(workload.seconds / _WORTHWHILE_SECONDS / processes)
        wanted = min(max(worthwhile, 1), self.profile.max_jobs)
        # Jobs that have not connected go first. One that holds a block is left to finish it.
        idle = [number for number, job in self.jobs.items() if job.name not in working]
        idle.sort(key=lambda number: (self.jobs[number].connected, -int(number)))
        self._cancel(idle[: max(len(self.jobs) - wanted, 0)])
        lacking = min(wanted, ceil(workload.blocks / processes)) - len(self.jobs)
        for _ in range(min(lacking, _SUBMISSIONS_AT_ONCE)):
            if not self._submit():
                break

    def _submit(self) -> bool:
        name = f"worker{secrets.token_hex(4)}"
        script = worker_script(self.profile, self.workspace, self.address, name)
        try:
            number = QUEUES[self.profile.backend].submit(script, self.workspace / f"{name}.log")
        except QueueError as error:
            if not self.jobs:
                raise rejection(error) from None
            self._note_once(f"The queue takes no more worker jobs for now: {error}")
            return False
        self.jobs[number] = WorkerJob(name)
        self._most_at_once = max(self._most_at_once, len(self.jobs))
        return True

    def _cancel(self, numbers: Sequence[str]) -> None:
        QUEUES[self.profile.backend].cancel(numbers)
        for number in numbers:
            del self.jobs[number]

    def _note_once(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self.note(text)
