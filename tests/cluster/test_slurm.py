import json
import re
import signal
import stat
import subprocess

import psutil
import pytest
from command_runner import Toy, command, started, table_bytes, toml_table, wait_until
from distributed import Client, Security

import fanfold
from fanfold.cluster.queues import job_name

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("slurm")]

# Jobs that claim to be long, so that the campaign is worth several worker jobs.
LONG = {"seconds": 2.0, "pause": 0.1}


def profile(toy, head="max_jobs = 2", driver=None, **options):
    options = {"queue": "main", "cores": 1, "memory": "2GB", "walltime": "00:10:00", **options}
    path = toy.folder / "cluster.toml"
    tables = toml_table("options", options) + toml_table("driver", driver or {})
    path.write_text(f'backend = "slurm"\n{head}\n{tables}')
    return path


def slurm_says(*arguments):
    return subprocess.run(arguments, check=True, capture_output=True, text=True).stdout


def queued(toy, role="worker", states="PENDING,RUNNING"):
    name = job_name(role, toy.out / "cluster")
    return slurm_says("squeue", "-h", "-n", name, "-t", states, "-o", "%i").split()


def finishes_well(toy, driver):
    _, printed = driver.communicate(timeout=300)
    assert driver.returncode == 0, printed
    assert "Traceback" not in printed
    assert table_bytes(toy.out) == toy.undisturbed_tables()
    assert queued(toy) == []
    assert not (toy.out / "cluster" / "keys").exists()


@pytest.mark.parametrize(
    "config",
    [
        'kind = "cbda"\n[data]\npath = "pbc.csv.gz"\nid = "id"\noutcome = "death_2y"\n'
        "time = false\n"
        'drop = ["time", "status"]\n',
        'kind = "dirac"\n[dirac]\nfusions = 20000\ncases_per_class = [30]\n',
    ],
    ids=["cbda", "dirac"],
)
def test_slurm_gives_the_same_bytes_as_a_laptop(toy, config, real_data):
    path = toy.folder / "study.toml"
    path.write_text(config.replace("pbc.csv.gz", str(real_data / "pbc.csv.gz")))
    command("run", path, "--out", toy.folder / "local", "--workers", 1)
    command("run", path, "--cluster", profile(toy, "max_jobs = 1"))
    assert table_bytes(toy.out) == table_bytes(toy.folder / "local")
    # Begun locally, with some blocks still to do, and finished on Slurm.
    for marker in sorted((toy.folder / "local" / "ledger").glob("*/0.json"))[::2]:
        marker.unlink()
    command("resume", toy.folder / "local", "--cluster", profile(toy, "max_jobs = 1"))
    assert table_bytes(toy.out) == table_bytes(toy.folder / "local")


def test_cancelled_jobs_are_replaced_and_strangers_are_turned_away(toy):
    toy.script({9: "wait"})
    with started("run", toy.config(**LONG), "--cluster", profile(toy)) as driver:
        toy.wait_for_job(9)
        keys = toy.out / "cluster" / "keys"
        assert [stat.S_IMODE(p.stat().st_mode) for p in (keys, keys / "key")] == [0o700, 0o600]
        address = (keys / "address").read_text().removeprefix("tls://")
        with pytest.raises(OSError):
            Client(f"tcp://{address}", timeout=1)
        with pytest.raises(OSError):
            Client(f"tls://{address}", security=Security.temporary(), timeout=1)
        ours = [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(keys.parent)]
        sockets = [s for p in [*ours, psutil.Process(driver.pid)] for s in p.net_connections()]
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
        assert 1 <= len(queued(toy)) <= 2
        slurm_says("scancel", *queued(toy))
        toy.clear_script()
        finishes_well(toy, driver)


def test_workers_that_reach_their_walltime_are_replaced(tmp_path):
    # Slurm looks at time limits twice a minute, so both cases wait side by side.
    toys = {processes: Toy(tmp_path / str(processes)) for processes in (1, 2)}
    commands = []
    for processes, toy in toys.items():
        toy.folder.mkdir()
        toy.script({9: "wait"})
        cluster = profile(toy, "max_jobs = 1", cores=processes, walltime="00:01:00")
        commands.append(started("run", toy.config(**LONG), "--cluster", cluster))
    with commands[0] as first, commands[1] as second:
        for toy in toys.values():
            logs = toy.out / "cluster"
            wait_until(lambda: any("TIME LIMIT" in p.read_text() for p in logs.glob("*.log")), 200)  # noqa: B023
            toy.clear_script()
        finishes_well(toys[1], first)
        finishes_well(toys[2], second)


