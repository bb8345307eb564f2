"""Rounds of subsample jobs, each round leaning on what the last one learned."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fanfold.jobs.cbda.adaptive.training import Step, Training, run_steps
from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.selection.basis import expand, outcome_contrasts
from fanfold.methods.selection.credit import out_of_bag_credit, rotating_bags
from fanfold.pipeline.stage import Arrays, Output, Run

MOST_ROWS = 4000
DEFAULT_ROUNDS = 4
_MOST_LEADERS = 24
_ROWS_PER_LEADER = 10
_LEADING_CREDIT = 4.0
# The share of the leaders that a job adjusts for. The rest are tried again like any feature.
_ANCHORED = 0.75
# The share of a job's features that are dealt in turn. The rest are drawn by their credit.
_DEALT = 0.8
# Rounds stop doubling here, so that the driver never holds more than a bounded number of results.
_LONGEST_ROUND = 64


@dataclass(frozen=True)
class Design:
    """The sizes of jobs and rounds. None depends on the number of jobs, which may be raised."""

    rows: int
    width: int
    feature_range: tuple[float, float]
    case_range: tuple[float, float]

    @property
    def tried(self) -> tuple[int, int]:
        """The fewest and the most features that a job tries, beside the leaders."""
        fewest, most = (max(round(share * self.width), 1) for share in self.feature_range)
        return fewest, most

    @property
    def pass_jobs(self) -> int:
        """Jobs that between them try every feature."""
        return math.ceil(self.width / math.ceil(_DEALT * self.tried[0]))

    @property
    def round_jobs(self) -> int:
        return self.pass_jobs * max(2, math.ceil(12 / self.pass_jobs))

    @property
    def slots(self) -> int:
        return min(self.tried[1] + _MOST_LEADERS, self.width)

    @property
    def job_seconds(self) -> float:
        return 8e-4 + 1e-7 * min(self.rows, MOST_ROWS) * self.slots + 1e-8 * self.rows

    def rounds(self, jobs: int) -> Iterator[range]:
        """Each round's job numbers. After the default rounds, each doubles the total."""
        start = 0
        while start < jobs:
            done = start // self.round_jobs
            size = self.round_jobs * (1 if done < DEFAULT_ROUNDS else min(done, _LONGEST_ROUND))
            yield range(start, min(start + size, jobs))
            start += size


@dataclass(frozen=True)
class Ledger:
    """The credit that features have earned: alone in the first round, then beside the leaders."""

    totals: Floats
    """(Alone, adjusted) × features × (linear, nonlinear)."""
    tries: Ints
    """(Alone, adjusted) × features."""
    successes: Ints

    @classmethod
    def empty(cls, width: int) -> "Ledger":
        return cls(np.zeros((2, width, 2)), np.zeros((2, width), int), np.zeros(width, int))

    def enter(self, results: Arrays, adjusted: bool) -> None:
        tried = results["feature"] >= 0
        features, credit = results["feature"][tried], results["credit"][tried]
        np.add.at(self.totals[int(adjusted)], features, credit)
        np.add.at(self.tries[int(adjusted)], features, 1)
        np.add.at(self.successes, features, credit.max(axis=1) > 0)

    @property
    def credit(self) -> Floats:
        """Features × (linear, nonlinear): the mean over all jobs."""
        return self.totals.sum(axis=0) / np.maximum(self.tries.sum(axis=0), 1)[:, None]

    @property
    def frequency(self) -> Floats:
        """The share of its jobs in which a feature lowered the out-of-bag error."""
        return self.successes / np.maximum(self.tries.sum(axis=0), 1)

    @property
    def means(self) -> Floats:
        """(Alone, adjusted) × features: the better of the linear and the nonlinear credit."""
        means = self.totals.max(axis=2) / np.maximum(self.tries, 1)
        return np.where(self.tries > 0, means, -np.inf)

    @property
    def order(self) -> Ints:
        """Features from the tops of both lists in turn.

        Credit alone is swamped by one large cluster; adjusted credit hides a leader's rivals.
        """
        places = np.argsort(np.argsort(-self.means, axis=1, kind="stable"), axis=1)
        places[self.tries == 0] = places.shape[1]
        return np.lexsort((places.sum(axis=0), places.min(axis=0)))

    @property
    def promising(self) -> Mask:
        return self.means.max(axis=0) > _LEADING_CREDIT

    def leaders(self, rows: int) -> Ints:
        first = self.order[: min(_MOST_LEADERS, rows // _ROWS_PER_LEADER)]
        return first[self.promising[first]]


@dataclass(frozen=True)
class _Round:
    design: Design
    first_job: int
    dealing_seed: int
    leaders: Ints
    weights: Floats


def run_rounds(run: Run, trainings: Sequence[Training], design: Design, jobs: int) -> list[Ledger]:
    ledgers = [Ledger.empty(design.width) for _ in trainings]
    seed = int(run.generator("dealing").integers(2**32))
    outputs = {
        "feature": Output("int32", {"slot": design.slots}),
        "credit": Output("float32", {"slot": design.slots, "terms": ("linear", "nonlinear")}),
    }
    for number, span in enumerate(design.rounds(jobs), 1):
        inputs = [
            _Round(design, span.start, seed, ledger.leaders(design.rows), _weights(ledger))
            for ledger in ledgers
        ]
        name, kept = f"round-{number}", ("fdr", "top", "jobs")
        step = Step(name, len(span), _subsample, inputs, outputs, design.job_seconds, kept)
        for ledger, results in zip(ledgers, *run_steps(run, trainings, step), strict=True):
            ledger.enter(results, adjusted=number > 1)
    return ledgers


def _weights(ledger: Ledger) -> Floats:
    """Credit, with a little for every feature so that none is shut out."""
    return (np.maximum(ledger.credit.max(axis=1), 0) + 0.01).astype(np.float32)


def _subsample(
    training: Training, round_: _Round, number: int, generator: np.random.Generator
) -> Arrays:
    """One job: credit for a draw of features, over several bags of the rows."""
    design = round_.design
    features = _draw_features(round_, number, generator)
    anchors = np.isin(features, round_.leaders) & (generator.random(len(features)) < _ANCHORED)
    sample = training.draw(MOST_ROWS, generator)
    share = generator.uniform(*design.case_range)
    credit = out_of_bag_credit(
        expand(sample.values(features), training.study.levels[features]),
        anchors,
        outcome_contrasts(sample.outcome, sample.classes),
        rotating_bags(sample.outcome, sample.classes, sample.groups, share, generator),
    )
    result = {"feature": np.full(design.slots, -1), "credit": np.full((design.slots, 2), np.nan)}
    count = np.count_nonzero(~anchors)
    result["feature"][:count], result["credit"][:count] = features[~anchors], credit[~anchors]
    return result


def _draw_features(round_: _Round, number: int, generator: np.random.Generator) -> Ints:
    """The leaders, this job's hand from a shuffle of all features, and a draw by credit."""
    design = round_.design
    shuffle, hand = divmod(round_.first_job + number, design.pass_jobs)
    deck = np.random.default_rng([round_.dealing_seed, shuffle]).permutation(design.width)
    # The smallest exponential keys are a weighted draw without replacement.
    keys = generator.exponential(size=design.width) / round_.weights
    keys[deck[hand :: design.pass_jobs]] = keys[round_.leaders] = -1
    tried = int(generator.integers(*design.tried, endpoint=True))
    count = min(tried + len(round_.leaders), len(keys))
    return np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
