"""A Dask scheduler for workers on other nodes, which admits only holders of this run's keys."""

import logging
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fanfold.cluster.environment import DASK, NO_DASHBOARD
from fanfold.cluster.pool import ProfileError
from fanfold.cluster.profile import ClusterProfile
from fanfold.cluster.workspace import KEYS

if TYPE_CHECKING:
    from distributed import Client, Security


@contextmanager
def scheduler_client(profile: ClusterProfile, workspace: Path) -> Iterator["Client"]:
    import dask
    from distributed import Client, Scheduler, Security, SpecCluster

    security = Security.temporary()
    options = _scheduler_options(profile, security)
    with (
        dask.config.set(DASK),
        SpecCluster(
            scheduler={"cls": Scheduler, "options": options},
            security=security,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        try:
            address = options.get("contact_address") or cluster.scheduler_address
            _share(address, security, workspace / KEYS)
            yield client
        finally:
            shutil.rmtree(workspace / KEYS, ignore_errors=True)


def workers_by_origin(client: "Client") -> dict[str, list[Any]]:
    """The scheduler's workers, by the name of the job or node that started them."""
    found: dict[str, list[Any]] = {}
    for worker in list(client.cluster.scheduler.workers.values()):
        found.setdefault(str(worker.name).partition("/")[0], []).append(worker)
    return found


def _share(address: str, security: "Security", keys: Path) -> None:
    keys.parent.mkdir(parents=True, exist_ok=True)
    keys.mkdir(mode=0o700)
    pems = security.get_tls_config_for_role("worker")
    for name, text in (("certificate", pems["cert"]), ("key", pems["key"]), ("address", address)):
        partial = keys / "partial"
        partial.touch(mode=0o600)
        partial.write_text(text)
        partial.replace(keys / name)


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
