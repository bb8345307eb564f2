"""What every worker is started with."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

VARIABLES = {
    **ONE_THREAD,
    # Else the current folder is on Python's path, where a user's `random.py` shadows the real one.
    "PYTHONSAFEPATH": "1",
    # Else glibc returns each NumPy temporary to the kernel, and page faults slow jobs by a third.
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}

DASK = {
    # The driver retries lost blocks itself, and finds the job that is to blame.
    "distributed.scheduler.allowed-failures": 0,
    # A kernel may hold the interpreter, and with it the heartbeat, for a whole job.
    "distributed.scheduler.worker-ttl": "30 minutes",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Workers hold no results, so one that paused for memory would never go on.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    # These watchers cost a few per cent of every core.
    "distributed.worker.memory.monitor-interval": "1s",
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.client.heartbeat": "60s",
    "distributed.client.scheduler-info-interval": "60s",
    "distributed.admin.tick.interval": "60s",
    "distributed.admin.tick.cycle": "60s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.low-level-log-length": 0,
}

NO_DASHBOARD = "127.0.0.1:0"
"""Dask always opens an HTTP port. With no routes, and at this address, it serves nothing."""


@contextmanager
def variables_set(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)
