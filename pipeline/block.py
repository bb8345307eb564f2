"""Computing a run of consecutive jobs."""

import traceback
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from fanfold.pipeline.stage import Arrays, Stage, job_generator


@dataclass(frozen=True)
class Block:
    arrays: Arrays
    failures: dict[int, str]


def compute_block(stage: Stage[Any], seed: int, jobs: range) -> Block:
    arrays = {
        name: np.zeros((len(jobs), *output.shape), output.dtype)
        for name, output in stage.outputs.items()
    }
    failures = {}
    for position, job in enumerate(jobs):
        try:
            with warnings.catch_warnings(action="ignore"):
                result = stage.job(stage.inputs, job, job_generator(seed, stage.name, job))
        except (MemoryError, OSError):
            raise  # The machine's fault, not the job's: recording it would change the results.
        except Exception:
            failures[job] = traceback.format_exc()
            continue
        for name, array in arrays.items():
            array[position] = result[name]
    return Block(arrays, failures)
