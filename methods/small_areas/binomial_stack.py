"""Binomial counts whose log odds are a convex mix of predictions plus a Gaussian process."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from fanfold.methods.common.arrays import Floats
from fanfold.methods.learners.convex import least_squares_weights
from fanfold.methods.small_areas.binomial_counts import (
    NormalApproximation,
    mean_prevalence,
    pooled_log_odds,
)
from fanfold.methods.small_areas.field_variances import fit_kernel
from fanfold.methods.small_areas.spatial_field import Field, choose_knots

STEPS = 10
EQUAL_SHARE = 0.5
"""The weights are taken this far towards equal ones, since the best weights are noisy."""
PRIOR_SHARE, PRIOR_SHARE_SD = 0.4, 0.2
"""Of a second model in a blend, before the data are seen."""


@dataclass(frozen=True)
class BinomialStack:
    weights: Floats
    """Of each learner. What they leave of 1 is the weight of the pooled log odds."""
    field: Field
    left_out: Floats
    """The prevalence expected of each survey, given all of the others."""


def fit_binomial_stack(
    predictions: Floats, places: Floats, terms: Floats, positive: Floats, tested: Floats
) -> BinomialStack:
    """`predictions` is learners × rows of out-of-fold log odds.

    The variances are those of the model without the learners. Learners that are fitted to the
    same surveys hide their own error from the residuals, most of all where sites are clustered.
    """
    kernel, knots = fit_kernel(places, terms, positive, tested), choose_knots(places)
    loadings, own = kernel.loadings(places, terms, knots)
    counts, centre = NormalApproximation.first(positive, tested), pooled_log_odds(positive, tested)
    posterior = _LowRankCovariance(loadings, own + 1 / counts.precision)
    for _ in range(STEPS):
        counts = counts.improved(posterior.scores(counts.log_odds - centre), posterior.diagonal)
        posterior = _LowRankCovariance(loadings, own + 1 / counts.precision)

    residuals = counts.log_odds - np.vstack([predictions, np.full(len(places), centre)])
    scores = np.array([posterior.scores(each) for each in residuals])
    whitened = np.hstack([scores * np.sqrt(posterior.noise), scores @ loadings.T])
    best = least_squares_weights(whitened, np.zeros(whitened.shape[1]))
    weights = (1 - EQUAL_SHARE) * best + EQUAL_SHARE / len(best)
    mean, variance = counts.leave_one_out(weights @ scores, posterior.diagonal)
    field = Field.of(kernel, knots, loadings @ (weights @ scores), posterior.precision)
    return BinomialStack(weights[:-1], field, mean_prevalence(mean, np.sqrt(variance)))


def blend_share(first: Floats, second: Floats, observed: Floats) -> float:
    """The share of `second` in a blend of held-out predictions: least squares, with a prior."""
    apart, errors = second - first, observed - first
    size = apart @ apart + 1e-300
    share = errors @ apart / size
    variance = np.sum(((errors - share * apart) * apart / size) ** 2)
    trust = PRIOR_SHARE_SD**2 / (PRIOR_SHARE_SD**2 + variance)
    return float(np.clip(PRIOR_SHARE + trust * (share - PRIOR_SHARE), 0, 1))


class _LowRankCovariance:
    """For observations whose covariance C is loadingsᵀ loadings + diag(noise)."""

    def __init__(self, loadings: Floats, noise: Floats) -> None:
        scaled = loadings / np.sqrt(noise)
        self.noise, self.precision = noise, np.eye(len(loadings)) + scaled @ scaled.T
        root = np.linalg.cholesky(self.precision)
        self._explained = solve_triangular(root, loadings / noise, lower=True, check_finite=False)
        self.diagonal = 1 / noise - np.einsum("kr,kr->r", self._explained, self._explained)
        """Of C⁻¹."""

    def scores(self, residuals: Floats) -> Floats:
        """C⁻¹ × residuals."""
        return residuals / self.noise - self._explained @ residuals @ self._explained
