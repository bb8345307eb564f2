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
class Demand:
    blocks: int
    """Blocks that are running or could run now."""
    seconds: float
    """CPU time left in the whole campaign."""
    committed: int
    """Blocks finished since the last demand."""


@dataclass(frozen=True)
class Pool:
    client: Client
    tend: Callable[[Demand], int]
    """Called about once a second. Returns how many tasks can run at once, or raises if stuck."""
