"""Feeding blocks to a Dask cluster through a bounded window."""

import secrets
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from queue import Empty, SimpleQueue

from distributed import Future, KilledWorker

from fanfold.cluster.pool import Demand, Pool
from fanfold.errors import CampaignError
from fanfold.pipeline.ledger import Marker
from fanfold.pipeline.record import package_versions
from fanfold.pipeline.task import Order, post, work

_LOSSES_BEFORE_QUARANTINE = 2
_LOSSES_BEFORE_STOPPING = 10


def dispatch(
    pool: Pool, blocks: Sequence[tuple[Order, int]], seconds_left: Callable[[], float]
) -> Iterator[tuple[Order, Marker] | None]:
    """Yields each block as it is committed, and None about once a second while none is."""
    orders = {order.stage.name: order for order, _ in blocks}
    posted = {name: post(order, order.ledger.folder) for name, order in orders.items()}
    waiting = deque((order.stage.name, block) for order, block in blocks)
    flying: dict[Future, tuple[str, int]] = {}
    landed: SimpleQueue[Future] = SimpleQueue()
    losses: Counter[tuple[str, int]] = Counter()
    committed, tend_at, window = 0, 0.0, 0
    try:
        while waiting or flying:
            if time.monotonic() >= tend_at:
                demand = Demand(len(waiting) + len(flying), seconds_left(), committed)
                window = 2 * pool.tend(demand) + 2
                committed, tend_at = 0, time.monotonic() + 1
            while waiting and len(flying) < window:
                name, block = task = waiting.popleft()
                future = pool.client.submit(
                    work,
                    posted[name],
                    block,
                    package_versions(),
                    losses[task] >= _LOSSES_BEFORE_QUARANTINE,
                    key=f"fanfold-{secrets.token_hex(8)}",
                )
                flying[future] = task
                future.add_done_callback(landed.put)
            try:
                future = landed.get(timeout=1)
            except Empty:
                yield None
                continue
            name, block = task = flying.pop(future)
            if marker := _marker(future, orders[name], block):
                committed += 1
                yield orders[name], marker
            else:
                losses[task] += 1
                _check_losses(name, block, losses[task])
                waiting.appendleft(task)
    finally:
        for future in flying:
            future.release()


def _marker(future: Future, order: Order, block: int) -> Marker | None:
    """None if the block was lost with its worker."""
    try:
        if future.cancelled():
            raise CampaignError("The connection to the Dask scheduler was lost.")
        # The ledger spares a round trip, and outlives the worker. A shared disk can lag, though.
        marker = None if future.status == "error" else order.ledger.marker(block)
        if marker and marker.jobs == len(order.layout.jobs_of(block)):
            return marker
        return future.result(timeout=10)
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
