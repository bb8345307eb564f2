"""Some of a study's rows: drawing from them, and fitting to them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.resampling import dense_codes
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
