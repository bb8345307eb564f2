"""Going over a stored campaign again without computing its jobs: `report` and `rerun`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from fanfold.errors import InputError
from fanfold.pipeline.block import run_job
from fanfold.pipeline.config import Config
from fanfold.pipeline.driver import explained
from fanfold.pipeline.findings import Plan
from fanfold.pipeline.folder import Folder
from fanfold.pipeline.identity import stored_config
from fanfold.pipeline.ledger import ledgers
from fanfold.pipeline.lock import sole_driver
from fanfold.pipeline.outputs import write_findings
from fanfold.pipeline.planning import continued_plan
from fanfold.pipeline.record import read_record
from fanfold.pipeline.stage import Results, Stage
from fanfold.pipeline.stored_run import ReadingRun
from fanfold.pipeline.threads import one_thread
from fanfold.tables.study import Study


def redo_report(folder: Folder, note: Callable[[str], None]) -> None:
    read_record(folder)
    with explained(folder), sole_driver(folder, note), one_thread():
        config, study, plan = _reopened(folder, note)
        run = ReadingRun(config.general.seed, folder, plan, config.general.max_failed)
        write_findings(
            config.kind.load("campaign").analyse(study, plan.settings, run), study, plan, run
        )


def rerun_job(
    folder: Folder, stage: str, job: int, note: Callable[[str], None]
) -> Mapping[str, ArrayLike]:
    """Runs one job in this process, where its exception and a debugger work. Stores nothing."""
    config, study, plan = _reopened(folder, note)
    layouts = {ledger.stage: layout for ledger in ledgers(folder) if (layout := ledger.layout())}
    if stage not in layouts:
        raise InputError(f'There is no stage "{stage}". The stages are: {", ".join(layouts)}.')
    if job not in range(layouts[stage].jobs):
        raise InputError(f'Stage "{stage}" has jobs 0 to {layouts[stage].jobs - 1}, not {job}.')
    run = _SeekingRun(config.general.seed, folder, plan, config.general.max_failed, stage)
    with one_thread():
        try:
            config.kind.load("campaign").analyse(study, plan.settings, run)
        except _Found as found:
            [wanted] = found.args
        else:
            raise InputError(f'The campaign\'s present settings have no stage "{stage}".')
        return run_job(wanted, run.seed, job)


def _reopened(folder: Folder, note: Callable[[str], None]) -> tuple[Config, Study | None, Plan]:
    record = read_record(folder)
    if not ledgers(folder):
        raise InputError(f"{folder.path} holds no results yet. Run `fanfold resume` on it.")
    config = stored_config(folder, record)
    return config, *continued_plan(config, record, folder, note)


class _Found(BaseException):
    """Carries the wanted stage out of the kind's function."""


@dataclass
class _SeekingRun(ReadingRun):
    wanted: str

    def __call__(self, *stages: Stage[Any]) -> list[Results]:
        for stage in stages:
            if stage.name == self.wanted:
                raise _Found(stage)
        return super().__call__(*stages)
