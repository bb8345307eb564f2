"""Going over a stored campaign again without computing its jobs: `report` and `rerun`."""

from collections.abc import Callable, Mapping

from numpy.typing import ArrayLike

from fanfold.errors import InputError
from fanfold.pipeline.computing.block import run_job
from fanfold.pipeline.computing.stored_run import ReadingRun, stages_of
from fanfold.pipeline.computing.threads import one_thread
from fanfold.pipeline.config import Config
from fanfold.pipeline.continuation import Continuation, continuation
from fanfold.pipeline.driver import explained, is_complete
from fanfold.pipeline.identity import new_record, stored_config
from fanfold.pipeline.kinds import find_kind
from fanfold.pipeline.redo import methods_changed
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.ledger import ledgers
from fanfold.pipeline.storage.lock import sole_driver
from fanfold.pipeline.storage.record import read_record
from fanfold.pipeline.storage.state import read_state


def write_report(folder: Folder, note: Callable[[str], None]) -> None:
    """Writes whatever the findings lack. Files that are as they were written are not touched."""
    read_record(folder)
    if is_complete(folder, note):
        return
    from fanfold.pipeline.reporting.outputs import write_findings

    with explained(folder), sole_driver(folder, note), one_thread():
        config, work = _reopened(folder, note)
        run = ReadingRun(config, folder, work.plan, work.finished)
        findings = config.kind.load("campaign").analyse(work.study, work.plan.settings, run)
        write_findings(findings, work.study, work.plan, run)


def rerun_job(
    folder: Folder, stage: str, job: int, note: Callable[[str], None]
) -> Mapping[str, ArrayLike]:
    """Runs one job in this process, where its exception and a debugger work. Stores nothing."""
    config, work = _reopened(folder, note)
    layouts = {ledger.stage: layout for ledger in ledgers(folder) if (layout := ledger.layout())}
    if stage not in layouts:
        raise InputError(f'There is no stage "{stage}". The stages are: {", ".join(layouts)}.')
    if job not in range(layouts[stage].jobs):
        raise InputError(f'Stage "{stage}" has jobs 0 to {layouts[stage].jobs - 1}, not {job}.')
    met = stages_of(config, work.study, work.plan, folder, until=lambda each: each.name == stage)
    if stage not in met:
        raise InputError(f'The campaign\'s present settings have no stage "{stage}".')
    with one_thread():
        return run_job(met[stage], config.general.seed, job)


def _reopened(folder: Folder, note: Callable[[str], None]) -> tuple[Config, Continuation]:
    stored, finished = read_record(folder), bool(read_state(folder).files)
    if finished and find_kind(stored.settings["kind"]).version != stored.method_version:
        raise methods_changed(folder)
    if not (finished or ledgers(folder)):
        raise InputError(f"{folder.path} holds no results yet. Run `fanfold resume` on it.")
    config = stored_config(folder, stored)
    work = continuation(config, new_record(config, stored.checksums), stored, folder, note)
    if work.outdated:
        raise InputError(
            f"{folder.path} is unfinished, and holds no results of this release's methods. "
            "Complete it with `fanfold resume`."
        )
    return config, work
