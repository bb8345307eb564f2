"""Taking a campaign from its config, or from wherever it stopped, to its findings."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fanfold.cluster.batch import clear_leftovers
from fanfold.cluster.connect import connector
from fanfold.cluster.pool import ClusterError, ProfileError
from fanfold.cluster.profile import Profile
from fanfold.durable import NO_ROOM, write_json
from fanfold.errors import CampaignError, InputError
from fanfold.pipeline import identity
from fanfold.pipeline.config import Config
from fanfold.pipeline.folder import Folder
from fanfold.pipeline.ledger import has_results
from fanfold.pipeline.lock import sole_driver
from fanfold.pipeline.record import Record, package_versions, read_record, write_record
from fanfold.pipeline.state import State, read_state, write_state
from fanfold.pipeline.verify import damage
from fanfold.tables.checksums import checksums

if TYPE_CHECKING:
    from fanfold.pipeline.findings import Plan
    from fanfold.tables.study import Study


@dataclass(frozen=True)
class Venue:
    """Where and how to run. None of it changes a result."""

    profile: Profile
    client: Any = None
    quiet: bool = False

    def note(self, text: str) -> None:
        if not self.quiet:
            print(text, file=sys.stderr, flush=True)


def run_campaign(config: Config, folder: Folder, venue: Venue) -> None:
    record = identity.new_record(config, _checksums(config))
    folder.create()
    _drive(config, record, folder, venue)


def resume_campaign(folder: Folder, venue: Venue) -> None:
    stored = read_record(folder)
    config = identity.stored_config(folder, stored)
    try:
        found = stored.checksums | _checksums(config)
    except InputError:
        found = stored.checksums  # The files have gone, but the campaign holds what it read.
    _drive(config, identity.new_record(config, found), folder, venue)


def enrol_campaign(config: Config, folder: Folder, submit: Callable[[], str]) -> str:
    """Refuses now what the driver would refuse later, and then has it submitted."""
    from fanfold.pipeline.planning import continued_plan

    record = identity.new_record(config, _checksums(config))
    folder.create()
    with sole_driver(folder, print):
        if stored := _continued(record, folder):
            continued_plan(config, stored, folder, print)
        # The job runs the config as it is now, whatever is typed into the file while it waits.
        write_json(folder.submitted_config, record.config)
        before = read_state(folder)
        write_state(folder, State("submitted"))
    try:
        return submit()  # Without the lock, since the job may start at once.
    except ClusterError:
        write_state(folder, before)
        raise


def _drive(config: Config, record: Record, folder: Folder, venue: Venue) -> None:
    with explained(folder), sole_driver(folder, venue.note) as check_lock:
        clear_leftovers(folder.cluster, venue.note)
        stored = _continued(record, folder)
        if stored and stored.config == record.config and _is_finished(folder):
            return
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, folder.scratch, ignore_errors=True)
            modules = ["fanfold.pipeline.task", f"{config.kind.package}.campaign"]
            connect = connector(venue.profile, venue.client, folder.cluster, modules, venue.note)
            pool = connect and cache(lambda: stack.enter_context(connect()))
            study, plan = _planned(config, record, stored, folder, venue)
            with _ending_recorded(folder):
                _compute(config, study, plan, folder, venue, pool, check_lock, stack.close)


def _continued(record: Record, folder: Folder) -> Record | None:
    """The stored record, if there are results to keep. Otherwise the folder starts afresh."""
    stored = read_record(folder) if folder.record.exists() else None
    if stored and has_results(folder):
        changes = identity.general_changes(stored, record) + identity.data_changes(stored, record)
        if stored.needs != record.needs:
            changes += identity.asked_changes(stored, record)
        identity.refuse(folder, changes)
        return stored
    for path in filter(Path.exists, (folder.ledger, folder.results)):
        shutil.rmtree(path)
    write_record(folder, record)
    write_state(folder, State("running"))
    return None


def _is_finished(folder: Folder) -> bool:
    return read_state(folder).state == "finished" and not damage(folder)


def _planned(
    config: Config, record: Record, stored: Record | None, folder: Folder, venue: Venue
) -> tuple["Study | None", "Plan"]:
    """Reads the data and settles the settings. A refusal leaves stored results as they were."""
    from fanfold.pipeline.planning import continued_plan, make_plan, read_study

    versions = stored.versions if stored else record.versions
    if stored is None:
        with _ending_recorded(folder):
            study = read_study(config, folder.data, venue.note, record.checksums)
            plan = make_plan(config, study)
    else:
        study, plan = continued_plan(config, stored, folder, venue.note)
        if versions[-1] != package_versions():
            venue.note(
                "Packages have changed since this campaign last ran. Both sets are recorded."
            )
            versions = [*versions, package_versions()]
    write_state(folder, State("running"))
    settings = replace(config, settings=plan.settings).dump()
    write_record(folder, replace(record, settings=settings, versions=versions, jobs=plan.jobs))
    return study, plan


def _compute(
    config: Config,
    study: "Study | None",
    plan: "Plan",
    folder: Folder,
    venue: Venue,
    pool: Any,
    check_lock: Callable[[], None],
    release_workers: Callable[[], None],
) -> None:
    from fanfold.pipeline.outputs import write_findings
    from fanfold.pipeline.progress import Progress
    from fanfold.pipeline.stored_run import ComputingRun
    from fanfold.pipeline.threads import one_thread

    folder.sweep()
    general, progress = config.general, Progress(folder, plan, venue.quiet)
    run = ComputingRun(general.seed, folder, plan, general.max_failed, pool, progress, check_lock)
    with one_thread():
        try:
            findings = config.kind.load("campaign").analyse(study, plan.settings, run)
        finally:
            progress.close()
        release_workers()
        check_lock()
        write_findings(findings, study, plan, run)


def _checksums(config: Config) -> dict[str, str]:
    return checksums(config.general.data) if config.general.data else {}


@contextmanager
def _ending_recorded(folder: Folder) -> Iterator[None]:
    try:
        with explained(folder):
            yield
    except BaseException as error:
        stopped = isinstance(error, KeyboardInterrupt)
        with suppress(OSError):
            write_state(folder, State("interrupted" if stopped else "failed", message=str(error)))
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
        ) from None
    except OSError as error:
        if error.errno in NO_ROOM:
            raise CampaignError(
                f"The disk that holds {folder.path} is full ({error.strerror}). "
                "Free some space: finished work is kept."
            ) from None
        raise CampaignError(f"{folder.path} could not be worked on: {error}") from error
