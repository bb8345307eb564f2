"""PBS, Grid Engine and LSF, against stand-ins that print what their commands print."""

import os
import subprocess
from pathlib import Path

import pytest

import fanfold
from fanfold.cluster.queues import QUEUES, QueuedJob, QueueError
from fanfold.cluster.scripts import driver_script, worker_script
from fanfold.cluster.workspace import clear_at_end, has_leftovers, record_queue
from fanfold.pipeline.config import read_profile

PROFILES = sorted((Path(__file__).parents[2] / "configs" / "clusters").glob("*.toml"))

SGE_JOBS = "".join(
    f'<job_list state="{state}"><JB_job_number>{job}</JB_job_number><JB_name>{name}</JB_name>'
    "</job_list>"
    for job, state, name in [(7, "running", "ours"), (8, "pending", "ours"), (9, "running", "not")]
)
COMMANDS = {
    "slurm": {
        "sbatch": "echo Submitted batch job 7",
        "squeue": "echo '7|RUNNING|None\n8|PENDING|'",
    },
    "pbs": {
        "qsub": "echo 7.head1",
        "qselect": "case $6 in R) echo 7.head1;; *S*) echo 8.head1;; esac",
    },
    "sge": {"qsub": "echo 7", "qstat": f"echo '<job_info>{SGE_JOBS}</job_info>'"},
    "lsf": {
        "bsub": "echo 'Job <7> is submitted to queue <normal>.'",
        "bjobs": "echo 7 RUN; echo 8 PEND",
    },
}


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)

    def install(**commands):
        for name, body in commands.items():
            (tmp_path / name).write_text(f"#!/bin/sh\ncat > input\n{body}\n")
            (tmp_path / name).chmod(0o755)

    return install


@pytest.mark.parametrize("backend", COMMANDS)
def test_jobs_are_submitted_and_listed(backend, tmp_path, stand_ins):
    stand_ins(**COMMANDS[backend])
    queue = QUEUES[backend]("ours")
    assert queue.submit("the script", tmp_path / "job.log") == "7"
    assert (tmp_path / "input").read_text() == "the script"
    assert queue.jobs() == {"7": QueuedJob("running"), "8": QueuedJob("pending")}


def test_a_failing_bjobs_is_not_an_empty_queue(stand_ins):
    stand_ins(bjobs="echo 'Job <ours> is not found' >&2; exit 255")
    assert QUEUES["lsf"]("ours").jobs() == {}
    stand_ins(bjobs="echo 'LSF is down. Please wait ...' >&2; exit 255")
    with pytest.raises(QueueError, match="LSF is down"):
        QUEUES["lsf"]("ours").jobs()


@pytest.mark.parametrize("named_by", ["--clusters=far", "-M far", "SLURM_CLUSTERS"])
def test_jobs_on_another_cluster_are_cancelled_there_even_after_a_failure(
    named_by, tmp_path, stand_ins, monkeypatch
):
    options = {"cores": 1, "memory": "1GB", "job_extra_directives": [named_by]}
    with monkeypatch.context() as at_submission:
        if named_by == "SLURM_CLUSTERS":
            at_submission.setenv(named_by, "far")
        record_queue(
            read_profile({"backend": "slurm", "options": options}, None), "worker", tmp_path
        )
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    (tmp_path / "far").write_text("CLUSTER: far\n7|PENDING|Priority\n")
    stand_ins(squeue='[ "$1" = -M ] && cat "$2"', scancel="echo 'Socket timed out' >&2; exit 1")
    notes = []
    clear_at_end(tmp_path, notes.append, finished=True)
    assert "may still be queued: Socket timed out" in notes[0]
    assert has_leftovers(tmp_path)
    stand_ins(scancel='[ "$1" = -M ] && [ "$5" = 7 ] && : > "$2"')
    clear_at_end(tmp_path, notes.append, finished=True)
    assert (len(notes), has_leftovers(tmp_path)) == (1, False)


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
    worker = worker_script(profile, awkward)
    driver = driver_script(profile, awkward, ["run", str(awkward)])
    assert "dask_worker" not in driver
    assert ("#$ -S /bin/bash" in worker) == (path.stem == "sge")
    for script, expected in ((worker, awkward / "keys" / "key"), (driver, awkward)):
        environment = {**os.environ, "TMPDIR": str(tmp_path)}
        printed = subprocess.check_output(["bash"], input=script.encode(), env=environment)
        assert str(expected) in printed.decode().splitlines()
        assert ("--mem=" in script) == (path.stem in ("slurm", "slurm-modules", "slurm-one-job"))


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ({"backend": "slurm"}, "needs one job's size"),
        ({"backend": "existing"}, "needs address"),
        ({"nodes": 1}, "for a batch system"),
        ({"backend": "pbs", "nodes": 2, "options": {"cores": 1, "memory": "1GB"}}, "nodes = 1"),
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
