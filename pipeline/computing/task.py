"""What a worker does with one block."""

import hashlib
import pickle
import socket
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from fanfold.durable import read_when_visible, wait_until_visible
from fanfold.errors import CampaignError
from fanfold.pipeline.computing.block import attempts, gathered
from fanfold.pipeline.computing.processors import blas_kernels, processor
from fanfold.pipeline.stage import Stage
from fanfold.pipeline.storage.ledger import Marker, StageLayout, StageLedger
from fanfold.pipeline.storage.record import package_versions
from fanfold.pipeline.storage.store import read_chunks, write_chunks


@dataclass(frozen=True)
class StoredStage:
    """A stage with all that is needed to compute and commit any of its blocks."""

    stage: Stage[Any]
    seed: int
    ledger: StageLedger
    layout: StageLayout


def commit_block(stored: StoredStage, block: int, quarantine_memory: float | None = None) -> Marker:
    ledger, layout, began = stored.ledger, stored.layout, time.thread_time()
    jobs = layout.jobs_of(block)
    # The last block of a campaign that has since been extended keeps the jobs that it has.
    begun = ledger.marker(block)
    if begun and (begun.jobs >= len(jobs) or not ledger.is_intact(layout, begun)):
        begun = None
    left = jobs[begun.jobs :] if begun else jobs
    if quarantine_memory is None:
        tried = attempts(stored.stage, stored.seed, left)
    else:
        from fanfold.pipeline.computing.quarantine import quarantined

        tried = quarantined(stored.stage, stored.seed, left, quarantine_memory)
    computed = gathered(stored.stage, left, tried)
    arrays, failures, seconds = computed.arrays, computed.failures, time.thread_time() - began
    if begun:
        kept = read_chunks(ledger, layout, begun, list(arrays))
        arrays = {name: np.concatenate([kept[name], arrays[name]]) for name in arrays}
        failures, seconds = begun.failures | failures, begun.seconds + seconds
    checksums = write_chunks(ledger, layout, block, arrays)
    marker = Marker(
        block, len(jobs), checksums, failures, round(seconds, 4), processor(), blas_kernels()
    )
    ledger.publish(marker)
    return marker


def share_with_workers(stored: StoredStage) -> str:
    """Writes a stage to a file, so that its inputs need not go through the scheduler.

    The file is named by its checksum, which reaches workers over the authenticated connection, and
    it is unpickled only if it matches. It is deleted when the run ends.
    """
    folder = stored.ledger.folder
    data_files = [path for path in folder.data.glob("*") if path.is_file()]
    content = pickle.dumps((data_files, cloudpickle.dumps(stored)))
    path = folder.scratch / hashlib.sha256(content).hexdigest()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return str(path)


def work(shared: str, block: int, versions: dict[str, str], quarantine: bool) -> Marker:
    """The Dask task."""
    from distributed import get_worker
    from distributed.system import MEMORY_LIMIT

    check_versions(versions)
    memory = get_worker().memory_manager.memory_limit or MEMORY_LIMIT
    return commit_block(_shared_stage(shared), block, memory if quarantine else None)


@lru_cache(maxsize=2)
def _shared_stage(shared: str) -> StoredStage:
    path = Path(shared)
    content = read_when_visible(path, lambda found: hashlib.sha256(found).hexdigest() == path.name)
    if content is None and path.exists():
        raise CampaignError(f"{path} was altered during the run. Resume the campaign.")
    if content is not None:
        data_files, pickled = pickle.loads(content)
        # A job that found one of these missing would be blamed for it.
        if all(wait_until_visible(file) for file in data_files):
            return pickle.loads(pickled)
    raise CampaignError(
        f"Workers on {socket.gethostname()} cannot see the campaign folder {path.parents[1]}. "
        "Put it on a file system that every node shares, with --out."
    )


def check_versions(driver: dict[str, str]) -> None:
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
