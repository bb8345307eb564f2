import json
import os
import resource
import signal

import psutil
import pytest
from command_runner import command, have_ended, started, table_bytes, wait_until
from random_kills import survive_kills

import fanfold
from fanfold.pipeline.replay import rerun_job, write_report
from fanfold.pipeline.stage import job_generator
from fanfold.pipeline.status import failed_jobs
from fanfold.pipeline.storage.folder import folder_at


def test_a_job_that_raises_is_recorded_counted_and_left_out(toy):
    toy.script({7: "raise"})
    campaign = toy.run()
    assert campaign.tables["draws"]["job"].tolist() == [job for job in range(40) if job != 7]
    assert campaign.status["failures"] == campaign.summary["jobs_failed"] == 1
    assert not campaign.results["draws"]["succeeded"][7]
    assert "1 of 43 jobs failed" in campaign.report.read_text()
    printed = command("errors", toy.out).stdout
    assert "draws 7\nTraceback" in printed
    assert "ZeroDivisionError: job 7 was told to fail" in printed


def test_a_failed_job_reruns_alone(toy):
    toy.script({7: "raise"})
    toy.run()
    toy.jobs_run()
    with pytest.raises(ZeroDivisionError):
        rerun_job(folder_at(toy.out), "draws", 7, print)
    assert toy.jobs_run() == [7]
    assert rerun_job(folder_at(toy.out), "doubled", 0, print)["value"] > 0


def test_too_many_failures_stop_the_campaign_until_their_cause_is_mended(toy):
    toy.script(dict.fromkeys((6, 7, 11), "raise"))
    with pytest.raises(fanfold.CampaignError, match=r"(?s)3 of the 40 jobs.*ZeroDivisionError"):
        toy.run()
    assert fanfold.open(toy.out).status["state"] == "failed"
    assert toy.jobs_run() == list(range(15))
    toy.clear_script()
    toy.run()
    assert toy.jobs_run() == list(range(5, 40))
    assert table_bytes(toy.out) == toy.undisturbed_tables()


def test_later_stages_follow_when_a_failed_job_succeeds(toy):
    best = max(range(40), key=lambda job: job_generator(1, "draws", job).normal())
    toy.script({best: "raise"})
    toy.run()
    toy.clear_script()
    toy.run("max_failed = 0")
    assert table_bytes(toy.out) == toy.undisturbed_tables()


def test_report_does_not_finish_a_campaign_that_failures_stopped(toy):
    toy.script(dict.fromkeys((37, 38, 39), "raise"))
    for attempt in (toy.run, lambda: write_report(folder_at(toy.out), print)):
        with pytest.raises(fanfold.CampaignError, match="3 of the 40 jobs"):
            attempt()


def test_kill_9_costs_only_the_blocks_in_flight(toy):
    toy.script({17: "wait"})
    with started("run", toy.config(), "--workers", 1) as driver:
        toy.wait_for_job(17)
        status = json.loads(command("status", toy.out, "--json").stdout)
        assert (status["state"], status["jobs_total"]) == ("running", 43)
        assert f"process {driver.pid}" in command("resume", toy.out, code=2).stderr
        family = psutil.Process(driver.pid).children(recursive=True)
        driver.kill()
        wait_until(lambda: have_ended(family))
        # The driver is a zombie until its parent waits, and must count as dead even so.
        assert command("status", toy.out).stdout.startswith("interrupted")
        finished = set(toy.jobs_run()) - {15, 16, 17}
        toy.clear_script()
        fanfold.resume(toy.out, workers=0)
    assert set(toy.jobs_run()) == set(range(40)) - finished
    assert table_bytes(toy.out) == toy.undisturbed_tables()


def test_ctrl_c_says_how_to_resume_and_leaves_no_process(toy):
    toy.script({17: "wait"})
    with started("run", toy.config(), "--workers", 2) as driver:
        toy.wait_for_job(17)
        family = psutil.Process(driver.pid).children(recursive=True)
        os.killpg(driver.pid, signal.SIGINT)  # A terminal signals the whole group.
        _, printed = driver.communicate(timeout=60)
    assert driver.returncode == 130
    assert printed.endswith(f"fanfold resume {toy.out}\n")
    assert "Traceback" not in printed
    wait_until(lambda: have_ended(family))
    toy.clear_script()
    toy.run()
    assert table_bytes(toy.out) == toy.undisturbed_tables()


@pytest.mark.slow
def test_a_worker_that_segfaults_once_costs_nothing(toy):
    toy.script({17: "segfault once"})
    command("run", toy.config(), "--workers", 2)
    assert (toy.folder / "crashed").exists()
    assert table_bytes(toy.out) == toy.undisturbed_tables()


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "cause"), [("segfault", "SIGSEGV"), ("kill", "SIGKILL")])
def test_the_job_that_always_kills_its_worker_is_the_only_one_blamed(toy, fault, cause):
    toy.script({17: fault})
    command("run", toy.config(), "--workers", 2)
    [(stage, job, traceback)] = failed_jobs(folder_at(toy.out))
    assert (stage, job) == ("draws", 17)
    assert cause in traceback
    whole = toy.undisturbed_tables()["draws.csv"].splitlines()
    assert table_bytes(toy.out)["draws.csv"].splitlines() == whole[:18] + whole[19:]


def test_a_write_that_finds_no_room_stops_the_run_and_loses_nothing(toy):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    config = toy.config(width=2000)
    done = command("run", config, "--workers", 1, code=1, preexec_fn=limit_file_size)
    assert "is full" in done.stderr
    assert "Traceback" not in done.stderr
    toy.run(width=2000)
    assert table_bytes(toy.out) == toy.undisturbed_tables(width=2000)


@pytest.mark.slow
def test_cbda_gives_the_same_bytes_after_kills_at_random_instants(tmp_path):
    assert survive_kills(tmp_path, kills=4).total() == 4
