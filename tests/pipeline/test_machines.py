"""Lagging file systems, containers, memory limits, and as much of Windows as Linux can show."""

import os
import resource
import socket
import subprocess
import time

import pytest
from command_runner import COMMAND, command, table_bytes

import fanfold
from fanfold.pipeline.status import failed_jobs
from fanfold.pipeline.storage import lock
from fanfold.pipeline.storage.folder import folder_at

LATE_FILES = """
import os, re, sys, time
def hide(event, arguments):
    path = str(arguments[0]) if event == "open" else ""
    late = re.search(r"campaign/(scratch/|ledger/\\w+/\\d+.json$|results.zarr/.*[\\d]$)", path)
    if late and not arguments[2] & (os.O_WRONLY | os.O_RDWR) and os.path.exists(path):
        if time.time() - os.stat(path).st_mtime < 2:
            raise FileNotFoundError(2, "No such file or directory", path)
sys.addaudithook(hide)
"""
AS_ON_WINDOWS = """
import multiprocessing, os, random, signal, subprocess
import concurrent.futures.thread, logging, threading, uuid
del signal.SIGHUP, signal.SIGUSR1, os.fork, os.wait4
multiprocessing.get_all_start_methods = lambda: ["spawn"]
real_fsync = os.fsync
def fsync(descriptor):
    import fcntl
    if not fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR):
        raise OSError(9, "Bad file descriptor")
    real_fsync(descriptor)
os.fsync = fsync
"""
TABLE = "x,y\n" + "".join(f"{row * 7 % 23}.5,{'ab'[row % 2]}\n" for row in range(40))
DATA = '[data]\npath = "table.csv"\noutcome = "y"'


def in_every_process(toy, code):
    (toy.folder / "site").mkdir()
    (toy.folder / "site" / "sitecustomize.py").write_text(code)
    return os.environ | {"PYTHONPATH": f"{toy.folder / 'site'}:{os.environ['PYTHONPATH']}"}


@pytest.mark.slow
def test_files_that_show_seconds_late_cost_no_work_and_blame_no_job(toy):
    command("run", toy.config(), "--workers", 2, env=in_every_process(toy, LATE_FILES))
    assert toy.jobs_run() == list(range(40))
    assert table_bytes(toy.out) == toy.undisturbed_tables()


@pytest.mark.slow
def test_without_fork_or_unix_signals_a_campaign_runs_and_finds_the_job_that_kills(toy):
    (toy.folder / "table.csv").write_text(TABLE)
    toy.script({17: "segfault"})
    environment = in_every_process(toy, AS_ON_WINDOWS) | {"PYTHONIOENCODING": "cp1252"}
    command("run", toy.config(DATA, title="名"), "--workers", 1, env=environment)
    assert [job for _, job, _ in failed_jobs(folder_at(toy.out))] == [17]


def address_space(gigabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (int(gigabytes * 1e9),) * 2)


def test_too_little_address_space_is_refused_by_name(toy):
    refused = command("run", toy.config(), code=1, preexec_fn=address_space(1))
    assert "`ulimit -v` allows each process 1 GB" in refused.stderr


@pytest.mark.slow
def test_two_gigabytes_of_address_space_are_enough(toy):
    (toy.folder / "table.csv").write_text(TABLE)
    command("run", toy.config(DATA), "--workers", 2, preexec_fn=address_space(2))
    assert toy.jobs_run() == list(range(40))


@pytest.mark.slow
def test_in_a_container_a_killed_driver_gives_way_at_once(toy):
    if subprocess.run(["unshare", "--pid", "--fork", "true"]).returncode:
        pytest.skip("a namespace of processes needs root")
    toy.script({17: "kill"})
    run = subprocess.list2cmdline([*COMMAND, "run", str(toy.config()), "--workers", "0"])
    script = f"{run}; rm {toy.folder}/faults.json; {run}"
    container = ["unshare", "--pid", "--fork", "--mount-proc", "bash", "-c", script]
    done = subprocess.run(container, capture_output=True, text=True, check=True)
    assert "Making sure" not in done.stderr
    assert table_bytes(toy.out) == toy.undisturbed_tables()


@pytest.mark.parametrize("host", [socket.gethostname(), "elsewhere"])
@pytest.mark.parametrize("behind", [20, 3600])
def test_a_file_server_whose_clock_is_behind_hides_no_live_driver(toy, monkeypatch, host, behind):
    folder = folder_at(toy.run().path)
    lock._this_host()
    monkeypatch.setattr(socket, "gethostname", lambda: host)
    with lock.sole_driver(folder, print):
        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() + behind)
        monkeypatch.setattr(lock, "_start_time", lambda process: real() + behind - 10)
        assert fanfold.open(toy.out).status["state"] == "running"
