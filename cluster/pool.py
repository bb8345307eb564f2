"""Workers as the engine sees them, wherever they come from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Client


class ClusterError(RuntimeError):
    """Workers cannot be had. The message gives the cause and the remedy."""


class ProfileError(ClusterError):
    """The profile asks for something that the cluster refuses."""


@dataclass(frozen=True)
class Workload:
    blocks: int
    """Blocks that are running or could run now."""
    seconds: float
    """CPU time left in the whole campaign."""


@dataclass(frozen=True)
class Pool:
    client: Client
    adapt: Callable[[Workload], int]
    """Called about once a second. Returns how many tasks can run at once, or raises if stuck."""
    committed: Callable[[], None] = lambda: None
    """Called for each block that is finished."""
