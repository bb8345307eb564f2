"""A Dask scheduler that somebody else runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fanfold.cluster.pool import ClusterError, Demand, Pool
from fanfold.cluster.profile import Profile

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def existing_pool(profile: Profile) -> Iterator[Pool]:
    from distributed import Client, Security

    security = None
    if profile.tls_ca_file:
        security = Security(
            tls_ca_file=str(profile.tls_ca_file),
            tls_client_cert=str(profile.tls_cert or profile.tls_ca_file),
            tls_client_key=profile.tls_key and str(profile.tls_key),
            require_encryption=True,
        )
    try:
        client = Client(profile.address, security=security, set_as_default=False, timeout=10)
    except (OSError, TypeError, ValueError) as error:
        raise ClusterError(
            f"No Dask scheduler accepts a connection at {profile.address} ({error}). Check that it "
            "is running, and the profile's `address`, `tls_ca_file`, `tls_cert` and `tls_key`."
        ) from None
    with client:
        yield borrowed_pool(client, profile.patience)


def borrowed_pool(client: "Client", patience: float) -> Pool:
    seen_at = time.monotonic()

    def tend(demand: Demand) -> int:
        nonlocal seen_at
        if threads := sum(client.nthreads().values()):
            seen_at = time.monotonic()
        elif time.monotonic() - seen_at > patience:
            raise ClusterError(
                f"The Dask scheduler has had no workers for {patience:g} s. Start some, and resume."
            )
        return threads

    return Pool(client, tend)
