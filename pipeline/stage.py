"""The engine's one abstraction: a stage of seeded jobs, and the results that it leaves."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Inputs = TypeVar("Inputs")
Arrays: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Output:
    """An array that each job returns. A dimension is a length, or a label for each position."""

    dtype: str
    dimensions: Mapping[str, int | Sequence[str]] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(
            size if isinstance(size, int) else len(size) for size in self.dimensions.values()
        )


@dataclass(frozen=True)
class Stage(Generic[Inputs]):
    """`jobs` calls of a pure function of (inputs, job number, random generator)."""

    name: str
    """Letters, digits, `-` and `_`. It seeds the jobs and names their group in the store."""
    jobs: int
    job: Callable[[Inputs, int, np.random.Generator], Mapping[str, ArrayLike]]
    inputs: Inputs
    """Sent once to each worker. A stored `Study` travels as its path."""
    outputs: Mapping[str, Output]
    seconds: float
    """Rough CPU time of one job. It sizes the blocks and has no effect on results."""
    may_fail: bool = False
    """Whether the reduce can do without a few jobs. If not, one failure stops the campaign."""
    unaffected_by: Sequence[str] = ()
    """Amendable settings that change no job's result. Amending any other redoes the stage."""
    version: int = 1
    """The version of the method. Raise it whenever a job would return something else."""

    @property
    def job_bytes(self) -> int:
        return sum(np.dtype(o.dtype).itemsize * prod(o.shape) for o in self.outputs.values())


@dataclass(frozen=True)
class Results:
    """The outputs of a stage's successful jobs, in job order. `job` holds their numbers."""

    outputs: Mapping[str, Output]
    read: Callable[[Sequence[str]], Iterator[Arrays]]

    def blocks(self, *names: str) -> Iterator[Arrays]:
        """The named outputs and `job`, a block at a time.

        Block boundaries are arbitrary: a float sum taken block by block may differ in its last
        bits. Add job by job where that would reach a table.
        """
        return self.read(names or tuple(self.outputs))

    def __getitem__(self, name: str) -> NDArray[Any]:
        wanted = () if name == "job" else (name,)
        return np.concatenate([block[name] for block in self.read(wanted)])


class Run(ABC):
    """What a kind calls to have stages computed, or fetched if they are stored."""

    seed: int

    @abstractmethod
    def __call__(self, *stages: Stage[Any]) -> list[Results]:
        """Runs the stages side by side."""

    def generator(self, purpose: str) -> np.random.Generator:
        """Randomness for use outside jobs: the same for the same seed and purpose."""
        return job_generator(self.seed, f"/{purpose}", 0)


def job_generator(seed: int, stage: str, job: int) -> np.random.Generator:
    """The generator that this job is given, from which its draws can be made again."""
    name = int.from_bytes(hashlib.sha256(stage.encode()).digest()[:8], "little")
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence([seed, name, int(job)])))
