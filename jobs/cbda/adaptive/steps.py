"""Running each step of the procedure on all rows and, side by side, without each fold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fanfold.jobs.supervised.settings import AFTER_SEARCH
from fanfold.methods.common.arrays import Ints
from fanfold.methods.common.rows import Rows
from fanfold.pipeline.stage import Arrays, Output, Results, Run, Stage

Inputs = TypeVar("Inputs")
UNAFFECTED_BY = ("fdr", "top", *AFTER_SEARCH)
"""The amendable settings that change no job of the search."""
_SMALL_GROUP = 20


def at_most(rows: Rows, limit: int, generator: np.random.Generator) -> Rows:
    """Every row, or `limit` of them at random if there are more.

    The limit is spent on rare classes first, which is what shows an association best. Matched sets
    and other small groups stay whole.
    """
    if len(rows) <= limit:
        return rows
    if len(rows) > rows.subjects > len(rows) / _SMALL_GROUP:
        return rows.divided(limit / len(rows), generator)[0]
    codes = rows.outcome.strata if rows.outcome.classes else np.zeros(len(rows))
    strata: list[Ints] = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    return rows[_evenly_from(strata, limit, generator)]


@dataclass(frozen=True)
class Step(Generic[Inputs]):
    """A stage that each training set runs, with inputs of its own."""

    name: str
    jobs: int
    job: Callable[[Rows, Inputs, int, np.random.Generator], Mapping[str, ArrayLike]]
    inputs: Sequence[Inputs]
    outputs: Mapping[str, Output]
    seconds: float
    unaffected_by: Sequence[str] = UNAFFECTED_BY
    for_folds: tuple[int, Mapping[str, Output]] | None = None
    """The jobs and outputs of each training set but the first, if less is enough."""


def run_steps(run: Run, trainings: Sequence[Rows], *steps: Step[Any]) -> list[list[Arrays]]:
    """For each step, the outputs of each training set that it has inputs for.

    The first training set has a stage to itself, so its results do not depend on the folds.
    """
    stages = [_stages(step, trainings) for step in steps]
    results = iter(run(*(stage for of_step in stages for stage in of_step)))
    return [
        [
            part
            for stage in of_step
            for part in _by_training(next(results), len(stage.inputs.trainings))
        ]
        for of_step in stages
    ]


@dataclass(frozen=True)
class _Interleaved:
    job: Callable[..., Mapping[str, ArrayLike]]
    trainings: Sequence[tuple[Rows, Any]]


def _job(inputs: _Interleaved, job: int, generator: np.random.Generator) -> Mapping[str, ArrayLike]:
    number, place = divmod(job, len(inputs.trainings))
    return inputs.job(*inputs.trainings[place], number, generator)


def _stages(step: Step[Any], trainings: Sequence[Rows]) -> list[Stage[_Interleaved]]:
    paired = list(zip(trainings, step.inputs, strict=False))
    return [
        Stage(
            name,
            jobs * len(some),
            _job,
            _Interleaved(step.job, some),
            outputs,
            step.seconds,
            unaffected_by=step.unaffected_by,
        )
        for name, jobs, outputs, some in (
            (step.name, step.jobs, step.outputs, paired[:1]),
            (f"{step.name}-folds", *(step.for_folds or (step.jobs, step.outputs)), paired[1:]),
        )
        if some
    ]


def _by_training(results: Results, trainings: int) -> list[Arrays]:
    blocks = list(results.blocks())
    whole = {name: np.concatenate([block[name] for block in blocks]) for name in results.outputs}
    return [{name: whole[name][place::trainings] for name in whole} for place in range(trainings)]


def _evenly_from(strata: list[Ints], limit: int, generator: np.random.Generator) -> Ints:
    drawn: list[Ints] = []
    for position, rows in enumerate(sorted(strata, key=len)):
        count = min(len(rows), (limit - sum(map(len, drawn))) // (len(strata) - position))
        drawn.append(generator.choice(rows, count, replace=False))
    return np.sort(np.concatenate(drawn))
