"""From a profile, or a client that the user has, to a pool of workers."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from fanfold.cluster.allocation import allocation_pool, require_job
from fanfold.cluster.batch import batch_pool
from fanfold.cluster.existing import borrowed_pool, existing_pool
from fanfold.cluster.local import local_pool, usable_cores, warm_up
from fanfold.cluster.pool import Pool
from fanfold.cluster.profile import ClusterProfile


def connector(
    profile: ClusterProfile,
    client: Any,
    workspace: Path,
    modules: Sequence[str],
    note: Callable[[str], None],
) -> Callable[[], AbstractContextManager[Pool]] | None:
    """What to call when workers are first needed. None if jobs are to run in this process."""
    if client is not None:
        return lambda: nullcontext(borrowed_pool(client, profile.patience))
    if profile.backend == "existing":
        return lambda: existing_pool(profile)
    if profile.is_batch and profile.nodes is None:
        return lambda: batch_pool(profile, workspace, note)
    if profile.nodes:
        require_job(profile)
        if profile.nodes > 1:
            return lambda: allocation_pool(profile, workspace, note)
        warm_up(modules)
        return lambda: local_pool(profile.processes, profile.patience, profile.options["memory"])
    if profile.workers == 0:
        return None
    warm_up(modules)
    return lambda: local_pool(profile.workers or usable_cores(), profile.patience)
