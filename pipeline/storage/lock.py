"""One driver per campaign.

A lease needs no `flock`, which Lustre may lack. A dead owner on this host loses it at once; one on
another host loses it when its heartbeat has stopped. The heartbeat is the lock file's time, which
is set by the file server's clock.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
from filelock import OwnerRecord, SoftFileLease, Timeout

from fanfold.errors import CampaignError, InputError
from fanfold.pipeline.storage.folder import Folder

_LEASE_SECONDS = 60
_HEARTBEAT_SECONDS = 5


@contextmanager
def sole_driver(folder: Folder, note: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    """Gives a check, which raises if another driver has taken the campaign over."""
    lease = _lease(folder.lock)

    def check() -> None:
        if lease.compromise:
            raise CampaignError(f"Another driver has taken over {folder.path}. This one stops.")

    _acquire(lease, folder, note)
    try:
        yield check
    finally:
        lease.release()


def live_driver(folder: Folder) -> OwnerRecord | None:
    """A quick judgement for `status`. A driver on another host counts until its lease ends."""
    owner = _lease(folder.lock).owner
    if owner is None or (beat := _heartbeat(folder)) is None:
        return None
    if owner.hostname != _this_host():
        alive_after = time.time() - _LEASE_SECONDS
    elif (started := _start_time(owner.pid)) is None:
        return None
    else:
        alive_after = started - 2  # A process begun after the last beat has only the same number.
    return owner if beat > alive_after or beat + _server_lag(folder) > alive_after else None


def _acquire(lease: SoftFileLease, folder: Folder, note: Callable[[str], None]) -> None:
    first_beat, noted = _heartbeat(folder), False
    deadline = time.monotonic() + _LEASE_SECONDS + 2 * _HEARTBEAT_SECONDS
    while True:
        with suppress(Timeout):
            lease.acquire(timeout=0.5)
            return
        owner = lease.owner
        here = owner is not None and owner.hostname == _this_host()
        if owner and here and _start_time(owner.pid) is None:
            lease.force_break()  # Killed, but not yet waited for: the lease takes that for alive.
        elif here or _heartbeat(folder) not in (first_beat, None) or time.monotonic() > deadline:
            who = f" (process {owner.pid} on {host_of(owner)})" if owner else ""
            raise InputError(
                f"Another driver is already running {folder.path}{who}. "
                "Follow it with `fanfold status`, or stop it first."
            )
        elif owner and not noted:
            note(f"Making sure that the driver on {host_of(owner)} has stopped: up to a minute.")
            noted = True


def host_of(owner: OwnerRecord) -> str:
    """Without the suffix that tells a host's containers apart."""
    return owner.hostname.partition("?pidns")[0]


@cache
def _this_host() -> str:
    """As a lease names it."""
    with tempfile.TemporaryDirectory() as scratch, _lease(Path(scratch, "lock")) as lease:
        return lease.owner.hostname if lease.owner else ""


def _heartbeat(folder: Folder) -> float | None:
    try:
        with folder.lock.open("rb") as file:  # Opening it makes NFS ask the server.
            return os.fstat(file.fileno()).st_mtime
    except FileNotFoundError:
        return None


def _server_lag(folder: Folder) -> float:
    """How far the file server's clock is behind this machine's."""
    with suppress(OSError), tempfile.TemporaryFile(dir=folder.path) as file:
        return time.time() - os.fstat(file.fileno()).st_mtime
    return 0


def _start_time(process: int) -> float | None:
    with suppress(psutil.NoSuchProcess):
        found = psutil.Process(process)
        return None if found.status() == psutil.STATUS_ZOMBIE else found.create_time()
    return None


def _lease(path: Path) -> SoftFileLease:
    return SoftFileLease(path, lease_duration=_LEASE_SECONDS, heartbeat_interval=_HEARTBEAT_SECONDS)
