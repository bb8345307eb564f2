"""The `Run` of a campaign: finished blocks come from the store, and the rest are computed."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fanfold.cluster.pool import Pool
from fanfold.errors import InputError
from fanfold.pipeline.amendments import amendable_values
from fanfold.pipeline.computing.block import block_size, check_failures, tolerated_failures
from fanfold.pipeline.computing.progress import Progress
from fanfold.pipeline.computing.task import StoredStage, commit_block
from fanfold.pipeline.computing.threads import one_thread
from fanfold.pipeline.config import Config
from fanfold.pipeline.findings import Plan
from fanfold.pipeline.redo import methods_changed
from fanfold.pipeline.stage import Results, Run, Stage
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.ledger import Marker, StageLayout, StageLedger
from fanfold.pipeline.storage.state import CampaignState, read_state
from fanfold.pipeline.storage.store import prepare_stage, read_results, stored_outputs
from fanfold.tables.study import Study


@dataclass
class CommittedBlocks:
    """The blocks of a stage that are on disk, whole and intact."""

    stored: StoredStage
    markers: dict[int, Marker] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def add(self, marker: Marker) -> None:
        self.markers[marker.block] = marker
        self.failures.update(marker.failures)

    def missing(self) -> list[int]:
        return [block for block in range(self.stored.layout.blocks) if block not in self.markers]

    def results(self) -> Results:
        read = partial(read_results, self.stored.ledger, self.stored.layout, self.markers)
        return Results(self.stored.stage.outputs, read)


@dataclass
class ReadingRun(Run):
    """Serves stored results, and computes nothing."""

    config: Config
    folder: Folder
    plan: Plan
    finished: CampaignState | None
    """If set, each stage must be the very one with which the campaign finished."""
    committed: dict[str, CommittedBlocks] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        self.seed = self.config.general.seed

    def __call__(self, *stages: Stage[Any]) -> list[Results]:
        for stage, wanted in self._wanted_layouts(stages):
            ledger = StageLedger(self.folder, stage.name)
            layout = ledger.layout()
            whole = layout and layout.jobs == stage.jobs and not ledger.has_damaged_metadata(layout)
            if layout and whole and layout.is_part_of(wanted):
                self._find_blocks(StoredStage(stage, self.seed, ledger, layout))
            if stage.name not in self.committed or self.committed[stage.name].missing():
                raise InputError(
                    f'Stage "{stage.name}" of {self.folder.path} is unfinished or damaged. '
                    "Complete it with `fanfold resume`."
                )
            self._check_failures(self.committed[stage.name])
        return [self.committed[stage.name].results() for stage in stages]

    def versions(self) -> dict[str, int]:
        """Of the stages so far, leaving out version 1."""
        versions = {name: each.stored.stage.version for name, each in self.committed.items()}
        return {name: version for name, version in versions.items() if version != 1}

    def _wanted_layouts(self, stages: Sequence[Stage[Any]]) -> list[tuple[Stage[Any], StageLayout]]:
        names = [*self.committed, *(stage.name for stage in stages)]
        if len(set(names)) < len(names) or not all(re.fullmatch(r"[\w-]+", n) for n in names):
            raise ValueError(f"Each stage needs a plain name of its own, unlike {names}")
        # A stage's inputs may be made from any earlier stage. They change with its method, and
        # when a job that had failed succeeds.
        failed = sorted((name, job) for name, c in self.committed.items() for job in c.failures)
        earlier = {"earlier failures": hashlib.sha256(repr(failed).encode()).hexdigest()}
        layouts = []
        for stage in stages:
            settings = {
                name: value
                for name, value in amendable_values(self.plan.settings).items()
                if set(re.findall(r"\w+", name)).isdisjoint(stage.unaffected_by)
            }
            wanted = StageLayout(
                jobs=int(stage.jobs),
                block_size=block_size(stage, self.plan.seconds),
                outputs=stored_outputs(stage),
                settings=settings | earlier,
                metadata={},
                version=stage.version,
                earlier_versions=self.versions(),
            )
            if self.finished and not self._finished_with(self.finished, stage.name, wanted):
                raise methods_changed(self.folder, self.config.file)
            layouts.append((stage, wanted))
        return layouts

    def _finished_with(self, state: CampaignState, stage: str, wanted: StageLayout) -> bool:
        layout = StageLedger(self.folder, stage).layout()  # None if it is damaged.
        return (
            stage in state.stages
            and state.stage_versions.get(stage, 1) == wanted.version
            and (layout is None or (layout.is_part_of(wanted) and layout.jobs == wanted.jobs))
        )

    def _find_blocks(self, stored: StoredStage) -> CommittedBlocks:
        blocks = self.committed[stored.stage.name] = CommittedBlocks(stored)
        for marker in stored.ledger.markers():
            whole = marker.jobs == len(stored.layout.jobs_of(marker.block))
            if whole and stored.ledger.is_intact(stored.layout, marker):
                blocks.add(marker)
        return blocks

    def _check_failures(self, blocks: CommittedBlocks) -> None:
        if not self.finished:  # A finished campaign's failures were within its limit then.
            check_failures(blocks.stored.stage, blocks.failures, self.config.general.max_failed)


@dataclass
class ComputingRun(ReadingRun):
    pool: Callable[[], Pool] | None
    """Called when there is first something to compute. Without it, jobs run in this process."""
    progress: Progress
    check_lock: Callable[[], None]

    def __call__(self, *stages: Stage[Any]) -> list[Results]:
        self.check_lock()
        prepared = [self._prepare(stage, wanted) for stage, wanted in self._wanted_layouts(stages)]
        missing = [(each.stored, block) for each in prepared for block in each.missing()]
        for done in self._compute(missing):
            self.check_lock()
            if done:
                stored, marker = done
                blocks = self.committed[stored.stage.name]
                blocks.add(marker)
                self.progress.advance(marker.jobs, stored.stage.seconds, marker.seconds)
                self._check_failures(blocks)
            self.progress.show()
        return [each.results() for each in prepared]

    def _prepare(self, stage: Stage[Any], wanted: StageLayout) -> CommittedBlocks:
        ledger = StageLedger(self.folder, stage.name)
        if (earlier := ledger.layout()) and not earlier.has_methods_of(wanted):
            cause = "Its method" if earlier.version != wanted.version else "An earlier stage"
            self.progress.note(f'Stage "{stage.name}" is computed again. {cause} has changed.')
        layout = prepare_stage(ledger, stage, wanted)
        blocks = self._find_blocks(StoredStage(stage, self.seed, ledger, layout))
        if len(blocks.failures) > tolerated_failures(stage, self.config.general.max_failed):
            # These failures stopped the last run. Their cause may have been mended since.
            for block in [block for block, marker in blocks.markers.items() if marker.failures]:
                ledger.withdraw(block)
                del blocks.markers[block]
            blocks.failures = {}
        self.progress.expect(stage.jobs, stage.seconds)
        self.progress.advance(sum(marker.jobs for marker in blocks.markers.values()), stage.seconds)
        return blocks

    def _compute(
        self, blocks: Sequence[tuple[StoredStage, int]]
    ) -> Iterator[tuple[StoredStage, Marker] | None]:
        if self.pool is None or not blocks:
            return ((stored, commit_block(stored, block)) for stored, block in blocks)
        from fanfold.pipeline.computing.dispatch import dispatch

        return dispatch(self.pool(), blocks, self.progress.cpu_seconds_left)


def stages_of(
    config: Config,
    study: Study | None,
    plan: Plan,
    folder: Folder,
    until: Callable[[Stage[Any]], bool],
) -> dict[str, Stage[Any]]:
    """Runs the kind's function on stored results, and stops it at the stage that `until` picks."""
    state = read_state(folder)
    run = _StoppingRun(config, folder, plan, state if state.files else None, until)
    with one_thread(), suppress(_Stop):
        config.kind.load("campaign").analyse(study, plan.settings, run)
    return run.met


class _Stop(BaseException):
    """Leaves the kind's function, whatever exceptions it catches."""


@dataclass
class _StoppingRun(ReadingRun):
    until: Callable[[Stage[Any]], bool]
    met: dict[str, Stage[Any]] = field(default_factory=dict)

    def __call__(self, *stages: Stage[Any]) -> list[Results]:
        self._wanted_layouts(stages)
        self.met |= {stage.name: stage for stage in stages}
        if any(map(self.until, stages)):
            raise _Stop
        return super().__call__(*stages)