def test_a_submitted_driver_requeues_itself_and_awkward_paths_are_safe(tmp_path):
    toy = Toy(tmp_path / 'it\'s "my" $(touch hacked) 100%j')
    toy.folder.mkdir()
    toy.script({9: "wait"})
    cluster = profile(toy, "max_jobs = 1", driver={"walltime": "00:02:00"})
    arguments = ("submit", toy.config(**LONG), "--cluster", cluster)
    assert "--signal=B:USR1@60" in command(*arguments, "--dry-run").stdout
    assert not toy.out.exists()
    command(*arguments)
    toy.config("seed = 2", **LONG)  # Typed after submitting, so it must have no effect.
    assert "already" in command(*arguments, code=2).stderr
    toy.wait_for_job(9)
    [job] = queued(toy, "driver")
    wait_until(lambda: "Restarts=1" in slurm_says("scontrol", "show", "job", job))
    toy.clear_script()
    wait_until(lambda: not queued(toy, "driver", "PENDING,RUNNING,COMPLETING"), 200)
    assert json.loads(command("status", toy.out, "--json").stdout)["state"] == "finished"
    assert table_bytes(toy.out) == toy.undisturbed_tables()
    assert queued(toy) == []
    assert not list(tmp_path.rglob("hacked"))


def test_a_submitted_driver_that_cannot_start_says_why(toy):
    cluster = profile(toy, driver={"walltime": "99:00:00"})
    assert (
        "Shorten `walltime`" in command("submit", toy.config(), "--cluster", cluster, code=2).stderr
    )
    assert queued(toy, "driver") == []
    command("submit", toy.config(), "--cluster", profile(toy, python="/no/python"))
    wait_until(lambda: fanfold.open(toy.out).status["state"] == "failed")
    assert "/no/python: No such file" in command("status", toy.out).stdout
    toy.run()
    refused = command("submit", toy.config(width=9), "--cluster", profile(toy), code=2)
    assert "toy.width was 4" in refused.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_job_stays_queued(toy, stop):
    cluster = profile(toy, job_extra_directives=["--begin=now+1hour"])
    with started("run", toy.config(**LONG), "--cluster", cluster) as driver:
        wait_until(lambda: len(queued(toy)) == 2)
        driver.send_signal(stop)
        driver.wait(60)
    if stop == signal.SIGKILL:
        assert len(queued(toy)) == 2
        fanfold.resume(toy.out, workers=0)
    assert queued(toy) == []
    assert not (toy.out / "cluster" / "keys").exists()


def test_a_small_campaign_takes_one_job_however_many_are_allowed(toy):
    with started("run", toy.config(), "--cluster", profile(toy, "max_jobs = 20")) as driver:
        finishes_well(toy, driver)
    assert len(list((toy.out / "cluster").glob("worker*.log"))) == 1


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"queue": "nowhere"}, 2, "(?s)rejected the job.*invalid partition.*`queue`"),
        ({"interface": "nothing0"}, 2, 'no network interface "nothing0"'),
        ({"queue": "never"}, 1, "will not clear: PartitionDown.*another `queue`"),
        ({"walltime": "99:00:00"}, 1, "will not clear: PartitionTimeLimit. Shorten `walltime`"),
        ({"python": "/no/python"}, 1, "(?s)never connect.*`python`.*/no/python: No such file"),
        ({"job_script_prologue": ["sleep 100"]}, 1, "never connect.*`interface`"),
    ],
)
def test_each_way_of_being_stuck_has_a_message(toy, options, code, cause):
    cluster = profile(toy, "max_jobs = 50\npatience = 3", **options)
    printed = command("run", toy.config(), "--cluster", cluster, code=code).stderr
    assert re.search(cause, printed)
    assert "Traceback" not in printed
    assert queued(toy) == []


def test_workers_with_other_package_versions_are_refused(toy):
    other = toy.folder / "other" / "scipy-0.1.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Name: scipy\nVersion: 0.1\n")
    cluster = profile(toy, job_script_prologue=[f"export PYTHONPATH={other.parent}:$PYTHONPATH"])
    printed = command("run", toy.config(), "--cluster", cluster, code=1).stderr
    assert "different package versions from the driver: scipy 0.1 against" in printed
    assert toy.jobs_run() == []


def test_workers_out_of_memory_blame_no_job(toy):
    toy.script({2: "hoard"})
    cluster = profile(toy, memory="500MB")
    printed = command("run", toy.config(), "--cluster", cluster, code=1).stderr
    assert re.search("Out of memory.*raise `memory`", printed)
    assert fanfold.open(toy.out).status["failures"] == 0
