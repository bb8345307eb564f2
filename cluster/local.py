"""A Dask cluster on this machine: loopback only, and closed to its other users."""

import logging
import multiprocessing
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from typing import TYPE_CHECKING, Any

from fanfold.cluster.environment import DASK, NO_DASHBOARD, VARIABLES, variables_set
from fanfold.cluster.existing import borrowed_pool
from fanfold.cluster.pool import Pool

if TYPE_CHECKING:
    from distributed import Client

_START_METHOD = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"
_SETTINGS = {
    **DASK,
    "distributed.worker.multiprocessing-method": _START_METHOD,
    "distributed.scheduler.worker-ttl": None,
    "distributed.nanny.pre-spawn-environ": {},
    "logging.distributed": "critical",
}


def usable_cores() -> int:
    from dask.system import cpu_count

    return cpu_count()


def warm_up(modules: Sequence[str]) -> None:
    """Starts importing in the process that workers are forked from, once for all of them."""
    if _START_METHOD != "forkserver":
        return
    from multiprocessing import forkserver

    with ExitStack() as stack:
        stack.enter_context(variables_set(VARIABLES))
        if threading.current_thread() is threading.main_thread():
            # Workers inherit this, and leave Ctrl-C to the driver.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, handler)
        forkserver.set_forkserver_preload(["fanfold.cluster.preload", "distributed", *modules])
        forkserver.ensure_running()


@contextmanager
def local_pool(workers: int, patience: float, memory: str | None = None) -> Iterator[Pool]:
    """`memory` is for all the workers together. By default it is the machine's."""
    import dask
    from dask.utils import parse_bytes
    from distributed import Client, LocalCluster

    with (
        dask.config.set(_SETTINGS),
        variables_set(VARIABLES),
        _main_not_rerun(),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=parse_bytes(memory) // workers if memory else "auto",
            host="127.0.0.1",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": NO_DASHBOARD},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        _stop_idle_checks(client)
        try:
            yield borrowed_pool(client, patience, lambda: cluster.scheduler.total_nthreads)
        except BaseException:
            # Blocks in flight are lost anyway: do not wait for them.
            for nanny in cluster.workers.values():
                cluster.sync(nanny.close, timeout=0.5)
            raise


def _stop_idle_checks(client: "Client") -> None:
    """Dask polls several times a second for things that cannot happen here.

    On one machine a dead worker shows as a closed connection, and workers exchange no data.
    """
    on_worker = {"heartbeat", "find-missing", "memory_monitor"}  # Its nanny watches its memory.
    on_scheduler = {"idle-timeout", "no-workers-timeout"}

    def stop(server: Any, names: set[str]) -> None:
        for name in server.periodic_callbacks.keys() & names:
            server.periodic_callbacks[name].stop()

    client.run(lambda dask_worker: stop(dask_worker, on_worker))
    client.run_on_scheduler(lambda dask_scheduler: stop(dask_scheduler, on_scheduler))


@contextmanager
def _main_not_rerun() -> Iterator[None]:
    """`multiprocessing` runs the user's script again in each worker, unless it has this name."""
    main = sys.modules["__main__"]
    spec = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
