"""Whether predicted risks can be taken at face value, and whether acting on them does good.

`weights` allow for censoring: see `Risk`.
"""

from functools import partial

import numpy as np
from scipy.special import betaincinv, logit

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.intervals import (
    TAIL,
    Interval,
    bounded_mean,
    clustered_variance,
    interval,
)
from fanfold.methods.learners.penalised import Penalty, Problem, binomial_loss, with_intercept


def calibration_slope(cases: Mask, risks: Floats, weights: Floats) -> float:
    """Of a logistic regression on the risks' log odds: under 1 if they are too extreme."""
    log_odds = logit(np.clip(risks, 1e-6, 1 - 1e-6))
    terms = with_intercept((log_odds - log_odds.mean())[:, None])
    problem = Problem(terms, cases.astype(float), partial(binomial_loss, weights))
    return float(problem.solve(Penalty(0.0, 0.0), np.zeros(2), 1e-10)[1])


def observed_risk(cases: Mask, weights: Floats, groups: Ints) -> Interval:
    """The weighted share of cases. Its interval counts only the rows whose fate is known."""
    known = weights > 0
    plain = bounded_mean(cases[known], groups[known])
    if not 0 < plain["estimate"] < 1 or np.ptp(weights[known]) == 0:
        return plain
    share = weights @ cases / weights.sum()
    influence = (weights * (cases - share) / weights.sum())[known]
    size = share * (1 - share) / max(clustered_variance(influence, groups[known]), 1e-300)
    # Clopper and Pearson's limits for as many independent rows as would give this variance.
    hits, misses = share * size, (1 - share) * size
    return interval(
        share, betaincinv(hits, misses + 1, TAIL), betaincinv(hits + 1, misses, 1 - TAIL)
    )


def net_benefit(cases: Mask, risks: Floats, weights: Floats, thresholds: Floats) -> Floats:
    """Per subject, true positives less false ones weighted by the odds of the threshold.

    Those at or above a threshold are treated (Vickers and Elkin 2006).
    """
    reached = np.searchsorted(thresholds, risks, side="right")
    true, false = (
        np.bincount(reached, weights * side, len(thresholds) + 1)[::-1].cumsum()[::-1][1:]
        for side in (cases, ~cases)
    )
    return (true - false * thresholds / (1 - thresholds)) / len(cases)
