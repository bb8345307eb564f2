"""Binomial counts as normal observations of their log odds, by expectation propagation.

Laplace's approximation is biased and too narrow where a survey has few positives or few people.
Expectation propagation matches the moments of each count's exact posterior (Minka 2001).
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit, logit

from fanfold.methods.common.arrays import Floats

_NODES, _WEIGHTS = hermegauss(20)
_STEP = 0.7
"""All counts are updated at once, so a full step would overshoot."""


@dataclass(frozen=True)
class NormalApproximation:
    positive: Floats
    tested: Floats
    log_odds: Floats
    precision: Floats

    @classmethod
    def first(cls, positive: Floats, tested: Floats) -> "NormalApproximation":
        pooled = expit(pooled_log_odds(positive, tested))
        share = (positive + pooled) / (tested + 1)
        return cls(positive, tested, logit(share), tested * share * (1 - share))

    def leave_one_out(self, scores: Floats, inverse_diagonal: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of each count's log odds, given all of the other counts.

        With C the covariance of the observations, `scores` is C⁻¹ × their residuals and
        `inverse_diagonal` is the diagonal of C⁻¹ (Rasmussen and Williams 2006, section 5.4.2).
        """
        variance = np.maximum(1 / inverse_diagonal - 1 / self.precision, 1e-6)
        return self.log_odds - scores / inverse_diagonal, variance

    def improved(self, scores: Floats, inverse_diagonal: Floats) -> "NormalApproximation":
        mean, variance = self.leave_one_out(scores, inverse_diagonal)
        # The nodes follow the present posterior, which a large survey makes very narrow.
        spread = 1 / (1 / variance + self.precision)
        centre = spread * (mean / variance + self.precision * self.log_odds)
        points = centre + np.sqrt(1.5 * spread) * _NODES[:, None]
        logs = self.positive * points - self.tested * np.logaddexp(0, points)
        logs += (_NODES[:, None] ** 2 - (points - mean) ** 2 / variance) / 2
        weights = _WEIGHTS[:, None] * np.exp(logs - logs.max(axis=0))
        exact_mean = np.average(points, 0, weights)
        exact_variance = np.maximum(np.average((points - exact_mean) ** 2, 0, weights), spread / 9)
        precision = np.maximum(1 / exact_variance - 1 / variance, 1e-4)
        weighted = exact_mean * (precision + 1 / variance) - mean / variance
        precision = _STEP * precision + (1 - _STEP) * self.precision
        weighted = _STEP * weighted + (1 - _STEP) * self.precision * self.log_odds
        return NormalApproximation(self.positive, self.tested, weighted / precision, precision)


def pooled_log_odds(positive: Floats, tested: Floats) -> float:
    return float(logit((positive.sum() + 0.5) / (tested.sum() + 1)))


def mean_prevalence(mean: Floats, sd: Floats) -> Floats:
    """Of normal log odds."""
    return _WEIGHTS @ expit(mean + sd * _NODES[:, None]) / _WEIGHTS.sum()
