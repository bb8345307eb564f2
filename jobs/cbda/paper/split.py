"""Which rows may be used for what, and fitting and scoring on them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.learners.options import Options
from fanfold.methods.resampling import assign_folds, dense_codes, draw_rows
from fanfold.methods.super_learner import SuperLearner, fit_super_learner
from fanfold.pipeline.study import Study

FOLDS = 5
FIXED_SHARE = 0.2
# Steps that run once may use this many times the rows of a job.
CHECK_ROWS, FINAL_ROWS = 2, 10


@dataclass(frozen=True)
class Rows:
    """Some of a study's rows, with their outcomes."""

    study: Study
    positions: Ints
    outcome: Numbers
    classes: int

    @classmethod
    def of(cls, study: Study) -> Rows:
        assert study.outcome is not None
        return cls(study, np.arange(study.rows), study.outcome.values, len(study.outcome.classes))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, chosen: Numbers | slice) -> Rows:
        return Rows(self.study, self.positions[chosen], self.outcome[chosen], self.classes)

    @cached_property
    def groups(self) -> Ints:
        return dense_codes(self.study.groups[self.positions])

    def values(self, features: Ints) -> Floats:
        return self.study.values(features, self.positions)

    def divided(self, share: float, generator: np.random.Generator) -> tuple[Rows, Rows]:
        """About `share` of the rows, and the rest, in whole groups. The first has every class."""
        drawn = draw_rows(self.outcome, self.classes, self.groups, share, generator)
        return self[drawn], self[~drawn]

    def thinned(self, most: int, generator: np.random.Generator) -> Rows:
        """No more than about `most` rows. The rest go unused, so groups need not stay whole."""
        if len(self) <= most:
            return self
        singly = np.arange(len(self))
        return self[draw_rows(self.outcome, self.classes, singly, most / len(self), generator)]

    def fit(
        self, values: Floats, features: Ints, options: Options, generator: np.random.Generator
    ) -> SuperLearner:
        levels = self.study.levels[features]
        return fit_super_learner(
            values, levels, self.outcome, self.classes, self.groups, generator, options
        )


@dataclass(frozen=True)
class Training:
    """The rows that are not test rows."""

    rows: Rows
    checked: Rows
    """Those of them that the association test and the nested models use: all, up to a bound."""
    folds: Ints
    """For each checked row, its fold in the nested models."""
    enough: int
    """The rows that one job needs, however many there are."""


def split_study(
    study: Study, test_share: float, generator: np.random.Generator
) -> tuple[Training, Rows]:
    """The training rows, and the test rows."""
    every = Rows.of(study)
    rows, test = every.divided(1 - test_share, generator)
    enough = enough_rows(every)
    checked = rows.thinned(CHECK_ROWS * enough, generator)
    folds = assign_folds(checked.outcome, checked.classes, checked.groups, FOLDS, generator)
    return Training(rows, checked, folds, enough), test


def enough_rows(rows: Rows) -> int:
    """2,000, or up to ten times that if it takes more to hold 50 of the rarest class."""
    rarest = np.bincount(rows.outcome).min() if rows.classes else len(rows)
    return int(np.clip(50 * len(rows) / max(rarest, 1), 2000, 20_000))
