"""One thread per process: two change the last bits of a matrix product."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from fanfold.cluster.environment import ONE_THREAD, variables_set


@contextmanager
def one_thread() -> Iterator[None]:
    """Limits the libraries that are loaded, and through the environment those that load later."""
    with variables_set(ONE_THREAD), threadpool_limits(1):
        yield
