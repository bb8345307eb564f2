"""A block is a run of consecutive jobs: one Dask task, and one chunk of each array."""

import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fanfold.errors import CampaignError, InputError
from fanfold.pipeline.computing.threads import one_thread
from fanfold.pipeline.stage import Arrays, Stage, job_generator
from fanfold.pipeline.storage.ledger import SUCCEEDED

_FILES = 16_000  # HPC quotas count files.
_BYTES = 16_000_000

Attempt: TypeAlias = Mapping[str, ArrayLike] | str
"""A job's outputs, or the traceback of its failure."""


@dataclass(frozen=True)
class Block:
    arrays: Arrays
    failures: dict[str, str]


def block_size(stage: Stage[Any], campaign_seconds: float) -> int:
    """Long enough to hide a task's cost, short enough to share out and to lose."""
    seconds = max(stage.seconds, 1e-5)
    shared_out = min(max(stage.jobs * seconds / 16, 0.25), 2)
    few_files = min(campaign_seconds * (len(stage.outputs) + 2) / _FILES, 60)
    return max(
        1, min(ceil(max(shared_out, few_files) / seconds), _BYTES // max(stage.job_bytes, 1))
    )


def run_job(stage: Stage[Any], seed: int, job: int) -> Mapping[str, ArrayLike]:
    return stage.job(stage.inputs, job, job_generator(seed, stage.name, job))


def attempts(stage: Stage[Any], seed: int, jobs: range) -> Iterator[Attempt]:
    # Once it has freed a block this large, glibc keeps NumPy's temporaries for reuse.
    np.empty(31 << 20, np.uint8)
    # A warning repeated by thousands of jobs would bury everything else.
    with one_thread(), warnings.catch_warnings(action="ignore"):
        for job in jobs:
            try:
                yield run_job(stage, seed, job)
            except (MemoryError, OSError, InputError):
                raise  # Not this job's fault: recording it would make results depend on the day.
            except Exception:
                yield traceback.format_exc()


def gathered(stage: Stage[Any], jobs: range, tried: Iterable[Attempt]) -> Block:
    arrays = {
        name: np.full((len(jobs), *output.shape), blank(output.dtype), output.dtype)
        for name, output in stage.outputs.items()
    }
    succeeded, failures = np.ones(len(jobs), bool), {}
    for position, attempt in enumerate(tried):
        if isinstance(attempt, str):
            succeeded[position], failures[str(jobs[position])] = False, attempt
            continue
        for name, array in arrays.items():
            array[position] = attempt[name]
    return Block({**arrays, SUCCEEDED: succeeded}, failures)


def blank(dtype: str) -> Any:
    """What stands in an array where a job has given nothing."""
    return np.nan if np.dtype(dtype).kind == "f" else np.zeros((), dtype).item()


def successful(arrays: Arrays, jobs: range) -> Arrays:
    """The rows of the jobs that succeeded, with their numbers as `job`."""
    kept = slice(None) if arrays[SUCCEEDED].all() else arrays[SUCCEEDED]
    numbered = {**arrays, "job": np.arange(jobs.start, jobs.stop)}
    return {name: array[kept] for name, array in numbered.items() if name != SUCCEEDED}


def tolerated_failures(stage: Stage[Any], share: float) -> int:
    return int(stage.jobs * share) if stage.may_fail else 0


def check_failures(stage: Stage[Any], failures: Mapping[str, str], share: float) -> None:
    if len(failures) > tolerated_failures(stage, share):
        job = min(failures, key=int)
        limit = f"more than max_failed = {share:g}" if stage.may_fail else "and it needs them all"
        raise CampaignError(
            f'{len(failures)} of the {stage.jobs} jobs of stage "{stage.name}" have failed, '
            f"{limit}. Job {job}:\n\n{failures[job]}"
        )
