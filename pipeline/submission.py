"""`fanfold submit`: the driver as a batch job, so that nothing runs on the login node."""

import shlex
from functools import partial
from pathlib import Path

from fanfold.cluster.driver_job import LOG, refuse_second_submission, submit_driver
from fanfold.cluster.scripts import driver_script, worker_script
from fanfold.errors import InputError
from fanfold.pipeline.config import campaign_folder, read_config, read_profile
from fanfold.pipeline.driver import enrol_campaign, explained
from fanfold.pipeline.folder import Folder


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
        worker = worker_script(profile, folder.cluster, "tls://DRIVER:PORT", "worker")
        driver = driver_script(profile, folder.cluster, arguments)
        if dry_run:
            return f"# The driver's job:\n{driver}\n# Each worker's job:\n{worker}"
        refuse_second_submission(folder.cluster)
        submit = partial(submit_driver, profile.backend, folder.cluster, driver)
        return _submitted(enrol_campaign(config, folder, submit), folder)


def _submitted(job: str, folder: Folder) -> str:
    return (
        f"Submitted the driver as job {job}. Its log is {folder.cluster / LOG}.\n"
        f"Follow it with: fanfold status {shlex.quote(str(folder.path))}"
    )
