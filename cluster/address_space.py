"""Living within `ulimit -v`, which limits address space, however little of it is in use."""

import ctypes
import os
import sys

from fanfold.errors import CampaignError

_NEEDED = 1_800_000_000
_M_ARENA_MAX = -8


def fit_address_limit() -> None:
    """Called before the libraries load, since they hang or abort when address space runs out."""
    if (limit := _limit()) is None:
        return
    if limit < _NEEDED:
        raise CampaignError(
            f"fanfold's libraries need about {_NEEDED / 1e9:.1f} GB of address space, and the "
            f"data needs more.{limit_remedy()}"
        )
    # glibc reserves 64 MB for each thread, and Arrow's own allocator 1 GB at the start.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 2)


def limit_remedy() -> str:
    """A sentence to append to a message about memory. Empty if there is no limit."""
    if (limit := _limit()) is None:
        return ""
    return (
        f" `ulimit -v` allows each process {limit / 1e9:.2g} GB: raise it (`h_vmem` on Grid "
        "Engine), or run on a compute node."
    )


def _limit() -> int | None:
    if sys.platform != "linux":  # No other system enforces it.
        return None
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit
