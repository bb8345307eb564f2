"""A Dask cluster whose workers are jobs of a batch system."""

import logging
import shutil
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fanfold.cluster.environment import DASK, NO_DASHBOARD
from fanfold.cluster.fleet import Fleet
from fanfold.cluster.pool import ClusterError, Pool, ProfileError, Workload
from fanfold.cluster.profile import ClusterProfile
from fanfold.cluster.queues import QUEUES, job_name

if TYPE_CHECKING:
    from distributed import Security


@contextmanager
def batch_pool(
    profile: ClusterProfile, workspace: Path, note: Callable[[str], None]
) -> Iterator[Pool]:
    import dask
    from distributed import Client, Scheduler, Security, SpecCluster

    with ExitStack() as stack:
        security = Security.temporary()
        stack.enter_context(dask.config.set(DASK))
        stack.callback(clear_leftovers, workspace, note)
        _share_keys(security, workspace / "keys")
        (workspace / "backend").write_text(profile.backend)
        options = _scheduler_options(profile, security)
        cluster = SpecCluster(
            scheduler={"cls": Scheduler, "options": options},
            security=security,
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        address = options.get("contact_address") or cluster.scheduler_address
        fleet = Fleet(profile, workspace, address, note)

        def adapt(workload: Workload) -> int:
            workers = list(cluster.scheduler.workers.values())
            fleet.adapt(workload, {str(worker.name): bool(worker.processing) for worker in workers})
            return sum(worker.nthreads for worker in workers)

        yield Pool(client, adapt, fleet.committed)


def has_leftovers(workspace: Path) -> bool:
    return (workspace / "backend").exists() or (workspace / "keys").exists()


def clear_leftovers(workspace: Path, note: Callable[[str], None]) -> None:
    """Removes this campaign's keys and cancels its worker jobs, a killed driver's included."""
    shutil.rmtree(workspace / "keys", ignore_errors=True)
    record = workspace / "backend"
    if record.exists() and (queue := QUEUES.get(record.read_text())):
        name = job_name("worker", workspace)
        try:
            # By name, not by recorded id: a driver can die between submitting and recording.
            queue.cancel(list(queue.listing(name)))
        except ClusterError as error:
            note(f'Worker jobs named "{name}" may still be queued: {error}')
    record.unlink(missing_ok=True)


def _share_keys(security: "Security", keys: Path) -> None:
    keys.parent.mkdir(parents=True, exist_ok=True)
    keys.mkdir(mode=0o700)
    pems = security.get_tls_config_for_role("worker")
    for name, pem in (("certificate", pems["cert"]), ("key", pems["key"])):
        (keys / name).touch(mode=0o600)
        (keys / name).write_text(pem)


def _scheduler_options(profile: ClusterProfile, security: "Security") -> dict[str, Any]:
    import psutil

    options = dict(profile.options.get("scheduler_options", {}))
    if "host" not in options:
        # With neither a host nor an interface, Dask would listen on every network.
        interface = options.setdefault("interface", profile.options.get("interface"))
        if interface is None:
            options["host"] = socket.gethostname()
        elif interface not in psutil.net_if_addrs():
            raise ProfileError(
                f'This machine has no network interface "{interface}". '
                f"Set `interface` to one of: {', '.join(psutil.net_if_addrs())}."
            )
    safe = {"protocol": "tls://", "security": security, "dashboard_address": NO_DASHBOARD}
    return {"port": 0, **options, **safe, "dashboard": False}
