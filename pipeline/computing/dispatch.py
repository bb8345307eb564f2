"""Feeding blocks to a Dask cluster, a few more at a time than it has workers."""

import secrets
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from queue import Empty, SimpleQueue

from distributed import Future, KilledWorker

from fanfold.cluster.pool import Pool, Workload
from fanfold.errors import CampaignError
from fanfold.pipeline.computing.task import StoredStage, share_with_workers, work
from fanfold.pipeline.storage.ledger import Marker
from fanfold.pipeline.storage.record import package_versions

_LOSSES_BEFORE_QUARANTINE = 2
_LOSSES_BEFORE_STOPPING = 10


def dispatch(
    pool: Pool, blocks: Sequence[tuple[StoredStage, int]], seconds_left: Callable[[], float]
) -> Iterator[tuple[StoredStage, Marker] | None]:
    """Yields each block as it is committed, and None about once a second while none is."""
    stages = {stored.stage.name: stored for stored, _ in blocks}
    shared = {name: share_with_workers(stored) for name, stored in stages.items()}
    waiting = deque((stored.stage.name, block) for stored, block in blocks)
    submitted: dict[Future, tuple[str, int]] = {}
    ended: SimpleQueue[Future] = SimpleQueue()
    losses: Counter[tuple[str, int]] = Counter()
    adapt_at, window = 0.0, 0
    try:
        while waiting or submitted:
            if time.monotonic() >= adapt_at:
                threads = pool.adapt(Workload(len(waiting) + len(submitted), seconds_left()))
                window, adapt_at = 2 * threads + 2, time.monotonic() + 1
            while waiting and len(submitted) < window:
                name, block = task = waiting.popleft()
                future = pool.client.submit(
                    work,
                    shared[name],
                    block,
                    package_versions(),
                    losses[task] >= _LOSSES_BEFORE_QUARANTINE,
                    key=f"fanfold-{secrets.token_hex(8)}",
                )
                submitted[future] = task
                future.add_done_callback(ended.put)
            try:
                future = ended.get(timeout=1)
            except Empty:
                yield None
                continue
            name, block = task = submitted.pop(future)
            if marker := _marker(future, stages[name], block):
                pool.committed()
                yield stages[name], marker
            else:
                losses[task] += 1
                _check_losses(name, block, losses[task])
                waiting.appendleft(task)
    finally:
        for future in submitted:
            future.release()


def _marker(future: Future, stored: StoredStage, block: int) -> Marker | None:
    """None if the block was lost with its worker."""
    try:
        if future.cancelled():
            raise CampaignError("The connection to the Dask scheduler was lost.")
        # Reading the ledger spares asking the worker, unless the file system is slow to show it.
        marker = None if future.status == "error" else stored.ledger.marker(block)
        whole = marker and marker.jobs == len(stored.layout.jobs_of(block))
        if marker and whole and stored.ledger.is_intact(stored.layout, marker):
            return marker
        return future.result(timeout=30)
    except (KilledWorker, TimeoutError):
        return None
    finally:
        future.release()  # A kept future is computed again after every loss of its worker.


def _check_losses(stage: str, block: int, losses: int) -> None:
    if losses >= _LOSSES_BEFORE_STOPPING:
        raise CampaignError(
            f'Workers died {losses} times while they held block {block} of stage "{stage}", and '
            "no job is to blame. They may be out of memory or out of time: give them more "
            "memory or a longer walltime, or use fewer --workers."
        )
