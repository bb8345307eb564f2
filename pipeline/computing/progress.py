"""Showing progress: a bar on a terminal, plain lines elsewhere, and `state.json` for `status`."""

import math
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from fanfold.pipeline.findings import Plan
from fanfold.pipeline.reporting.units import duration
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.state import CampaignState, write_state

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_STATES = 3


class Progress:
    def __init__(self, folder: Folder | None, plan: Plan, quiet: bool) -> None:
        """Without a `folder`, no state is written."""
        self._folder, self._plan, self._quiet = folder, plan, quiet
        self._bar: Bar | None = None
        self._jobs_seen = self._jobs_done = 0
        # Work is counted in the stages' own estimates, so that unlike jobs can be added up.
        self._work_seen = self._work_done = self._work_computed = self._measured = 0.0
        self._first: tuple[float, float] | None = None
        self._saved_at = self._printed_at = -math.inf
        self._printed: int | None = None

    def expect(self, jobs: int, seconds: float) -> None:
        self._jobs_seen += jobs
        self._work_seen += jobs * seconds

    def advance(self, jobs: int, seconds: float, measured: float | None = None) -> None:
        """Counts jobs as done: `measured` is their CPU time if they were computed just now."""
        self._jobs_done += jobs
        self._work_done += jobs * seconds
        if measured is not None:
            self._work_computed += jobs * seconds
            self._measured += measured
            self._first = self._first or (time.monotonic(), self._work_computed)

    def cpu_seconds_left(self) -> float:
        pace = self._measured / self._work_computed if self._work_computed else 1
        return self._work_left() * pace

    def show(self) -> None:
        now, left = time.monotonic(), self._seconds_left()
        if self._folder and now - self._saved_at >= _SECONDS_BETWEEN_STATES:
            self._saved_at = now
            with suppress(OSError):  # A full disk is reported where results are written.
                write_state(self._folder, CampaignState("running", seconds_left=left))
        if self._quiet:
            return
        total = max(self._plan.jobs, self._jobs_seen)
        text = f"{self._jobs_done:,} of {total:,} jobs"
        text += "" if left is None else f", about {duration(left)} left"
        if sys.stderr.isatty():
            bar = self._bar or self._start_bar()
            work = self._work_done + self._work_left()
            bar.update(bar.task_ids[0], completed=self._work_done, total=work, description=text)
        elif now - self._printed_at >= _SECONDS_BETWEEN_LINES and self._jobs_done != self._printed:
            self._printed_at, self._printed = now, self._jobs_done
            print(text, file=sys.stderr, flush=True)

    def note(self, text: str) -> None:
        if not self._quiet:
            print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _work_left(self) -> float:
        return max(max(self._plan.seconds, self._work_seen) - self._work_done, 0)

    def _seconds_left(self) -> float | None:
        """At the pace since the first block, which leaves out start-up and waiting in a queue."""
        if self._first is None or self._work_computed == self._first[1]:
            return None
        pace = (time.monotonic() - self._first[0]) / (self._work_computed - self._first[1])
        return self._work_left() * pace + self._plan.reduce_seconds

    def _start_bar(self) -> "Bar":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.description}"),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=2,
        )
        self._bar.add_task("")
        self._bar.start()
        return self._bar
