"""A Dask cluster on the nodes of the one batch job in which the driver itself runs."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from fanfold.cluster.pool import ClusterError, Pool, ProfileError, Workload
from fanfold.cluster.profile import ClusterProfile
from fanfold.cluster.queues import QUEUES, call, log_tail
from fanfold.cluster.scheduler import scheduler_client, workers_by_origin
from fanfold.cluster.scripts import node_script
from fanfold.cluster.worker_jobs import BLOCKED_TRAFFIC

_FIRST_RETRY_SECONDS = 5
_LONGEST_RETRY_SECONDS = 300


def is_in_job(profile: ClusterProfile) -> bool:
    return QUEUES[profile.backend].job_variable in os.environ


def require_job(profile: ClusterProfile) -> None:
    if not is_in_job(profile):
        raise ProfileError(
            "With `nodes` in the profile, the driver and its workers share one batch job. Start it "
            "with `fanfold submit`, or remove `nodes` to keep the driver in this shell."
        )


@dataclass
class _Node:
    """The process that runs one node's workers. It is started again whenever it ends."""

    command: list[str]
    log: Path
    process: subprocess.Popen[bytes] | None = None
    seen_at: float = 0
    """When it was started, or last had a worker connected."""
    retry_after: float = _FIRST_RETRY_SECONDS

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.seen_at = time.monotonic()

    def stop(self) -> None:
        if self.process and self.process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = psutil.Process(self.process.pid).children(recursive=True)
                self.process.terminate()  # srun then ends its step.
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(3)
                for child in filter(psutil.Process.is_running, family):
                    child.kill()
            self.process.kill()
            self.process.wait()

    def keep_up(self, connected: bool, patience: float) -> bool:
        """Returns whether it had failed, and was started again."""
        if connected:
            self.seen_at, self.retry_after = time.monotonic(), _FIRST_RETRY_SECONDS
            return False
        alive = self.process is not None and self.process.poll() is None
        if time.monotonic() - self.seen_at < (patience if alive else self.retry_after):
            return False
        self.retry_after = min(2 * self.retry_after, _LONGEST_RETRY_SECONDS)
        self.stop()
        self.start()
        return True


@contextmanager
def allocation_pool(
    profile: ClusterProfile, workspace: Path, note: Callable[[str], None]
) -> Iterator[Pool]:
    """For a Slurm job of several nodes. While any node has workers, the campaign carries on."""
    here = os.environ.get("SLURMD_NODENAME", socket.gethostname())
    names = call(["scontrol", "show", "hostnames", os.environ["SLURM_JOB_NODELIST"]]).split()
    nodes = {}
    for name in names:
        step = ["srun", "--nodes=1", "--ntasks=1", f"--nodelist={name}", "--export=ALL"]
        step.append(f"--cpus-per-task={profile.options['cores']}")
        command = [
            *([] if name == here else step),
            "bash",
            "-c",
            node_script(profile, workspace, name),
        ]
        nodes[name] = _Node(command, workspace / f"node-{name}.log")
    with ExitStack() as stack:
        client = stack.enter_context(scheduler_client(profile, workspace))
        for node in nodes.values():
            stack.callback(node.stop)
            node.start()
        seen_at, noted = time.monotonic(), set()

        def adapt(workload: Workload) -> int:
            nonlocal seen_at
            workers = workers_by_origin(client)
            for name, node in nodes.items():
                if node.keep_up(name in workers, profile.patience) and name not in noted:
                    noted.add(name)
                    note(
                        f"Node {name} has no workers, and is tried again now and then. It is down, "
                        f"or: {BLOCKED_TRAFFIC}{log_tail(node.log)}"
                    )
            if workers:
                seen_at = time.monotonic()
            elif time.monotonic() - seen_at > 2 * profile.patience:
                raise ClusterError(f"No node has workers.{log_tail(nodes[names[0]].log)}")
            return sum(worker.nthreads for found in workers.values() for worker in found)

        yield Pool(client, adapt)
