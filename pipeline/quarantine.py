"""Running a block's jobs in a child process, to find the one that kills its worker.

Dask blames every task that a dead worker held. Here the worker survives, and sees which job its
child was on. Losing the worker itself, to a walltime say, blames nobody.
"""

import faulthandler
import os
import pickle
import signal
import sys
from collections.abc import Generator, Iterator
from typing import Any

from fanfold.pipeline.block import Attempt, attempts
from fanfold.pipeline.stage import Stage

_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def quarantined(stage: Stage[Any], seed: int, jobs: range, memory: float) -> Iterator[Attempt]:
    suspect = None
    while jobs:
        done, status, peak = yield from _in_child(stage, seed, jobs)
        killed = status == -signal.SIGKILL
        if peak > memory * (0.7 if killed else 0.9):
            raise MemoryError(f"a job took {peak / 1e9:.2g} GB of a worker's {memory / 1e9:.2g} GB")
        jobs = jobs[done:]
        if jobs and jobs[0] == suspect:
            cause = signal.Signals(-status).name if status < 0 else f"exit status {status}"
            yield f"The job killed its process ({cause}) each time that it ran.\n"
            jobs = jobs[1:]
        elif jobs:
            suspect = jobs[0]


def _in_child(
    stage: Stage[Any], seed: int, jobs: range
) -> Generator[Attempt, None, tuple[int, int, int]]:
    """Returns the number of jobs done, the child's exit status and its peak memory."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os.close(reading)
        _serve(stage, seed, jobs, writing)
    os.close(writing)
    done = 0
    with os.fdopen(reading, "rb") as pipe:
        while done < len(jobs):
            try:
                attempt = pickle.load(pipe)
            except (EOFError, pickle.UnpicklingError):
                break
            if isinstance(attempt, Exception):
                os.waitpid(child, 0)
                raise attempt
            done += 1
            yield attempt
    _, status, usage = os.wait4(child, 0)
    return done, os.waitstatus_to_exitcode(status), usage.ru_maxrss * _MAXRSS_BYTES


def _serve(stage: Stage[Any], seed: int, jobs: range, descriptor: int) -> None:
    faulthandler.disable()
    with os.fdopen(descriptor, "wb") as pipe:
        try:
            for attempt in attempts(stage, seed, jobs):
                pickle.dump(attempt, pipe)
                pipe.flush()
        except Exception as error:
            pickle.dump(error, pipe)
            pipe.flush()
        finally:
            os._exit(1)  # The worker's own clean-up must not run twice.
