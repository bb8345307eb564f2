"""Design-based 95% intervals for a stratified sample of clusters, by Taylor linearisation."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, stdtrit

from fanfold.methods.common.arrays import Floats, Ints

_UPPER = 0.975


def effective_size(weights: Floats) -> float:
    """Kish's: the number of equally weighted people who would be as informative."""
    return float(weights.sum() ** 2 / (weights @ weights))


@dataclass(frozen=True)
class Domain:
    """Some of a survey's people. Clusters that hold none of them still count in the variance."""

    values: Floats
    weights: Floats
    cluster: Ints
    stratum: Ints
    """The sampling stratum of each person."""
    clusters_in: Ints
    """For each sampling stratum, its clusters in the whole survey."""

    def mean_interval(self) -> tuple[float, float]:
        mean, variance = self._mean(self.values)
        margin = self._critical * variance**0.5
        return mean - margin, mean + margin

    def share_above(self, threshold: float) -> tuple[float, float, float]:
        """The observed share, and its interval (Korn and Graubard 1998)."""
        share, variance = self._mean(1.0 * (self.values > threshold))
        share = min(share, 1)
        return share, *self._beta_limits(share, self._size(share, variance))

    def quantile(self, probability: float) -> tuple[float, float, float]:
        """The observed quantile, and those at the limits of the share below it (Woodruff 1952)."""
        observed = self._observed(probability)
        size = self._size(*self._mean(1.0 * (self.values <= observed)))
        low, high = self._beta_limits(probability, size)
        return observed, self._observed(low), self._observed(high)

    def _observed(self, probability: float) -> float:
        return float(
            np.quantile(self.values, probability, weights=self.weights, method="inverted_cdf")
        )

    def _mean(self, values: Floats) -> tuple[float, float]:
        """The weighted mean and its variance. A stratum of one cluster is set against the mean."""
        shares = self.weights / self.weights.sum()
        mean = shares @ values
        _, first, cluster = np.unique(self.cluster, return_index=True, return_inverse=True)
        totals = np.bincount(cluster, shares * (values - mean))
        counts = self.clusters_in
        sums, squares = (
            np.bincount(self.stratum[first], x, len(counts)) for x in (totals, totals**2)
        )
        spread = (counts * squares - sums**2) / np.maximum(counts - 1, 1)
        return float(mean), float(np.where(counts > 1, spread, squares).clip(0).sum())

    @property
    def _critical(self) -> float:
        paired = self.clusters_in[np.unique(self.stratum)] > 1
        return float(stdtrit(max(len(np.unique(self.cluster)) - paired.sum(), 1), _UPPER))

    def _size(self, share: float, variance: float) -> float:
        """Of a simple random sample that would give an interval as wide."""
        count, spread = len(self.values), share * (1 - share)
        size = (
            spread / variance if spread > 1e-12 and variance > 0 else effective_size(self.weights)
        )
        return min(size, count) * float(stdtrit(count - 1, _UPPER) / self._critical) ** 2

    @staticmethod
    def _beta_limits(share: float, size: float) -> tuple[float, float]:
        def lower(part: float) -> float:
            events = part * size
            return float(betaincinv(events, size - events + 1, 1 - _UPPER)) if part > 1e-12 else 0.0

        return lower(share), 1 - lower(1 - share)
