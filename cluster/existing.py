"""A Dask scheduler that somebody else runs."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fanfold.cluster.pool import ClusterError, Pool, Workload
from fanfold.cluster.profile import ClusterProfile

if TYPE_CHECKING:
    from distributed import Client, Security


@contextmanager
def existing_pool(profile: ClusterProfile) -> Iterator[Pool]:
    from distributed import Client, Security

    security = Security()
    if profile.tls_ca_file:
        security = Security(
            tls_ca_file=str(profile.tls_ca_file),
            tls_client_cert=str(profile.tls_cert or profile.tls_ca_file),
            tls_client_key=profile.tls_key and str(profile.tls_key),
            require_encryption=True,
        )
    try:
        with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs a loop.
            thread.submit(asyncio.run, _greet(str(profile.address), security)).result()
        client = Client(profile.address, security=security, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise ClusterError(
            f"No Dask scheduler accepts a connection at {profile.address} ({error!r}). Check that "
            "it is running, and the profile's `address`, `tls_ca_file`, `tls_cert` and `tls_key`."
        ) from None
    with client:
        yield borrowed_pool(client, profile.patience)


async def _greet(address: str, security: "Security") -> None:
    """A client waits for ever on a port that is open but is no scheduler's, such as a dashboard."""
    from distributed.comm import connect

    greeting = connect(address, timeout=5, **security.get_connection_args("client"))
    await (await asyncio.wait_for(greeting, 10)).close()


def borrowed_pool(
    client: "Client", patience: float, count_threads: Callable[[], int] | None = None
) -> Pool:
    """Workers that something else starts. By default the scheduler is asked how many there are."""
    seen_at = time.monotonic()

    def adapt(workload: Workload) -> int:
        nonlocal seen_at
        if threads := count_threads() if count_threads else sum(client.nthreads().values()):
            seen_at = time.monotonic()
        elif time.monotonic() - seen_at > patience:
            raise ClusterError(
                f"The Dask scheduler has had no workers for {patience:g} s. Find out why they left."
            )
        return threads

    return Pool(client, adapt)
