"""95% intervals that count groups, not rows, and stay open when a small sample has no errors.

A bootstrap would give twelve correct calls the interval [1, 1]. `inflation` multiplies a variance.
"""

from typing import TypedDict

import numpy as np
from scipy.special import betainc, betaincinv, stdtrit

from fanfold.methods.common.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.resampling import dense_codes

TAIL = 0.025


class Interval(TypedDict):
    estimate: float
    low: float
    high: float


def interval(estimate: float, low: float, high: float) -> Interval:
    return Interval(estimate=float(estimate), low=float(low), high=float(high))


def bounded_mean(
    values: Numbers, groups: Ints, inflation: float = 1.0, weights: Floats | None = None
) -> Interval:
    """The mean of values from 0 to 1. For ungrouped zeros and ones, this is Clopper–Pearson."""
    if not len(values):
        return interval(np.nan, np.nan, np.nan)
    values = values.astype(np.float64)
    low, high = (_lower_limit(side, groups, inflation, weights) for side in (values, 1 - values))
    mean = float(np.average(values, weights=weights))
    return interval(mean, min(low, mean), max(1 - high, mean))


def exceeds(values: Numbers, groups: Ints, reference: float) -> float:
    """The p-value for a mean above `reference`; the binomial test, where that applies."""
    if not values.any():
        return 1.0
    return float(betainc(*_pessimistic_beta(values.astype(np.float64), groups, 1.0), reference))


def clustered_variance(influence: Floats, groups: Ints) -> float:
    """The variance of an estimate whose error is the sum of `influence` over the rows."""
    totals = np.bincount(dense_codes(groups), influence)
    return float(totals @ totals * len(totals) / max(len(totals) - 1, 1))


def critical_value(groups: Ints) -> float:
    return float(stdtrit(max(dense_codes(groups).max(), 1), 1 - TAIL))


def _lower_limit(values: Floats, groups: Ints, inflation: float, weights: Floats | None) -> float:
    if values.max() < 1e-12:
        return 0.0
    return float(betaincinv(*_pessimistic_beta(values, groups, inflation, weights), TAIL))


def _pessimistic_beta(
    values: Floats, groups: Ints, inflation: float, weights: Floats | None = None
) -> tuple[float, float]:
    """A beta with the moments of the mean's Bayesian bootstrap, given one more group of zeros."""
    codes = dense_codes(groups)
    sizes = np.bincount(codes, weights).astype(np.float64)
    sizes = np.append(sizes, sizes @ sizes / sizes.sum())
    totals = np.append(np.bincount(codes, values if weights is None else values * weights), 0.0)
    mean = totals.sum() / sizes.sum()
    residuals = (totals - mean * sizes) / sizes.sum()
    variance = residuals @ residuals * len(sizes) / (len(sizes) + 1)
    weight = max(mean * (1 - mean) / variance - 1, 1.0) / inflation
    return mean * weight, (1 - mean) * weight
