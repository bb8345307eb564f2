import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from slurm_cluster import PROGRAMS, slurm_cluster
from submitted_toy import SubmittedToy

SCRIPT = Path(__file__).parents[1] / "support" / "local-slurm.sh"


def two_free_ports():
    for _ in range(50):
        with socket.socket() as first, socket.socket() as second:
            first.bind(("127.0.0.1", 0))
            port = first.getsockname()[1]
            try:
                second.bind(("127.0.0.1", port + 1))
            except OSError:
                continue
            return port
    raise OSError("no two adjacent ports are free")


@pytest.fixture(scope="session")
def slurm():
    """A one-node Slurm of the tests' own, on loopback. No other Slurm is ever used."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    if not all(shutil.which(name, path=path) for name in ("slurmctld", "slurmd", "munged")):
        pytest.skip("Slurm is not installed (Debian: slurmctld slurmd slurm-client munge)")
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PORT", str(two_free_ports()))
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        patch.setenv("CPUS", "32")
        patch.setenv("MEM_MB", "64000")
        subprocess.run(["bash", SCRIPT, "start", folder], check=True, stdout=subprocess.DEVNULL)
        yield
        subprocess.run(["bash", SCRIPT, "stop", folder], check=True)


@pytest.fixture
def node_timeout():
    """Seconds of silence after which Slurm takes a node for dead. Long, for a loaded machine."""
    return 300


@pytest.fixture
def site(toy, node_timeout):
    """The toy campaign on a Slurm of three nodes, made for this test alone."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    if os.geteuid() or not all(shutil.which(name, path=path) for name in PROGRAMS):
        pytest.skip(f"three nodes need root, and {', '.join(PROGRAMS)}")
    with tempfile.TemporaryDirectory() as folder, slurm_cluster(folder, node_timeout) as cluster:
        yield SubmittedToy(toy, cluster)
