"""The share of pairs that predictions put in the right order: AUROC, and the C of survival."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.intervals import (
    Interval,
    clustered_variance,
    critical_value,
    interval,
)
from fanfold.methods.evaluation.measures import Estimate, mean_of


class Pairs(NamedTuple):
    """Row i should score higher than row j if it comes earlier in `order`.

    That pair has the weight `as_case[i] * as_control[j]`.
    """

    column: int | None
    """Of the predictions. None stands for the mean of them all."""
    order: Ints
    as_case: Floats
    as_control: Floats


def cases_against_controls(column: int, cases: Mask, weights: Floats) -> Pairs:
    return Pairs(column, (~cases).astype(np.intp), weights * cases, weights * ~cases)


def auroc(cases: Mask, scores: Floats) -> float:
    """Ties count half. NaN unless there are both cases and controls."""
    one = np.zeros(len(cases), dtype=np.intp)
    measure = Concordance("AUROC", [cases_against_controls(0, cases, np.ones(len(cases)))])
    return measure.estimate(scores[:, None], one, one).value


@dataclass(frozen=True)
class Concordance:
    """Taken within each fold and then averaged, since two folds' models need not share a scale."""

    title: str
    contrasts: Sequence[Pairs]
    """One set of pairs, or one for each class against the rest. Their results are averaged."""
    no_information = 0.5

    def estimate(self, predictions: Floats, folds: Ints, batch: Ints) -> Estimate:
        cells, areas, sums = folds * (batch.max() + 1) + batch, [], []
        for pairs in self.contrasts:
            whole = pairs.column is None
            scores = predictions.mean(axis=1) if whole else predictions[:, pairs.column]
            right, total = _pair_sums(pairs, scores, cells)
            in_fold = np.bincount(folds, total[0])
            in_fold = np.where(in_fold > 0, in_fold, np.nan)
            areas.append(np.bincount(folds, right[0]) / in_fold)
            sums.append(np.array([right.sum(axis=0), total.sum(axis=0)]) / in_fold[folds])
        defined = np.isfinite(areas).sum(axis=0)
        if not defined.any():
            return Estimate(np.nan, np.full(len(defined), np.nan), np.zeros(len(folds)))
        by_fold = np.nansum(areas, axis=0) / np.where(defined, defined, np.nan)
        value = float(np.nanmean(by_fold))
        # About the overall value, not the fold's own: a fold of one pair has no spread in itself.
        centres = [np.nanmean(each) if np.isfinite(each).any() else value for each in areas]
        parts = [each[0] - centre * each[1] for each, centre in zip(sums, centres, strict=True)]
        shares = 1 / (np.maximum(defined, 1)[folds] * np.count_nonzero(defined))
        return Estimate(value, by_fold, np.nansum(parts, axis=0) * shares)

    def limits(
        self, estimates: list[Estimate], folds: Ints, batch: Ints, groups: Ints, inflation: float
    ) -> Interval:
        """Newcombe's (2006) score interval, widened where DeLong's variance by group is larger."""
        value, influence = mean_of(estimates)
        if np.isnan(value):
            return interval(np.nan, np.nan, np.nan)
        by_row, by_group = self._models(folds, batch, groups)
        single = np.mean([each.influence @ each.influence for each in estimates])
        # The share of one repeat's variance that is left in the mean of them all.
        kept = (influence @ influence + 1e-300) / (single + 1e-300)
        # Summed over rows, the influences count each pair's own noise twice.
        twice = min(by_row.pairs * value * (1 - value), single / 2)
        observed = clustered_variance(influence, groups)
        observed -= min(twice / len(estimates), observed / 2)
        expected = min(float(by_row.variance(value)), single - twice)
        # Perfect separation shows no variance at all. Half a misordered pair, added to both sides,
        # makes the design effect that of groups whose rows all agree.
        nearly_perfect = 1 - 0.5 / (1 / by_group.pairs + 1)
        observed += kept * float(by_group.variance(nearly_perfect))
        expected += float(by_row.variance(nearly_perfect))
        scale = critical_value(groups) ** 2 * inflation * max(observed / expected, kept)
        candidates = np.append(np.linspace(0, 1, 20_001), value)
        inside = candidates[(candidates - value) ** 2 <= scale * by_row.variance(candidates)]
        return interval(value, inside.min(), inside.max())

    def _models(self, folds: Ints, batch: Ints, groups: Ints) -> tuple["_Model", "_Model"]:
        """For independent rows, and for groups whose rows all agree."""
        cells, terms = folds * (batch.max() + 1) + batch, []
        for pairs in self.contrasts:
            _, total = _pair_sums(pairs, np.zeros(len(folds)), cells)
            in_fold = np.bincount(folds, total[0])
            if used := np.count_nonzero(in_fold):
                net = (total[0] - total[1]) / np.maximum(used * in_fold[folds], 1e-300)
                typical = np.prod([each[each > 0].mean() for each in pairs[2:]])
                noise = (typical / in_fold[in_fold > 0]).sum() / used**2
                terms.append((noise, net @ net, (np.bincount(groups, np.abs(net)) ** 2).sum()))
        if not terms:
            return _Model(1.0, 2.0), _Model(1.0, 2.0)
        noise, rows, together = np.mean(terms, axis=0) / max(len(terms) - 1, 1)
        return _Model(noise, rows), _Model(min(noise * (together / rows) ** 2, 1), together)


class _Model(NamedTuple):
    """Hanley and McNeil's variance of an area. For m cases and n controls in a single fold,
    `pairs` is 1 / mn and `rows` is 1 / m + 1 / n."""

    pairs: float
    rows: float

    def variance(self, area: Floats | float) -> Floats:
        shape = (1 - area) / (2 - area) + area / (1 + area)
        spread = self.pairs + shape * max(self.rows / 2 - self.pairs, 0)
        return np.asarray(area * (1 - area) * spread)


def _pair_sums(pairs: Pairs, scores: Floats, cells: Ints) -> tuple[Floats, Floats]:
    """The weight of the rightly ordered pairs, and of all pairs: (as case, as control) × rows."""
    ranks = np.unique(scores, return_inverse=True)[1]
    right, total = np.zeros((2, 2, len(scores)))
    for block, later in _halvings(pairs.order, cells):
        cases, controls = pairs.as_case * ~later, pairs.as_control * later
        keys, place = np.unique(block * len(ranks) + ranks, return_inverse=True)
        starts = np.searchsorted(keys, block * len(ranks))
        stops = np.searchsorted(keys, (block + 1) * len(ranks))
        for side, (own, others) in enumerate(((cases, controls), (controls, cases))):
            sums = np.append(0.0, np.bincount(place, others).cumsum())
            below = (sums[place] + sums[place + 1]) / 2 - sums[starts]
            every = sums[stops] - sums[starts]
            right[side] += own * (every - below if side else below)
            total[side] += own * every
    return right, total


def _halvings(order: Ints, cells: Ints) -> Iterator[tuple[Ints, Mask]]:
    """Blocks of rows, each cut into an earlier and a later half. Every pair is parted once.

    There is a halving for each binary digit of the order, so no table of all pairs is needed.
    """
    order = np.unique(order, return_inverse=True)[1]
    for digit in range(int(order.max()).bit_length()):
        yield cells * len(order) + (order >> (digit + 1)), (order >> digit & 1).astype(bool)
