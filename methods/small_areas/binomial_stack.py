"""Binomial counts whose log odds are a convex mix of predictions plus a Gaussian process."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import expit, logit

from fanfold.methods.arrays import Floats
from fanfold.methods.learners.convex import least_squares_weights
from fanfold.methods.small_areas.spatial_field import (
    Field,
    Kernel,
    Separations,
    choose_knots,
    spreads,
)

PRIOR_SD = 1.5
"""Of the logarithm of each kernel parameter. It matters only where the data say little."""
NEWTON_STEPS = 50


@dataclass(frozen=True)
class _Mode:
    log_odds: Floats
    weights: Floats
    mean: Floats
    precision: Floats
    """With `mean`: the posterior of the field's standard normals."""
    log_evidence: float


def fit_binomial_stack(
    predictions: Floats, places: Floats, positive: Floats, tested: Floats
) -> tuple[Floats, Field]:
    """The weights of learners × rows of out-of-fold log odds, and the field.

    The kernel maximises Laplace's approximation to the marginal likelihood.
    """
    knots = choose_knots(places)
    apart = Separations.of(places, knots)
    space, time = spreads(places)
    typical = np.log([0.3, 0.3, space / 8, 0.1] + [8 * time] * bool(places[:, -1].any()))
    log_odds = logit((positive + 0.5) / (tested + 1))

    def mode_at(kernel: Kernel) -> _Mode:
        nonlocal log_odds
        loadings, own = kernel.loadings(apart)
        mode = _find_mode(predictions, loadings, own, positive, tested, log_odds)
        log_odds = mode.log_odds
        return mode

    def cost(offsets: Floats) -> float:
        kernel = Kernel(*np.exp(typical + offsets))
        return float(offsets @ offsets) / (2 * PRIOR_SD**2) - mode_at(kernel).log_evidence

    best = minimize(
        cost,
        np.zeros(len(typical)),
        method="COBYQA",
        bounds=[(-6, 5)] * len(typical),
        options={"final_tr_radius": 0.1, "maxfev": 80},
    )
    kernel = Kernel(*np.exp(typical + best.x).tolist())
    mode = mode_at(kernel)
    return mode.weights, Field.of(kernel, knots, mode.mean, mode.precision)


def _find_mode(
    predictions: Floats,
    loadings: Floats,
    own: Floats,
    positive: Floats,
    tested: Floats,
    log_odds: Floats,
) -> _Mode:
    """Newton's method. Each step is generalised least squares, with the weights on the simplex."""
    for _ in range(NEWTON_STEPS):
        risk = expit(log_odds)
        information = np.maximum(tested * risk * (1 - risk), 1e-9)
        working = log_odds + (positive - tested * risk) / information
        noise = 1 / information + own
        scaled = loadings / np.sqrt(noise)
        precision = np.eye(len(loadings)) + scaled @ scaled.T
        factor = cho_factor(precision, lower=True, check_finite=False)

        errors = (working - predictions).T
        means = cho_solve(factor, loadings @ (errors / noise[:, None]), check_finite=False)
        left = errors - loadings.T @ means
        whitened = np.vstack([left / np.sqrt(noise)[:, None], means]).T
        weights = least_squares_weights(whitened, np.zeros(whitened.shape[1]))
        step = working - left @ weights / (noise * information) - log_odds
        log_odds = log_odds + step.clip(-2, 2)
        if np.abs(step).max() < 0.01:
            break
    mean, departures = means @ weights, left @ weights / noise
    log_evidence = (
        positive @ log_odds
        - tested @ np.logaddexp(0, log_odds)
        - (mean @ mean + own @ departures**2 + np.log(noise * information).sum()) / 2
        - np.log(np.diag(factor[0])).sum()
    )
    return _Mode(log_odds, weights, mean, precision, float(log_evidence))
