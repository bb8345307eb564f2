"""Both ways of submitting, on a real Slurm of three nodes. Faults are in slurm_faults.py."""

import pytest
from command_runner import every_file, wait_until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("head", "workers"), [("max_jobs = 2", 2), ("nodes = 3", 3)])
def test_both_ways_of_submitting_use_every_node_and_give_the_local_bytes(site, head, workers):
    all_are_working = site.hold_up(workers)
    with site.cluster.watching(site.workers_name) as queued:
        site.submit(head)
        wait_until(all_are_working, 300)
        assert site.command("status", site.toy.out).startswith("running")
        site.toy.clear_script()
        site.ends_with_the_local_bytes()
    assert max(queued) == (2 if "max_jobs" in head else 0)


def test_with_traffic_between_nodes_blocked_one_node_works_and_worker_jobs_name_the_cause(site):
    site.cluster.block_traffic_between_nodes()
    profile = site.profile("nodes = 1")
    assert "The profile works" in site.command("check", profile, "--out", site.toy.folder)
    assert "fanfold submit" in site.command("run", site.toy.config(), "--cluster", profile, code=2)

    site.submit("max_jobs = 1\npatience = 20")
    site.ends("failed")
    assert "Traffic between the nodes is blocked" in site.command("status", site.toy.out)

    site.submit("nodes = 1")
    site.ends_with_the_local_bytes()
    before = every_file(site.toy.out)
    site.submit("nodes = 1")
    assert every_file(site.toy.out) == before


def test_check_says_what_to_change(site):
    def checked(code=2, head="", **options):
        return site.command(
            "check", site.profile(head, **options), "--out", site.toy.folder, code=code
        )

    assert "A worker on node" in checked(code=0, memory="12GB")
    assert "invalid partition" in checked(queue="nowhere")
    assert "Shorten `walltime`" in checked(walltime="2-00:00:00")
    assert "`cores`" in checked(cores=64)
    assert "set `python`" in checked(head="nodes = 1", python="/no/python")
    wait_until(lambda: not site.cluster.jobs())
    assert not list(site.toy.folder.glob("fanfold-check-*"))
