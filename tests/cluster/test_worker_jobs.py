"""The driver's view of a queue that misbehaves, second by second on a clock of the test's own."""

from itertools import count

import pytest

from fanfold.cluster.pool import ClusterError, ProfileError, Workload
from fanfold.cluster.queues import QueuedJob, QueueError
from fanfold.cluster.worker_jobs import WorkerJobs
from fanfold.pipeline.config import read_profile

RUNNING, PENDING, COMPLETING = map(QueuedJob, ("running", "pending", "completing"))


class Site:
    def __init__(self, folder, max_jobs=4):
        self.listed, self.numbers, self.now, self.most = {}, count(1), 1, 0
        self.refusals, self.obeys_anyway = [], False
        profile = {
            "backend": "slurm",
            "max_jobs": max_jobs,
            "options": {"cores": 1, "memory": "1GB"},
        }
        self.workers = WorkerJobs(
            read_profile(profile, None), self, "", folder, print, lambda: self.now
        )

    def jobs(self):
        return dict(self.listed)

    def submit(self, script, log):
        number = str(next(self.numbers))
        if self.obeys_anyway or not self.refusals:
            self.listed[number] = RUNNING
        self.most = max(self.most, len(self.listed))
        if self.refusals:
            raise QueueError(self.refusals.pop())
        return number

    def cancel(self, ids):
        for number in ids:
            del self.listed[number]

    def passes(self, seconds):
        for self.now in range(self.now, self.now + seconds):  # noqa: B020
            busy = {number: True for number, job in self.listed.items() if job == RUNNING}
            self.workers.adapt(Workload(1000, 1e6), busy)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_preempted_jobs_are_not_forgotten_on_their_way_back_to_the_queue(site):
    site.passes(5)
    for state in (COMPLETING, PENDING, RUNNING) * 3:
        site.listed = dict.fromkeys(site.listed, state)
        site.passes(10)
    assert (list(site.listed), site.most) == (["1", "2", "3", "4"], 4)


@pytest.mark.parametrize("reason", ["JobHeldAdmin", "job requeued in held state", "PartitionDown"])
def test_jobs_that_cannot_start_stop_the_campaign_only_when_no_other_is_left(site, reason):
    site.passes(5)
    site.listed |= dict.fromkeys("123", QueuedJob("pending", reason))
    site.passes(600)
    site.listed["4"] = QueuedJob("pending", reason)
    with pytest.raises(ClusterError, match=reason):
        site.passes(60)


def test_when_one_job_is_enough_it_is_not_the_suspended_one(site):
    site.passes(5)
    site.listed["1"], site.now = QueuedJob("pending", "suspended"), 60
    stopped = site.workers.adapt(Workload(1, 1), {"1": True, "2": False, "3": False, "4": False})
    assert (stopped, site.listed["2"], len(site.listed)) == ({"1"}, RUNNING, 2)


def test_a_job_that_failed_to_launch_is_replaced(site):
    site.passes(5)
    site.listed["2"] = QueuedJob("pending", "launch failed requeued held")
    site.passes(60)
    assert (site.listed, site.most) == (dict.fromkeys("1345", RUNNING), 4)


@pytest.mark.parametrize("obeys_anyway", [False, True])
def test_a_submission_that_times_out_is_neither_fatal_nor_made_twice(site, obeys_anyway):
    site.refusals, site.obeys_anyway = ["Socket timed out on send/recv operation"] * 3, obeys_anyway
    site.passes(60)
    assert (len(site.listed), site.most) == (4, 4)


def test_only_a_real_rejection_blames_the_profile(site):
    site.refusals = ["Socket timed out on send/recv operation"] * 1000
    with pytest.raises(ClusterError, match="does not answer") as raised:
        site.passes(700)
    assert raised.type is not ProfileError
    site.refusals = ["invalid partition specified"]
    with pytest.raises(ProfileError, match="`queue`"):
        site.passes(60)
