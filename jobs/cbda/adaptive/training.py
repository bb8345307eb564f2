"""Running each step of the procedure on all rows and, side by side, without each fold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fanfold.jobs.cbda.rows import Rows
from fanfold.methods.arrays import Ints
from fanfold.pipeline.stage import Arrays, Output, Results, Run, Stage
from fanfold.tables.study import OutcomeColumn, Study

Inputs = TypeVar("Inputs")


@dataclass(frozen=True)
class Training:
    """The rows that one run of the procedure may see. Jobs reach the study only through this."""

    study: Study
    folds: Ints | None = None
    left_out: int = -1

    @property
    def outcome(self) -> OutcomeColumn:
        assert self.study.outcome is not None
        return self.study.outcome

    def draw(self, limit: int, generator: np.random.Generator, balance: bool = True) -> Rows:
        """Every row, or `limit` of them at random if there are more.

        `balance` spends the limit on rare classes first, which is what shows an association best.
        """
        rows: Ints = np.arange(self.study.rows)
        if self.folds is not None:
            rows = rows[self.folds != self.left_out]
        if len(rows) > limit:
            strata = [rows]
            if balance and self.outcome.classes:
                codes = self.outcome.values[rows]
                strata = [rows[codes == code] for code in range(len(self.outcome.classes))]
            rows = _evenly_from(strata, limit, generator)
        outcome = self.outcome
        return Rows(self.study, rows, outcome.values[rows], len(outcome.classes))


@dataclass(frozen=True)
class Step(Generic[Inputs]):
    """A stage that each training set runs, with inputs of its own."""

    name: str
    jobs: int
    job: Callable[[Training, Inputs, int, np.random.Generator], Mapping[str, ArrayLike]]
    inputs: Sequence[Inputs]
    outputs: Mapping[str, Output]
    seconds: float
    unaffected_by: Sequence[str] = ("fdr", "top")
    fold_jobs: int | None = None
    """Jobs for each training set but the first, if fewer are enough."""


def run_steps(run: Run, trainings: Sequence[Training], *steps: Step[Any]) -> list[list[Arrays]]:
    """For each step, the outputs of each training set that it has inputs for.

    The first training set has a stage to itself, so its results do not depend on the folds.
    """
    stages = [_stages(step, trainings) for step in steps]
    results = iter(run(*(stage for of_step in stages for stage in of_step)))
    return [
        [part for stage in of_step for part in _dealt(next(results), len(stage.inputs.takers))]
        for of_step in stages
    ]


@dataclass(frozen=True)
class _Turns:
    job: Callable[..., Mapping[str, ArrayLike]]
    takers: Sequence[tuple[Training, Any]]


def _take_turn(turns: _Turns, job: int, generator: np.random.Generator) -> Mapping[str, ArrayLike]:
    # Taking turns lets a stage grow at its end when `jobs` is raised.
    number, place = divmod(job, len(turns.takers))
    return turns.job(*turns.takers[place], number, generator)


def _stages(step: Step[Any], trainings: Sequence[Training]) -> list[Stage[_Turns]]:
    takers = list(zip(trainings, step.inputs, strict=False))
    return [
        Stage(
            name,
            jobs * len(some),
            _take_turn,
            _Turns(step.job, some),
            step.outputs,
            step.seconds,
            unaffected_by=step.unaffected_by,
        )
        for name, jobs, some in (
            (step.name, step.jobs, takers[:1]),
            (f"{step.name}-folds", step.fold_jobs or step.jobs, takers[1:]),
        )
        if some
    ]


def _dealt(results: Results, takers: int) -> list[Arrays]:
    blocks = list(results.blocks())
    whole = {name: np.concatenate([block[name] for block in blocks]) for name in results.outputs}
    return [{name: whole[name][place::takers] for name in whole} for place in range(takers)]


def _evenly_from(strata: list[Ints], limit: int, generator: np.random.Generator) -> Ints:
    drawn: list[Ints] = []
    for position, rows in enumerate(sorted(strata, key=len)):
        count = min(len(rows), (limit - sum(map(len, drawn))) // (len(strata) - position))
        drawn.append(generator.choice(rows, count, replace=False))
    return np.sort(np.concatenate(drawn))
