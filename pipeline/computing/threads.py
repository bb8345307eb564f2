"""One thread per process: two change the last bits of a matrix product."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from fanfold.cluster.environment import ONE_THREAD, variables_set


@contextmanager
def one_thread() -> Iterator[None]:
    """Limits the libraries that are loaded, and through the environment those that load later."""
    with variables_set(ONE_THREAD), _libraries(len(sys.modules)).limit(limits=1):
        yield


@lru_cache(maxsize=1)
def _libraries(_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import adds one."""
    return ThreadpoolController()
