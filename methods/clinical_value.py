"""Whether predicted risks can be taken at face value, and whether acting on them does good."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from fanfold.methods.arrays import Floats, Mask


def calibration_slope(cases: Mask, risks: Floats) -> float:
    """Of a logistic regression on the risks' log odds: under 1 if they are too extreme."""
    log_odds = logit(np.clip(risks, 1e-6, 1 - 1e-6))
    design = np.column_stack([np.ones(len(risks)), log_odds - log_odds.mean()])

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        linear = design @ coefficients
        return (np.logaddexp(0, linear) - cases * linear).sum(), (expit(linear) - cases) @ design

    return float(minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B").x[1])


def net_benefit(cases: Mask, risks: Floats, thresholds: Floats) -> Floats:
    """Per subject, true positives less false ones weighted by the odds of the threshold.

    Those at or above a threshold are treated (Vickers and Elkin 2006).
    """
    true, false = (
        side.sum() - np.searchsorted(np.sort(risks[side]), thresholds) for side in (cases, ~cases)
    )
    return (true - false * thresholds / (1 - thresholds)) / len(cases)
