"""One driver per campaign.

A lease needs no `flock`, which Lustre may lack. A dead owner on this host loses it at once; one on
another host loses it when its heartbeat has stopped.
"""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil
from filelock import OwnerRecord, SoftFileLease, Timeout

from fanfold.errors import CampaignError, InputError
from fanfold.pipeline.folder import Folder

_LEASE_SECONDS = 60
_HEARTBEAT_SECONDS = 5


@contextmanager
def sole_driver(folder: Folder, note: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    """Gives a check, which raises if another driver has taken the campaign over."""
    lease = _lease(folder)

    def check() -> None:
        if lease.compromise:
            raise CampaignError(f"Another driver has taken over {folder.path}. This one stops.")

    if owner := live_driver(folder):
        raise _refusal(folder, owner)
    silent = lease.owner
    if silent and silent.hostname != socket.gethostname():
        note(f"Making sure that the driver on {silent.hostname} has stopped: this takes a minute.")
    elif silent and _is_zombie(silent.pid):
        lease.force_break()  # Killed, but not yet waited for: the lease takes that for alive.
    try:
        lease.acquire(timeout=_LEASE_SECONDS + _HEARTBEAT_SECONDS if silent else 5)
    except Timeout:
        raise _refusal(folder, lease.owner) from None
    try:
        yield check
    finally:
        lease.release()


def live_driver(folder: Folder) -> OwnerRecord | None:
    owner = _lease(folder).owner
    try:
        if owner is None:
            return None
        beat = folder.lock.stat().st_mtime
        if owner.hostname != socket.gethostname():
            return owner if time.time() - beat < 3 * _HEARTBEAT_SECONDS else None
        # A process that began after the last heartbeat has only inherited the number.
        alive = not _is_zombie(owner.pid) and psutil.Process(owner.pid).create_time() < beat + 2
        return owner if alive else None
    except (FileNotFoundError, psutil.NoSuchProcess):
        return None


def _is_zombie(process: int) -> bool:
    try:
        return bool(psutil.Process(process).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _refusal(folder: Folder, owner: OwnerRecord | None) -> InputError:
    who = f" (process {owner.pid} on {owner.hostname})" if owner else ""
    return InputError(
        f"Another driver is already running {folder.path}{who}. "
        "Follow it with `fanfold status`, or stop it first."
    )


def _lease(folder: Folder) -> SoftFileLease:
    return SoftFileLease(
        folder.lock, lease_duration=_LEASE_SECONDS, heartbeat_interval=_HEARTBEAT_SECONDS
    )
