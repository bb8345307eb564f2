"""What a worker does with one block."""

import hashlib
import pickle
import platform
import re
import socket
import time
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from fanfold.errors import CampaignError
from fanfold.pipeline.block import attempts, gathered
from fanfold.pipeline.folder import Folder
from fanfold.pipeline.ledger import Layout, Ledger, Marker
from fanfold.pipeline.quarantine import quarantined
from fanfold.pipeline.record import package_versions
from fanfold.pipeline.stage import Stage
from fanfold.pipeline.store import read_chunks, write_chunks


@dataclass(frozen=True)
class Order:
    """A stage with all that is needed to compute and commit any of its blocks."""

    stage: Stage[Any]
    seed: int
    ledger: Ledger
    layout: Layout


def commit_block(order: Order, block: int, quarantine_memory: float | None = None) -> Marker:
    ledger, layout, began = order.ledger, order.layout, time.thread_time()
    jobs = layout.jobs_of(block)
    # The last block of a campaign that has since been extended keeps the jobs that it has.
    begun = ledger.marker(block)
    if begun and (begun.jobs >= len(jobs) or not ledger.is_intact(layout, begun)):
        begun = None
    left = jobs[begun.jobs :] if begun else jobs
    if quarantine_memory is None:
        tried = attempts(order.stage, order.seed, left)
    else:
        tried = quarantined(order.stage, order.seed, left, quarantine_memory)
    computed = gathered(order.stage, left, tried)
    arrays, failures, seconds = computed.arrays, computed.failures, time.thread_time() - began
    if begun:
        [kept] = read_chunks(ledger, layout, [begun], list(arrays))
        arrays = {name: np.concatenate([kept[name], arrays[name]]) for name in arrays}
        failures, seconds = begun.failures | failures, begun.seconds + seconds
    checksums = write_chunks(ledger, layout, block, arrays)
    marker = Marker(block, len(jobs), checksums, failures, round(seconds, 4), _processor())
    ledger.publish(marker)
    return marker


def post(order: Order, folder: Folder) -> str:
    """Leaves an order where workers can read it, so that no input goes through the scheduler.

    The file is named by its checksum, which reaches workers over the authenticated connection, and
    it is unpickled only if it matches. It is deleted when the run ends.
    """
    content = cloudpickle.dumps(order)
    path = folder.scratch / hashlib.sha256(content).hexdigest()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return str(path)


def work(posted: str, block: int, versions: dict[str, str], quarantine: bool) -> Marker:
    """The Dask task."""
    from distributed import get_worker
    from distributed.system import MEMORY_LIMIT

    _check_versions(versions)
    memory = get_worker().memory_manager.memory_limit or MEMORY_LIMIT
    return commit_block(_collect(posted), block, memory if quarantine else None)


@lru_cache(maxsize=2)
def _collect(posted: str) -> Order:
    path = Path(posted)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise CampaignError(
            f"Workers on {socket.gethostname()} cannot see the campaign folder "
            f"{path.parents[1]} ({error.strerror}). Put it on a file system that every node "
            "shares, with --out."
        ) from None
    if hashlib.sha256(content).hexdigest() != path.name:
        raise CampaignError(f"{path} was altered during the run. Resume the campaign.")
    return pickle.loads(content)


def _check_versions(driver: dict[str, str]) -> None:
    worker = package_versions()
    differences = [
        f"{package} {worker.get(package, 'missing')} against {version}"
        for package, version in driver.items()
        if worker.get(package) != version
    ]
    if differences:
        raise CampaignError(
            f"Workers on {socket.gethostname()} have different package versions from the driver: "
            f"{', '.join(differences)}. Their results could differ. Use one environment for both: "
            "see `python` and `job_script_prologue` in the profile."
        )


@cache
def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    return model[1] if model else platform.machine()
