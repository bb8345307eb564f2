"""Whether predicted risks can be taken at face value, and whether acting on them does good."""

import numpy as np
from scipy.special import logit

from fanfold.methods.arrays import Floats, Mask
from fanfold.methods.learners.penalised import Penalty, Problem, logistic_loss, with_intercept


def calibration_slope(cases: Mask, risks: Floats) -> float:
    """Of a logistic regression on the risks' log odds: under 1 if they are too extreme."""
    log_odds = logit(np.clip(risks, 1e-6, 1 - 1e-6))
    terms = with_intercept((log_odds - log_odds.mean())[:, None])
    problem = Problem(terms, cases.astype(float), logistic_loss)
    return float(problem.solve(Penalty(0.0, 0.0), np.zeros(2), 1e-10)[1])


def net_benefit(cases: Mask, risks: Floats, thresholds: Floats) -> Floats:
    """Per subject, true positives less false ones weighted by the odds of the threshold.

    Those at or above a threshold are treated (Vickers and Elkin 2006).
    """
    true, false = (
        side.sum() - np.searchsorted(np.sort(risks[side]), thresholds) for side in (cases, ~cases)
    )
    return (true - false * thresholds / (1 - thresholds)) / len(cases)
