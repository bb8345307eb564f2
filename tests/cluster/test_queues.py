"""PBS, Grid Engine and LSF, against stand-ins that print what their commands print."""

import os
import subprocess
from pathlib import Path

import pytest

import fanfold
from fanfold.cluster.queues import QUEUES, Queued
from fanfold.cluster.scripts import driver_script, worker_script
from fanfold.pipeline.config import read_profile

PROFILES = sorted((Path(__file__).parents[2] / "configs" / "clusters").glob("*.toml"))

SGE_JOBS = "".join(
    f'<job_list state="{state}"><JB_job_number>{job}</JB_job_number><JB_name>{name}</JB_name>'
    "</job_list>"
    for job, state, name in [(7, "running", "ours"), (8, "pending", "ours"), (9, "running", "not")]
)
COMMANDS = {
    "pbs": {"qsub": "echo 7.head1", "qselect": '[ "$6" = R ] && echo 7.head1 || echo 8.head1'},
    "sge": {"qsub": "echo 7", "qstat": f"echo '<job_info>{SGE_JOBS}</job_info>'"},
    "lsf": {
        "bsub": "echo 'Job <7> is submitted to queue <normal>.'",
        "bjobs": "echo 7 RUN; echo 8 PEND",
    },
}


@pytest.mark.parametrize("backend", COMMANDS)
def test_jobs_are_submitted_and_listed(backend, tmp_path, monkeypatch):
    for name, body in COMMANDS[backend].items():
        (tmp_path / name).write_text(f"#!/bin/sh\ncat > input\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    assert QUEUES[backend].submit("the script", tmp_path / "job.log") == "7"
    assert (tmp_path / "input").read_text() == "the script"
    assert QUEUES[backend].listing("ours") == {"7": Queued(True), "8": Queued(False)}


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.stem)
def test_shipped_profiles_give_scripts_in_which_a_path_stays_text(path, tmp_path):
    profile = read_profile(path, None)
    if not profile.is_batch:
        assert profile.address
        return
    echo = tmp_path / "print arguments"
    echo.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    echo.chmod(0o755)
    options = {**profile.options, "python": str(echo), "job_script_prologue": []}
    profile = profile.model_copy(update={"options": options})
    awkward = tmp_path / 'it\'s "my" $(touch hacked) `touch hacked`'
    worker = worker_script(profile, awkward, "tls://127.0.0.1:1", "worker")
    driver = driver_script(profile, awkward, ["run", str(awkward)])
    assert "dask_worker" not in driver
    for script, expected in ((worker, awkward / "keys" / "key"), (driver, awkward)):
        environment = {**os.environ, "TMPDIR": str(tmp_path)}
        printed = subprocess.check_output(["bash"], input=script.encode(), env=environment)
        assert str(expected) in printed.decode().splitlines()
        assert ("--mem=" in script) == (path.stem in ("slurm", "slurm-modules"))


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ({"backend": "slurm"}, "needs one job's size"),
        ({"backend": "existing"}, "needs address"),
        ({"max_job": 3}, 'Did you mean "max_jobs"'),
        (
            {"backend": "slurm", "options": {"cores": 1, "memory": "1GB", "security": False}},
            "itself",
        ),
    ],
)
def test_a_mistake_in_a_profile_is_named(profile, message):
    with pytest.raises(fanfold.InputError, match=message):
        read_profile(profile, None)
