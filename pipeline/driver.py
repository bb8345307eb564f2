"""Taking a campaign from its config, or from wherever it stopped, to its findings."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

from fanfold.cluster.address_space import fit_address_limit, limit_remedy
from fanfold.cluster.connect import connector
from fanfold.cluster.pool import ClusterError, Pool, ProfileError
from fanfold.cluster.profile import ClusterProfile
from fanfold.cluster.workspace import clear_at_end, clear_at_start, has_leftovers
from fanfold.durable import NO_ROOM
from fanfold.errors import CampaignError, InputError
from fanfold.pipeline import identity
from fanfold.pipeline.config import Config
from fanfold.pipeline.kinds import installed_kinds
from fanfold.pipeline.redo import copy_data, redo_command
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.ledger import has_results, ledgers
from fanfold.pipeline.storage.lock import sole_driver
from fanfold.pipeline.storage.record import Record, package_versions, read_record, write_record
from fanfold.pipeline.storage.state import CampaignState, read_state, write_state
from fanfold.pipeline.storage.verify import damage
from fanfold.tables.checksums import checksums

if TYPE_CHECKING:
    from fanfold.pipeline.continuation import Continuation


@dataclass(frozen=True)
class Execution:
    """Where and how to run. None of it changes a result."""

    profile: ClusterProfile
    client: Any = None
    quiet: bool = False

    def note(self, text: str) -> None:
        if not self.quiet:
            print(text, file=sys.stderr, flush=True)


def run_campaign(config: Config, folder: Folder, execution: Execution) -> None:
    record = record_of(config)
    folder.create()
    _drive(config, record, folder, execution)


def resume_campaign(folder: Folder, execution: Execution) -> None:
    stored = read_record(folder)
    try:
        config = identity.stored_config(folder, stored)
    except InputError as error:
        if is_complete(folder, execution.note):
            return
        raise InputError(
            f"{error}\nMend that in your config, and then: {redo_command(folder)} --config FILE"
        ) from None
    sums = stored.checksums
    with suppress(InputError):  # The files may have gone: the campaign holds what it read.
        sums = sums | record_of(config).checksums
    _drive(config, identity.new_record(config, sums), folder, execution)


def redo_campaign(
    source: Folder, target: Folder, config: Config | None, execution: Execution
) -> None:
    config = config or identity.stored_config(source, read_record(source))
    with explained(target):
        record = copy_data(config, source, target, execution.note)
    _drive(config, record, target, execution)


def record_of(config: Config) -> Record:
    return identity.new_record(config, checksums(data) if (data := config.general.data) else {})


def is_complete(folder: Folder, note: Callable[[str], None], new: Record | None = None) -> bool:
    """Whether the campaign is finished, intact and, if `new` is given, that very campaign."""
    if read_state(folder).state != "finished" or not folder.record.exists():
        return False
    stored = read_record(folder)
    if new:
        identity.refuse(folder, identity.forbidden_changes(folder, stored, new))
    if (new and identity.changed_settings(folder, stored, new)) or damage(folder):
        return False
    kind = installed_kinds().get(stored.settings["kind"])
    if kind and kind.version != stored.method_version:
        note(
            "This campaign's methods have changed since it finished. Its findings are left as "
            f"they are. To analyse its stored data again in a new folder:\n  {redo_command(folder)}"
        )
    return True


def record_to_continue(new: Record, folder: Folder) -> Record | None:
    """The stored record, if the folder has results or data to keep."""
    if not folder.record.exists():
        return None
    stored = read_record(folder)
    changes = identity.forbidden_changes(folder, stored, new)
    if read_state(folder).files or has_results(folder):
        identity.refuse(folder, changes)
        return stored
    return stored if stored.jobs and not changes else None


def start_afresh(record: Record, folder: Folder) -> None:
    _discard_results(folder)
    write_record(folder, record)
    write_state(folder, CampaignState("running"))


def _drive(config: Config, record: Record, folder: Folder, execution: Execution) -> None:
    note, profile = execution.note, execution.profile
    if not has_leftovers(folder.cluster) and is_complete(folder, note, record):
        return  # Without the lock, so that the folder may be read-only.
    fit_address_limit()
    with explained(folder), sole_driver(folder, note) as check_lock, ExitStack() as workers:
        clear_at_start(folder.cluster, note)
        workers.push(lambda error, *_: clear_at_end(folder.cluster, note, finished=error is None))
        if (state := read_state(folder)).state == "submitted" and state.files:
            write_state(folder, replace(state, state="finished"))
        stored = record_to_continue(record, folder)
        if stored and state.files:
            from fanfold.pipeline.storage.stored_data import stored_study

            stored_study(config, stored, folder, note)  # Mending the data needs no method.
        if is_complete(folder, note, record):
            return
        workers.callback(shutil.rmtree, folder.scratch, ignore_errors=True)
        modules = ["fanfold.pipeline.computing.task"]
        modules += [f"{config.kind.package}.{part}" for part in ("settings", "campaign")]
        modules += config.settings.worker_modules()
        connect = connector(profile, execution.client, folder.cluster, modules, note)
        pool = connect and cache(lambda: workers.enter_context(connect()))
        work = _prepared(config, record, stored, folder, note)
        # A finished campaign stays finished while it is mended, however the mending ends.
        with nullcontext() if work.finished else _ending_recorded(folder):
            _compute(config, work, folder, execution, pool, check_lock, workers.close)


def _prepared(
    config: Config, new: Record, stored: Record | None, folder: Folder, note: Callable[[str], None]
) -> "Continuation":
    """Reads the data and records the settings. A refusal leaves stored results as they were."""
    from fanfold.pipeline.continuation import Continuation, continuation
    from fanfold.pipeline.planning import make_plan, read_study

    if stored is None:
        start_afresh(new, folder)
        with _ending_recorded(folder):
            study = read_study(config, folder.data, note, new.checksums)
            work = Continuation(study, make_plan(config, study))
    else:
        work = continuation(config, new, stored, folder, note)
        if work.finished:
            return work
        new = replace(new, checksums=stored.checksums, needs=stored.needs)
        if work.outdated:
            if has_results(folder):
                note(
                    "This campaign's methods have changed since it last ran, so every stage is "
                    "computed again from the stored data."
                )
            _discard_results(folder)  # Before the record says that they are of the new method.
        elif stored.versions[-1] != package_versions():
            note("Packages have changed since this campaign last ran. Both sets are recorded.")
            new = replace(new, versions=[*stored.versions, package_versions()])
        else:
            new = replace(new, versions=stored.versions)
    write_state(folder, CampaignState("running"))
    settings = replace(config, settings=work.plan.settings).dump()
    write_record(folder, replace(new, settings=settings, jobs=work.plan.jobs))
    return work


def _compute(
    config: Config,
    work: "Continuation",
    folder: Folder,
    execution: Execution,
    pool: Callable[[], Pool] | None,
    check_lock: Callable[[], None],
    release_workers: Callable[[], None],
) -> None:
    from fanfold.pipeline.computing.progress import Progress
    from fanfold.pipeline.computing.stored_run import ComputingRun
    from fanfold.pipeline.computing.threads import one_thread
    from fanfold.pipeline.reporting.outputs import write_findings

    folder.sweep()
    progress = Progress(None if work.finished else folder, work.plan, execution.quiet)
    run = ComputingRun(config, folder, work.plan, work.finished, pool, progress, check_lock)
    with one_thread():
        try:
            findings = config.kind.load("campaign").analyse(work.study, work.plan.settings, run)
        finally:
            progress.close()
        release_workers()
        check_lock()
        write_findings(findings, work.study, work.plan, run)


def _discard_results(folder: Folder) -> None:
    for ledger in ledgers(folder):
        ledger.discard()
    shutil.rmtree(folder.results, ignore_errors=True)


@contextmanager
def _ending_recorded(folder: Folder) -> Iterator[None]:
    try:
        with explained(folder):
            yield
    except BaseException as error:
        stopped = isinstance(error, KeyboardInterrupt)
        state = CampaignState("interrupted" if stopped else "failed", message=str(error))
        with suppress(OSError):
            if read_state(folder).state != "finished":
                write_state(folder, state)
        raise


@contextmanager
def explained(folder: Folder) -> Iterator[None]:
    """Gives the machine's and the cluster's failures a cause and a remedy."""
    try:
        yield
    except ProfileError as error:
        raise InputError(str(error)) from None
    except ClusterError as error:
        raise CampaignError(str(error)) from None
    except MemoryError as error:
        raise CampaignError(
            f"Out of memory: {error}. Use fewer --workers, or raise `memory` in the profile."
            + limit_remedy()
        ) from None
    except OSError as error:
        if error.errno in NO_ROOM:
            raise CampaignError(
                f"The disk that holds {folder.path} is full ({error.strerror}). "
                "Free some space: finished work is kept."
            ) from None
        raise CampaignError(f"{folder.path} could not be worked on: {error}") from error
