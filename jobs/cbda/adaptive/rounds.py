"""Rounds of subsample jobs. Each round tries features beside the leaders of the last."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fanfold.jobs.cbda.adaptive.screening import Screening
from fanfold.jobs.cbda.adaptive.steps import UNAFFECTED_BY, at_most
from fanfold.methods.common.arrays import Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.basis import ORDERS, Ranks, in_pieces
from fanfold.methods.selection.credit import Bags, Leaders, Screen, forward_selection
from fanfold.methods.selection.null_model import NullModel, null_model
from fanfold.pipeline.stage import Arrays, Output, Run, Stage

MOST_ROWS = 50_000
DEFAULT_ROUNDS = 4
# The third and the fourth round try only this many features, or this share if that is more.
_SHORTLIST, _SHORTLIST_SHARE = 2000, 0.05
# Rounds stop doubling here, so that the driver never holds more than a bounded number of results.
_LONGEST_ROUND = 64


class Round(NamedTuple):
    number: int
    jobs: int
    tried: int
    """How many features it tries."""
    orders: int


@dataclass(frozen=True)
class Design:
    """The sizes of jobs and rounds. None depends on the number of jobs, which may be raised."""

    rows: int
    width: int
    feature_range: tuple[float, float]
    case_range: tuple[float, float]

    @property
    def job_features(self) -> tuple[int, int]:
        """The fewest and the most features that a job tries."""
        fewest, most = (max(round(share * self.width), 1) for share in self.feature_range)
        return fewest, most

    @property
    def pass_jobs(self) -> int:
        """Jobs that between them try every feature."""
        return math.ceil(self.width / self.job_features[0])

    @property
    def default_jobs(self) -> int:
        return sum(self._round(number).jobs for number in range(1, DEFAULT_ROUNDS + 1))

    def rounds(self, jobs: int) -> Iterator[Round]:
        number = 1
        while jobs > 0:
            whole = self._round(number)
            yield whole._replace(jobs=min(whole.jobs, jobs))
            number, jobs = number + 1, jobs - whole.jobs

    def job_seconds(self, round_: Round, trainings: int) -> float:
        cells = min(self.rows, MOST_ROWS) * sum(self.job_features) / 2
        return 3e-8 * cells + trainings * (1e-3 + (8e-9 + 2e-9 * round_.orders) * cells)

    def _round(self, number: int) -> Round:
        """Rounds after the default ones try every feature, each twice as often as the last."""
        shortlist = min(max(_SHORTLIST, round(_SHORTLIST_SHARE * self.width)), self.width)
        if number in (3, 4):
            return Round(number, math.ceil(shortlist / self.job_features[0]), shortlist, ORDERS)
        passes = min(2 ** max(number - DEFAULT_ROUNDS, 0), _LONGEST_ROUND)
        # A wave that shows only beside the leaders is too rare to seek in all of a wide table.
        orders = 2 if number == 2 and shortlist < self.width else ORDERS
        return Round(number, passes * self.pass_jobs, self.width, orders)


@dataclass(frozen=True)
class _Training:
    null: NullModel
    leaders: Leaders
    features: Ints | None
    """Those to try, or None for all."""


@dataclass(frozen=True)
class _Inputs:
    design: Design
    round: Round
    dealing_seed: int
    rows: Rows
    """Every row that any of the training sets has."""
    trainings: Sequence[_Training]


def run_rounds(run: Run, trainings: Sequence[Rows], design: Design, jobs: int) -> list[Screening]:
    """The first training set holds the rows of all the others.

    A job serves every training set, so that it reads and sorts each of its features once.
    """
    screenings = [Screening(design.width) for _ in trainings]
    seed = int(run.generator("dealing").integers(2**32))
    nulls: list[NullModel] = []
    for round_ in design.rounds(jobs):
        if not nulls or len(trainings[0]) > min(MOST_ROWS, trainings[0].subjects):
            nulls = [
                null_model(
                    at_most(rows, MOST_ROWS, run.generator(f"rows-{round_.number}")), s.clear
                )
                for rows, s in zip(trainings, screenings, strict=True)
            ]
        prepared = [_prepared(*each, round_) for each in zip(nulls, screenings, strict=True)]
        positions = np.concatenate([null.rows.positions for null in nulls])
        rows = trainings[0][np.isin(trainings[0].positions, positions)]
        [results] = run(_stage(_Inputs(design, round_, seed, rows, prepared)))
        for block in results.blocks():
            for place, screening in enumerate(screenings):
                screening.record(_of_training(block, place), adjusted=round_.number > 1)
    for null, screening in zip(nulls, screenings, strict=True):
        screening.conclude(forward_selection(null, screening.contenders(null.size)))
    return screenings


def _prepared(null: NullModel, screening: Screening, round_: Round) -> _Training:
    leaders = forward_selection(null, screening.contenders(null.size))
    shortlist = screening.order[: round_.tried] if round_.tried < null.rows.width else None
    screening.begin_round(leaders)
    return _Training(null, leaders, shortlist)


_OUTPUTS = {"feature": "int32", "credit": "float32", "swap": "float32", "replaced": "int8"}


def _stage(inputs: _Inputs) -> Stage[_Inputs]:
    design, folds, outputs = inputs.design, len(inputs.trainings) - 1, {}
    for name, dtype in _OUTPUTS.items():
        shape: dict[str, int | Sequence[str]] = {"slot": design.job_features[1]}
        if name == "credit":
            shape["terms"] = ("linear", "nonlinear")
        outputs[name] = Output(dtype, shape)
        if folds:
            outputs[f"fold_{name}"] = Output(dtype, {"fold": folds, **shape})
    return Stage(
        f"round-{inputs.round.number}",
        inputs.round.jobs,
        _subsample,
        inputs,
        outputs,
        design.job_seconds(inputs.round, folds + 1),
        unaffected_by=(*UNAFFECTED_BY, "jobs"),
    )


def _of_training(block: Arrays, place: int) -> Arrays:
    return {
        name: block[f"fold_{name}"][:, place - 1] if place else block[name] for name in _OUTPUTS
    }


def _subsample(inputs: _Inputs, job: int, generator: np.random.Generator) -> Arrays:
    """One job: credit for a draw of features, over several bags of each training set's rows."""
    design, trainings = inputs.design, inputs.trainings
    count = int(generator.integers(*design.job_features, endpoint=True))
    share = generator.uniform(*design.case_range)
    screens = [
        Screen(each.null, each.leaders, Bags.draw(each.null, share, own))
        for each, own in zip(trainings, generator.spawn(len(trainings)), strict=True)
    ]
    shape = (len(trainings), design.job_features[1])
    found = {"feature": np.full(shape, -1), "credit": np.full((*shape, 2), np.nan)}
    found |= {"swap": np.full(shape, -np.inf), "replaced": np.zeros(shape, dtype=int)}
    everyone = list(range(len(trainings)))
    for sharing in [everyone] if trainings[0].features is None else [[each] for each in everyone]:
        features = _dealt(inputs, trainings[sharing[0]].features, job, count)
        found["feature"][sharing, : len(features)] = features
        places = [_places(inputs.rows, trainings[each].null.rows) for each in sharing]
        for piece in in_pieces(len(features), len(inputs.rows)):
            ranks = Ranks.of(inputs.rows, features[piece])
            for each, rows in zip(sharing, places, strict=True):
                parts = screens[each].credit(ranks.basis(inputs.round.orders, rows), len(piece))
                for name, part in zip(("credit", "swap", "replaced"), parts, strict=True):
                    found[name][each, piece] = part
    return {name: found[name][0] for name in found} | {f"fold_{n}": found[n][1:] for n in found}


def _dealt(inputs: _Inputs, features: Ints | None, job: int, count: int) -> Ints:
    """A job's run of a shuffle of the features. Successive runs leave none out."""
    design = inputs.design
    shuffle, turn = divmod(job, design.pass_jobs)
    generator = np.random.default_rng([inputs.dealing_seed, inputs.round.number, shuffle])
    shuffled = generator.permutation(design.width if features is None else features)
    start = turn * design.job_features[0]
    return np.sort(shuffled.take(np.arange(start, start + min(count, len(shuffled))), mode="wrap"))


def _places(whole: Rows, some: Rows) -> Ints:
    order = np.argsort(whole.positions)
    return order[np.searchsorted(whole.positions, some.positions, sorter=order)]
