"""`fanfold submit`: the driver as a batch job, so that nothing runs on the login node."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from fanfold.cluster.driver_job import LOG, refuse_second_submission, submit_driver
from fanfold.cluster.pool import ClusterError
from fanfold.cluster.scripts import driver_script, worker_script
from fanfold.durable import write_json
from fanfold.errors import InputError
from fanfold.pipeline.config import Config, campaign_folder, read_config, read_profile
from fanfold.pipeline.driver import (
    explained,
    is_complete,
    record_of,
    record_to_continue,
    start_afresh,
)
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.lock import sole_driver
from fanfold.pipeline.storage.record import Record
from fanfold.pipeline.storage.state import read_state, write_state


def submit_campaign(config_path: str, out: str | None, cluster: str | None, dry_run: bool) -> str:
    """Returns what to tell the user."""
    config, profile = read_config(config_path), read_profile(cluster, None)
    if cluster is None or not profile.is_batch:
        raise InputError(
            'submit needs --cluster PROFILE, whose backend is "slurm", "pbs", "sge" or "lsf".'
        )
    folder = campaign_folder(out, config_path, config)
    arguments = ["run", str(folder.submitted_config), "--out", str(folder.path)]
    arguments += ["--cluster", str(Path(cluster).expanduser().absolute())]
    with explained(folder):
        worker = worker_script(profile, folder.cluster)
        driver = driver_script(profile, folder.cluster, arguments)
        if dry_run and profile.nodes:
            return f"# The one job, for the driver and its workers:\n{driver}"
        if dry_run:
            return f"# The driver's job:\n{driver}\n# Each worker's job:\n{worker}"
        refuse_second_submission(folder.cluster)
        if is_complete(folder, print, record := record_of(config)):
            return f"This campaign has finished, so nothing was submitted. Report: {folder.report}"
        submit = partial(submit_driver, profile, folder.cluster, driver)
        return _submitted(_check_and_submit(config, record, folder, submit), folder)


def _check_and_submit(
    config: Config, record: Record, folder: Folder, submit: Callable[[], str]
) -> str:
    """Refuses now what the driver would refuse later."""
    from fanfold.pipeline.continuation import continuation

    folder.create()
    with sole_driver(folder, print):
        if stored := record_to_continue(record, folder):
            continuation(config, record, stored, folder, print)
        else:
            start_afresh(record, folder)
        # The job runs the config as it is now, whatever is typed into the file while it waits.
        write_json(folder.submitted_config, record.config)
        before = read_state(folder)
        # A finished campaign keeps its checksums, in case the job never starts.
        write_state(folder, replace(before, state="submitted"))
    try:
        return submit()  # Without the lock, since the job may start at once.
    except ClusterError:
        write_state(folder, before)
        raise


def _submitted(job: str, folder: Folder) -> str:
    return (
        f"Submitted the driver as job {job}. Its log is {folder.cluster / LOG}.\n"
        f"Follow it with: fanfold status {shlex.quote(str(folder.path))}"
    )
