"""Tests of whether methods differ, from their scores in repeated cross-validation."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import stdtr, stdtrit

from fanfold.methods.common.arrays import Floats


@dataclass(frozen=True)
class Difference:
    estimate: float
    low: float
    high: float
    p_value: float


def corrected_t_test(
    differences: Floats, folds: int, sampling_variance: float, subjects: int
) -> Difference:
    """The corrected resampled t-test (Nadeau and Bengio 2003), with its 95% interval.

    `differences` has a value for each fold of each repeat. Training sets overlap, so the variance
    of their mean never falls below test rows ÷ training rows of one fold's, however many repeats
    there are. Folds can agree by luck, and all share the luck of the sample: so the variance is no
    less than `sampling_variance`, and there are no more degrees of freedom than `subjects` give.
    """
    count, mean = len(differences), float(differences.mean())
    variance = differences.var(ddof=1) * (1 / count + 1 / (folds - 1))
    return t_test(mean, max(variance, sampling_variance), min(count, subjects) - 1)


def t_test(estimate: float, variance: float, freedom: int) -> Difference:
    error, freedom = np.sqrt(max(variance, 1e-24)), max(freedom, 1)
    margin = float(stdtrit(freedom, 0.975) * error)
    p_value = float(2 * stdtr(freedom, -abs(estimate) / error))
    return Difference(estimate, estimate - margin, estimate + margin, p_value)


def kruskal_wallis(samples: Floats) -> tuple[float, float]:
    """H and its p-value, for a row of scores per method."""
    if np.ptp(samples) == 0:
        return 0.0, 1.0
    from scipy import stats

    result = stats.kruskal(*samples)
    return float(result.statistic), float(result.pvalue)


def dunn(samples: Floats) -> tuple[Floats, Floats]:
    """Dunn's z and its p-value for each pair of rows, in the order of `combinations`."""
    from scipy import stats

    ranks = stats.rankdata(samples).reshape(samples.shape)
    # The ranks' own variance is the textbook N(N + 1) / 12, corrected for ties.
    error = np.sqrt(2 * ranks.var(ddof=1) / samples.shape[1])
    gaps = np.array([one - other for one, other in combinations(ranks.mean(axis=1), 2)])
    z = gaps / error if error else gaps
    return z, 2 * stats.norm.sf(np.abs(z))


def holm(p_values: Floats) -> Floats:
    """Adjusted so that the chance of any false rejection among them is at most the level."""
    from statsmodels.stats.multitest import multipletests

    return multipletests(p_values, method="holm")[1]
