"""The `Run` of a campaign: finished blocks come from the store, and the rest are computed."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fanfold.cluster.pool import Pool
from fanfold.errors import InputError
from fanfold.pipeline.amendments import amendable_values
from fanfold.pipeline.block import block_size, check_failures, tolerated_failures
from fanfold.pipeline.findings import Plan
from fanfold.pipeline.folder import Folder
from fanfold.pipeline.ledger import Layout, Ledger, Marker
from fanfold.pipeline.progress import Progress
from fanfold.pipeline.stage import Results, Run, Stage
from fanfold.pipeline.store import (
    can_keep,
    prepare_stage,
    read_results,
    wanted_layout,
)
from fanfold.pipeline.task import Order, commit_block


@dataclass
class Tally:
    """The committed blocks of a stage."""

    order: Order
    markers: dict[int, Marker] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def add(self, marker: Marker) -> None:
        self.markers[marker.block] = marker
        self.failures.update(marker.failures)

    def missing(self) -> list[int]:
        return [block for block in range(self.order.layout.blocks) if block not in self.markers]

    def results(self) -> Results:
        order = self.order
        read = partial(read_results, order.ledger, order.layout, self.markers)
        return Results(order.stage.outputs, read)


@dataclass
class ReadingRun(Run):
    """Serves stored results, and computes nothing."""

    seed: int
    folder: Folder
    plan: Plan
    max_failed: float
    tallies: dict[str, Tally] = field(default_factory=dict, kw_only=True)

    def __call__(self, *stages: Stage[Any]) -> list[Results]:
        tallies = []
        for stage, wanted in self._wanted_layouts(stages):
            ledger = Ledger(self.folder, stage.name)
            layout = ledger.layout()
            whole = layout and layout.jobs == stage.jobs and not ledger.has_damaged_metadata(layout)
            if layout and whole and can_keep(layout, wanted):
                tallies.append(self._tally(Order(stage, self.seed, ledger, layout)))
            if stage.name not in self.tallies or self.tallies[stage.name].missing():
                raise InputError(
                    f'Stage "{stage.name}" of {self.folder.path} is unfinished or damaged. '
                    "Complete it with `fanfold resume`."
                )
            check_failures(stage, tallies[-1].failures, self.max_failed)
        return [tally.results() for tally in tallies]

    def _wanted_layouts(self, stages: Sequence[Stage[Any]]) -> list[tuple[Stage[Any], Layout]]:
        names = [*self.tallies, *(stage.name for stage in stages)]
        if len(set(names)) < len(names) or not all(re.fullmatch(r"[\w-]+", n) for n in names):
            raise ValueError(f"Each stage needs a plain name of its own, unlike {names}")
        # Inputs made from earlier stages change when a job that had failed succeeds.
        failed = sorted((name, job) for name, t in self.tallies.items() for job in t.failures)
        earlier = {"earlier failures": hashlib.sha256(repr(failed).encode()).hexdigest()}
        layouts = []
        for stage in stages:
            settings = {
                name: value
                for name, value in amendable_values(self.plan.settings).items()
                if set(re.findall(r"\w+", name)).isdisjoint(stage.unaffected_by)
            }
            size = block_size(stage, self.plan.seconds)
            layouts.append((stage, wanted_layout(stage, size, settings | earlier)))
        return layouts

    def _tally(self, order: Order) -> Tally:
        tally = self.tallies[order.stage.name] = Tally(order)
        for marker in order.ledger.markers():
            whole = marker.jobs == len(order.layout.jobs_of(marker.block))
            if whole and order.ledger.is_intact(order.layout, marker):
                tally.add(marker)
        return tally


@dataclass
class ComputingRun(ReadingRun):
    pool: Callable[[], Pool] | None
    """Called when there is first something to compute. Without it, jobs run in this process."""
    progress: Progress
    check_lock: Callable[[], None]

    def __call__(self, *stages: Stage[Any]) -> list[Results]:
        self.check_lock()
        tallies = [self._prepare(stage, wanted) for stage, wanted in self._wanted_layouts(stages)]
        blocks = [(tally.order, block) for tally in tallies for block in tally.missing()]
        for committed in self._compute(blocks):
            self.check_lock()
            if committed:
                order, marker = committed
                tally = self.tallies[order.stage.name]
                tally.add(marker)
                self.progress.advance(marker.jobs, order.stage.seconds, marker.seconds)
                check_failures(order.stage, tally.failures, self.max_failed)
            self.progress.show()
        return [tally.results() for tally in tallies]

    def _prepare(self, stage: Stage[Any], wanted: Layout) -> Tally:
        ledger = Ledger(self.folder, stage.name)
        layout = prepare_stage(ledger, stage, wanted)
        tally = self._tally(Order(stage, self.seed, ledger, layout))
        if len(tally.failures) > tolerated_failures(stage, self.max_failed):
            # These failures stopped the last run. Their cause may have been mended since.
            tally.markers = {block: m for block, m in tally.markers.items() if not m.failures}
            tally.failures = {}
        self.progress.expect(stage.jobs, stage.seconds)
        self.progress.advance(sum(marker.jobs for marker in tally.markers.values()), stage.seconds)
        return tally

    def _compute(
        self, blocks: Sequence[tuple[Order, int]]
    ) -> Iterator[tuple[Order, Marker] | None]:
        if self.pool is None or not blocks:
            return ((order, commit_block(order, block)) for order, block in blocks)
        from fanfold.pipeline.dispatch import dispatch

        return dispatch(self.pool(), blocks, self.progress.cpu_seconds_left)
