"""Some of a study's rows: drawing from them, and fitting to them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.resampling import dense_codes, draw_rows
from fanfold.methods.learners.options import Options
from fanfold.methods.learners.super_learner import SuperLearner, fit_super_learner
from fanfold.methods.outcomes import coded
from fanfold.tables.study import Study


@dataclass(frozen=True)
class Rows:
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
        drawn = draw_rows(coded(self.outcome, self.classes), self.groups, share, generator)
        return self[drawn], self[~drawn]

    def thinned(self, most: int, generator: np.random.Generator) -> Rows:
        """No more than about `most` rows. The rest go unused, so groups need not stay whole."""
        if len(self) <= most:
            return self
        singly = np.arange(len(self))
        return self[
            draw_rows(coded(self.outcome, self.classes), singly, most / len(self), generator)
        ]

    def fit(
        self, values: Floats, features: Ints, options: Options, generator: np.random.Generator
    ) -> SuperLearner:
        levels = self.study.levels[features]
        return fit_super_learner(
            values, levels, self.outcome, self.classes, self.groups, generator, options
        )
