"""Running a block's jobs in a child process, to find the one that kills its worker.

Dask blames every task that a dead worker held. Here the worker survives, and sees which job its
child was on. Losing the worker itself, to a walltime say, blames nobody.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import cloudpickle
import psutil

from fanfold.pipeline.computing.block import Attempt, attempts
from fanfold.pipeline.stage import Stage

_KILLED = -9
_CHILD = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from fanfold.pipeline.computing.quarantine import serve; serve()"
)


def quarantined(stage: Stage[Any], seed: int, jobs: range, memory: float) -> Iterator[Attempt]:
    suspect = None
    while jobs:
        done, status, peak = yield from _in_child(stage, seed, jobs)
        if peak > memory * (0.7 if status == _KILLED else 0.9):
            raise MemoryError(f"a job took {peak / 1e9:.2g} GB of a worker's {memory / 1e9:.2g} GB")
        jobs = jobs[done:]
        if jobs and jobs[0] == suspect:
            cause = signal.Signals(-status).name if status < 0 else f"exit status {status}"
            yield f"The job killed its process ({cause}) each time that it ran.\n"
            jobs = jobs[1:]
        elif jobs:
            suspect = jobs[0]


def serve() -> None:
    """The child: takes jobs on standard input, and gives their outcomes on standard output."""
    with os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # Whatever a job prints must not reach the pipe.
        stage, seed, jobs = pickle.load(sys.stdin.buffer)
        pickle.dump(None, pipe)
        pipe.flush()
        try:
            for attempt in attempts(stage, seed, jobs):
                pickle.dump(attempt, pipe)
                pipe.flush()
        except Exception as error:
            pickle.dump(error, pipe)


def _in_child(
    stage: Stage[Any], seed: int, jobs: range
) -> Generator[Attempt, None, tuple[int, int, int]]:
    """Returns the number of jobs done, the child's exit status and its peak memory."""
    with (
        ThreadPoolExecutor(1) as watcher,
        subprocess.Popen(
            [sys.executable, "-c", _CHILD], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as child,
    ):
        assert child.stdin is not None and child.stdout is not None
        peak = watcher.submit(_peak_memory, child)
        child.stdin.write(pickle.dumps(sys.path) + cloudpickle.dumps((stage, seed, jobs)))
        child.stdin.close()
        received = -1  # The first message says only that the child has started.
        with suppress(EOFError, pickle.UnpicklingError):
            while not isinstance(attempt := pickle.load(child.stdout), Exception):
                if (received := received + 1) > 0:
                    yield attempt
            raise attempt
    if received < 0:
        raise OSError(f"a process to try jobs in could not start (status {child.returncode})")
    return received, child.returncode, peak.result()


def _peak_memory(child: subprocess.Popen[bytes]) -> int:
    peak = 0
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(child.pid)
        while child.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    return peak
