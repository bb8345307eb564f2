"""Scoring predictions of rows that their models never saw, with intervals that count subjects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.intervals import Interval, clustered_variance
from fanfold.methods.evaluation.measures import Estimate, Measure, mean_of
from fanfold.methods.evaluation.resampling import dense_codes
from fanfold.methods.evaluation.significance import Difference, t_test
from fanfold.methods.outcomes import Outcome
from fanfold.methods.preparation.blanks import telling_source

# Folds train on each other's rows, so their errors move together: on noise, a cross-validated score
# has nearly twice the variance of a separate test set of the same size. In a small cohort its
# distribution is also skewed, and its variance is poorly estimated.
_INFLATION, _SMALL_INFLATION = 1.85, 2.3
# Between these numbers of subjects a cohort passes from small to large.
_SMALL, _LARGE = 30, 200
# A rare class makes a cohort as small as one with this many subjects for each of its own.
_PER_RAREST = 5
_ROWS_PER_DEPTH_BAND, _MOST_DEPTH_BANDS = 16, 20
_MOST_BLOCKED = 200
# The variance between subjects is the floor of a test, and is known at least this well.
_FEWEST_FREEDOM = 30


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows that are scored. Their predictions are arrays of repeats × rows × columns."""

    outcome: Outcome
    groups: Ints
    batch: Ints
    """Rows are compared only within one of these, so that recognising a batch earns nothing."""
    folds: Ints
    """Repeats × rows."""
    cross_validated: bool

    @classmethod
    def of(cls, rows: Rows, folds: Ints | None = None) -> HeldOut:
        """Without `folds`, the rows are a separate test set."""
        dealt = np.zeros((1, len(rows)), dtype=np.intp) if folds is None else folds.astype(np.intp)
        return cls(rows.outcome, rows.groups, _scoring_batches(rows), dealt, folds is not None)

    def __getitem__(self, rows: Numbers) -> HeldOut:
        groups, batch = dense_codes(self.groups[rows]), dense_codes(self.batch[rows])
        return HeldOut(self.outcome[rows], groups, batch, self.folds[:, rows], self.cross_validated)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return self.outcome.measures()

    def estimates(self, measure: Measure, predictions: Floats) -> list[Estimate]:
        """One for each repeat."""
        pairs = zip(predictions, self.folds, strict=True)
        return [measure.estimate(each, folds, self.batch) for each, folds in pairs]

    def performance(self, predictions: Floats) -> dict[str, Interval]:
        """Every measure that the outcome has."""
        return {name: self.score(each, predictions) for name, each in self.measures.items()}

    def score(self, measure: Measure, predictions: Floats) -> Interval:
        return self.interval(measure, self.estimates(measure, predictions))

    def interval(self, measure: Measure, estimates: list[Estimate]) -> Interval:
        inflation = self._inflation([each.influence for each in estimates])
        return measure.limits(estimates, self.folds[0], self.batch, self.groups, inflation)

    def difference(self, one: list[Estimate], other: list[Estimate]) -> Difference:
        """One model's score less another's, on the same rows.

        Its variance is that between subjects or, if larger, that of the corrected resampled t-test
        (Nadeau and Bengio 2003), which no number of repeats takes to zero.
        """
        pairs = list(zip(one, other, strict=True))
        influences = [a.influence - b.influence for a, b in pairs]
        variance = clustered_variance(np.mean(influences, axis=0), self.groups)
        variance *= self._inflation(influences)
        freedom = self._rarest
        by_fold = np.concatenate([a.by_fold - b.by_fold for a, b in pairs])
        by_fold = by_fold[~np.isnan(by_fold)]
        if len(by_fold) > 1 and self.folds.any():
            overlap = 1 / len(by_fold) + 1 / self.folds.max()
            variance = max(variance, float(by_fold.var(ddof=1) * overlap))
            freedom = min(freedom, max(len(by_fold), _FEWEST_FREEDOM))
        return t_test(mean_of(one)[0] - mean_of(other)[0], variance, freedom - 1)

    @cached_property
    def _rarest(self) -> int:
        """The subjects that inform the scores least: the rarest class, or those with the event."""
        risks = self.outcome.risks()
        sides = [side & (risk.weights > 0) for risk in risks for side in (risk.cases, ~risk.cases)]
        counts = [len(np.unique(self.groups[side])) for side in sides]
        if counts and not self.outcome.classes:
            return max(*counts[::2], 1)
        return min(filter(None, counts), default=int(self.groups.max()) + 1)

    def _inflation(self, influences: Sequence[Floats]) -> float:
        """What multiplies the variance of the mean over the repeats.

        Repeats average out the luck of the folds, and not that of the sample. A small cohort
        cannot tell the two apart, so there they earn no narrower interval than one repeat has.
        """
        if not self.cross_validated:
            return 1.0
        subjects = min(self.groups.max() + 1, _PER_RAREST * self._rarest)
        small = np.clip((1 / subjects - 1 / _LARGE) / (1 / _SMALL - 1 / _LARGE), 0, 1) ** 0.5
        single = np.mean([clustered_variance(each, self.groups) for each in influences])
        averaged = clustered_variance(np.mean(influences, axis=0), self.groups)
        narrowing = min(single / averaged, len(influences)) if averaged else 1.0
        return float((1 - small) * _INFLATION + small * _SMALL_INFLATION * narrowing)


def _scoring_batches(rows: Rows) -> Ints:
    """The batch, divided into bands of sequencing depth if that goes with the outcome.

    A source that lacks a block of columns, and whose outcomes differ, is a batch too.
    """
    codes = np.zeros(len(rows), dtype=np.intp) if rows.batch is None else dense_codes(rows.batch)
    if len(blocked := np.flatnonzero(rows.neutral_blanks)):
        missing = np.isnan(rows.columns(blocked[:: len(blocked) // _MOST_BLOCKED + 1]))
        codes = dense_codes(2 * codes + telling_source(missing, rows.outcome.working))
    for depth in rows.depth.T[_goes_with_outcome(rows)]:
        for code in np.unique(codes):
            members = np.flatnonzero(codes == code)
            count = min(len(members) // _ROWS_PER_DEPTH_BAND, _MOST_DEPTH_BANDS)
            own = np.nan_to_num(depth[members], nan=-1.0)
            edges = np.quantile(own, np.arange(1, count) / max(count, 1))
            codes[members] = -1 - code * _MOST_DEPTH_BANDS - np.searchsorted(edges, own)
        codes = np.unique(codes, return_inverse=True)[1]
    return codes


def _goes_with_outcome(rows: Rows) -> Mask:
    """For each depth, whether its correlation with the outcome is over two standard errors."""
    if not rows.depth.size:
        return np.zeros(0, dtype=bool)
    from scipy.stats import rankdata

    ranks = rankdata(np.nan_to_num(rows.depth, nan=-1.0), axis=0) - (len(rows) + 1) / 2
    working = rows.outcome.working
    by_chance = np.outer((working**2).sum(axis=1), (ranks**2).mean(axis=0))
    return ((working @ ranks) ** 2 > 4 * by_chance).sum(axis=0) > 0
