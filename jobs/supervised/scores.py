"""Every method's held-out predictions, and their scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fanfold.jobs.supervised.cross_validation import COVARIATES_ALONE
from fanfold.methods.common.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.evaluation.intervals import Interval
from fanfold.methods.evaluation.measures import Estimate
from fanfold.methods.evaluation.significance import Difference
from fanfold.methods.outcomes import Outcome


@dataclass(frozen=True)
class Scores:
    held_out: HeldOut
    predictions: Mapping[str, Floats]
    """Repeats × rows × columns, by method. The first is the one that `predict` applies."""
    _estimates: dict[tuple[str, str], list[Estimate]] = field(default_factory=dict, init=False)

    def __getitem__(self, rows: Numbers) -> "Scores":
        return Scores(
            self.held_out[rows], {name: each[:, rows] for name, each in self.predictions.items()}
        )

    def beside(self, others: Mapping[str, Floats]) -> "Scores":
        """The recommended method, and other predictions of the same rows."""
        return Scores(
            self.held_out, {self.recommended: self.predictions[self.recommended], **others}
        )

    @property
    def outcome(self) -> Outcome:
        return self.held_out.outcome

    @property
    def recommended(self) -> str:
        return next(iter(self.predictions))

    @property
    def headline_title(self) -> str:
        return self.held_out.measures[self.outcome.headline].title

    def estimates(self, method: str, measure: str = "") -> list[Estimate]:
        """One for each repeat. The measure is by default the outcome's headline."""
        key = method, measure or self.outcome.headline
        if key not in self._estimates:
            chosen = self.held_out.measures[key[1]]
            self._estimates[key] = self.held_out.estimates(chosen, self.predictions[method])
        return self._estimates[key]

    def score(self, method: str, measure: str = "") -> Interval:
        chosen = self.held_out.measures[measure or self.outcome.headline]
        return self.held_out.interval(chosen, self.estimates(method, measure))

    def by_repeat(self, method: str, measure: str = "") -> Floats:
        return np.array([each.value for each in self.estimates(method, measure)])

    def difference(self, method: str, other: str, measure: str = "") -> Difference:
        return self.held_out.difference(*(self.estimates(m, measure) for m in (method, other)))

    @cached_property
    def performance(self) -> dict[str, Interval]:
        """Every measure of the recommended method."""
        return {name: self.score(self.recommended, name) for name in self.held_out.measures}

    @cached_property
    def gain(self) -> Difference | None:
        """The headline score, less that of the covariates alone."""
        if COVARIATES_ALONE not in self.predictions:
            return None
        return self.difference(self.recommended, COVARIATES_ALONE)

    def pooled(self, method: str) -> Floats:
        """Its predictions, repeat after repeat."""
        return self.predictions[method].reshape(-1, len(self.outcome.columns))

    def stacked(self, method: str) -> tuple[Outcome, Floats, Ints]:
        """Outcome, predictions and groups, repeat after repeat."""
        repeats, rows = self.held_out.folds.shape
        tiled = np.tile(np.arange(rows), repeats)
        return self.outcome[tiled], self.pooled(method), self.held_out.groups[tiled]
