"""Faults on a real Slurm of three nodes: `make test-cluster`. They spend minutes waiting."""

import time

import pytest
from command_runner import wait_until
from slurm_cluster import NODES

BOTH_WAYS = pytest.mark.parametrize("head", ["max_jobs = 2", "nodes = 3"])


@pytest.fixture
def node_timeout():
    return 20


@pytest.fixture(autouse=True)
def never_more_than_two_worker_jobs(site):
    with site.cluster.watching(site.workers_name) as queued:
        yield
    assert max(queued) <= 2


def at_work(site, head, **options):
    """Returns the driver's node, once every worker is inside a job."""
    all_are_working = site.hold_up(3 if "nodes" in head else 2)
    site.submit(head, **options)
    wait_until(all_are_working, 300)
    return site.command("status", site.toy.out).split()[-1].rstrip(".")


def another_node(than):
    return next(node for node in NODES if node != than)


def goes_on_to_the_local_bytes(site):
    site.toy.clear_script()
    site.ends_with_the_local_bytes()


@BOTH_WAYS
def test_a_workers_node_is_lost(site, head):
    site.cluster.switch_off(another_node(at_work(site, head)))
    goes_on_to_the_local_bytes(site)


def test_the_drivers_node_is_lost(site):
    site.cluster.switch_off(at_work(site, "max_jobs = 2"))
    site.toy.clear_script()
    # Its workers give up and leave, and Slurm starts the driver again on one of their nodes.
    site.ends_with_the_local_bytes()


@BOTH_WAYS
@pytest.mark.parametrize("seconds", [10, 70])
def test_a_node_is_cut_off_and_restored(site, head, seconds):
    site.cluster.cut_off(node := another_node(at_work(site, head)))
    time.sleep(seconds)
    site.cluster.reconnect(node)
    time.sleep(15)
    goes_on_to_the_local_bytes(site)


def test_a_job_is_held_because_it_failed_to_launch(site):
    site.cluster.make_faulty("node3")
    working = site.hold_up(1)
    site.submit("max_jobs = 2")
    wait_until(working, 300)
    wait_until(lambda: "drain" in site.cluster.shell("sinfo -h -n node3 -p main -o %t"))
    wait_until(lambda: "A worker job is replaced: launch failed requeued held" in site.log())
    goes_on_to_the_local_bytes(site)


def test_a_job_is_held_by_an_administrator_and_the_partition_goes_down(site):
    at_work(site, "max_jobs = 2")
    held, *_ = site.workers()[0]
    site.cluster.shell(f"scontrol requeuehold {held}; scontrol hold {held}")
    site.cluster.shell("scontrol update PartitionName=main State=DOWN")
    time.sleep(20)
    goes_on_to_the_local_bytes(site)


@BOTH_WAYS
def test_jobs_are_preempted(site, head):
    driver = at_work(site, head)
    before = {job for job, *_ in site.cluster.jobs()}
    for _ in range(2):
        urgent = f"sbatch -p urgent -N 2 -x {driver} -o /dev/null --wrap 'sleep 10' --wait"
        site.cluster.shell(urgent)
        wait_until(lambda: {job[1] for job in site.cluster.jobs()} == {"RUNNING"}, every=0.5)
    assert {job for job, *_ in site.cluster.jobs()} == before
    goes_on_to_the_local_bytes(site)


def test_a_suspended_jobs_blocks_go_to_other_workers(site):
    at_work(site, "max_jobs = 2")
    site.cluster.shell(f"scontrol suspend {site.workers()[0][0]}")
    goes_on_to_the_local_bytes(site)


@BOTH_WAYS
def test_the_controller_restarts(site, head):
    at_work(site, head)
    site.cluster.stop_controller()
    time.sleep(30)
    site.cluster.start_controller()
    time.sleep(10)
    goes_on_to_the_local_bytes(site)


def test_pending_workers_keep_their_place_when_the_driver_is_requeued(site):
    late = {"job_extra_directives": ["--begin=now+1hour"], "driver": {"job_extra_directives": []}}
    site.submit("max_jobs = 2", **late)
    wait_until(lambda: len(site.workers("PENDING")) == 2, every=0.5)
    pending = [job for job, *_ in site.workers("PENDING")]
    [driver] = {job for job, *_ in site.cluster.jobs()} - set(pending)
    keys = site.toy.out / "cluster" / "keys"
    address = (keys / "address").read_text()
    site.cluster.shell(f"scancel --batch --signal=USR1 {driver}")
    wait_until(lambda: not keys.exists())
    wait_until(lambda: (keys / "address").exists() and (keys / "address").read_text() != address)
    for job in pending:
        site.cluster.shell(f"scontrol update JobId={job} StartTime=now")
    site.ends_with_the_local_bytes()
    assert len(list(keys.parent.glob("worker*.log"))) <= 2


def test_one_job_requeues_itself_before_its_walltime(site):
    at_work(site, "nodes = 3", walltime="00:02:00")
    wait_until(lambda: "Restarts=1" in site.cluster.shell("scontrol show job"), every=0.5)
    goes_on_to_the_local_bytes(site)


def test_several_nodes_with_traffic_blocked_name_the_cause_and_carry_on_with_one(site):
    site.cluster.block_traffic_between_nodes()
    profile = site.profile("nodes = 3\npatience = 20")
    assert "is blocked" in site.command("check", profile, "--out", site.toy.folder, code=2)
    site.submit("nodes = 3")
    site.ends_with_the_local_bytes()
