"""Steps 7 and 8: ranking the jobs, and counting the features of the best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from fanfold.jobs.cbda.paper.design import Design
from fanfold.jobs.cbda.paper.subsample import MEASURES, NO_ENTRY
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.pipeline.stage import Results


class Cell(NamedTuple):
    """A way to choose top jobs. Shares are of an experiment's jobs, and of `top`."""

    measure: str
    first_share: float = 1.0
    top_share: float = 1.0

    def first(self, jobs: int) -> int:
        return max(1, round(self.first_share * jobs))

    def top(self, top: int, jobs: int) -> int:
        return min(ceil(round(self.top_share * top, 6)), self.first(jobs))


# With 9,000 jobs and the top 1,000, these are the paper's sixteen combinations.
FIRST_SHARES = (1 / 9, 1 / 3, 2 / 3, 1.0)
TOP_SHARES = (0.1, 0.2, 0.5, 1.0)


@dataclass(frozen=True)
class Tally:
    """The features of some top jobs."""

    jobs: int
    counts: Ints
    merits: Ints
    """Counts in which a better job weighs more. They break ties."""

    @classmethod
    def of(cls, features: Ints, width: int) -> "Tally":
        """From the jobs' padded lists of features, best job first."""
        place, slot = np.nonzero(features != NO_ENTRY)
        drawn = features[place, slot]
        merits = np.bincount(drawn, len(features) - place, width).astype(np.int64)
        return cls(len(features), np.bincount(drawn, minlength=width), merits)

    @cached_property
    def order(self) -> Ints:
        return np.lexsort((-self.merits, -self.counts))

    @property
    def ranks(self) -> Ints:
        return np.argsort(self.order) + 1

    @property
    def p_values(self) -> Floats:
        """The chance of so high a count, were the jobs' ranks unrelated to the feature.

        The expected count is that of the average feature, since top jobs tend to be large ones.
        """
        return bdtrc(self.counts - 1, self.jobs, self.counts.mean() / self.jobs)


def density(counts: Ints) -> Floats:
    """The paper's measure: a feature's percentage of all the counts."""
    return 100 * counts / max(counts.sum(), 1)


@dataclass(frozen=True)
class Mined:
    """What one experiment's jobs come to."""

    design: Design
    scores: Mapping[str, Floats]
    weights: Floats
    top_jobs: Mapping[Cell, Ints]
    """Positions among the successful jobs, best first."""
    tallies: Mapping[Cell, Tally]
    fold_tallies: Sequence[Tally]
    """For each fold of the nested models, a tally that owes nothing to its rows."""
    drawn: Ints
    """For each feature, the jobs that drew it."""
    picked: Ints
    """For each feature, the jobs whose knockoff filter picked it."""


def summed(tallies: Sequence[Tally]) -> Tally:
    return Tally(
        sum(tally.jobs for tally in tallies),
        np.sum([tally.counts for tally in tallies], axis=0),
        np.sum([tally.merits for tally in tallies], axis=0),
    )


def pooled(experiments: Sequence[Mined], cell: Cell) -> Tally:
    return summed([experiment.tallies[cell] for experiment in experiments])


def grid(measure: str) -> list[Cell]:
    return [Cell(measure, first, top) for first in FIRST_SHARES for top in TOP_SHARES]


def mine(
    design: Design, results: Results, top: int, measures: Sequence[str], strengths: Floats
) -> Mined:
    """`strengths` is folds × features: each feature's association on the rows outside the fold.

    Lists of features are read a block at a time, and only those of top jobs are kept.
    """
    numbers, width = results["job"], strengths.shape[1]
    scores = {measure: results[measure] for measure in MEASURES}
    top_jobs = {}
    for measure in measures:
        order = _best_first(measure, scores["mse"], scores["accuracy"])
        for cell in grid(measure):
            early = order[numbers[order] < cell.first(design.jobs)]
            top_jobs[cell] = early[: cell.top(top, design.jobs)]
    fold_jobs = np.argsort(-_total_strengths(results, strengths), kind="stable")[:, :top]
    wanted = np.unique(np.concatenate([*top_jobs.values(), *fold_jobs]))
    lists, drawn, picked = _read_features(results, numbers[wanted], width)

    def tally(jobs: Ints) -> Tally:
        return Tally.of(lists[np.searchsorted(wanted, jobs)], width)

    tallies = {cell: tally(jobs) for cell, jobs in top_jobs.items()}
    fold_tallies = list(map(tally, fold_jobs))
    return Mined(design, scores, results["weights"], top_jobs, tallies, fold_tallies, drawn, picked)


def _total_strengths(results: Results, strengths: Floats) -> Ints:
    """Folds × jobs. Whole numbers, so that no sum depends on where the blocks end."""
    # Padding is −1, which reads the column of zeros at the end.
    whole = np.pad(np.rint(1000 * strengths).astype(np.int64), ((0, 0), (0, 1)))
    return np.hstack(
        [whole[:, block["features"]].sum(axis=2) for block in results.blocks("features")]
    )


def _best_first(measure: str, mse: Floats, accuracy: Floats) -> Ints:
    """Accuracy on a few rows ties often; the squared error then decides."""
    return np.lexsort((mse, -accuracy) if measure == "accuracy" else (mse,))


def _read_features(results: Results, wanted: Ints, width: int) -> tuple[Ints, Ints, Ints]:
    lists = []
    drawn, picked = np.zeros((2, width), dtype=np.int64)
    for block in results.blocks("features", "knockoff_picks"):
        features = block["features"]
        lists.append(features[np.isin(block["job"], wanted)])
        np.add.at(drawn, features[features != NO_ENTRY], 1)
        np.add.at(picked, features[block["knockoff_picks"]], 1)
    return np.concatenate(lists), drawn, picked
