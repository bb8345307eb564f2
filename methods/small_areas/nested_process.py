"""Gaussian processes over time, nested down a hierarchy, with fixed effects.

Each unit's curve is its parent's curve plus a process of its own; only the last tier, the series,
is observed. One pass up the tree and one down give the exact posterior, in time proportional to
the number of series. Arrays are series × years, with columns on a last axis.
"""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.small_areas.hierarchy import Parents, sum_to_parents

LENGTH_SCALES = (2, 6, 18)
"""Of the Matérn terms, in steps between years. Their variances say which the data call for."""


def time_kernels(years: Floats) -> Floats:
    """The terms of each tier's covariance: yearly shocks, a level, a slope, and curves.

    One curve is as rough as a random walk, and the others are smooth.
    """
    step = np.median(np.diff(years)) if len(years) > 1 else 1.0
    apart = np.abs(years[:, None] - years) / step
    scaled = (years - years.mean()) / (years.std() or 1.0)
    curves = [np.exp(-apart / LENGTH_SCALES[-1])]
    curves += [_matern(apart / length) for length in LENGTH_SCALES]
    return np.array([np.eye(len(years)), np.ones_like(apart), np.outer(scaled, scaled), *curves])


@dataclass(frozen=True)
class Uncertainty:
    variance: Floats
    """Of the posterior, in each cell."""
    score_covariances: Floats
    """For each tier, the covariance of its units' scores (see `scores`), summed over them."""


class NestedProcess:
    """The posterior, as a linear map of observations that have the given precision."""

    def __init__(
        self, parents: Parents, kernels: Floats, precision: Floats, design: Floats, ridge: float
    ) -> None:
        self.parents, self.kernels, self.precision, self.ridge = parents, kernels, precision, ridge
        self._kept: dict[int, Floats] = {}
        self._passed: dict[int, Floats] = {}
        self._absorb_tiers()
        self._unexplained = design - self._smooth(design)
        self.information = _flat(design).T @ _flat(self._unexplained * precision[..., None])
        """Of the fixed effects, with the processes integrated out."""
        self.information += ridge * np.eye(design.shape[-1])

    def evidence(self, observed: Floats) -> Floats:
        """The right-hand sides of the fixed effects' normal equations."""
        return _flat(self._unexplained).T @ _flat(observed * self.precision[..., None])

    def mean(self, observed: Floats, effects: Ints | None = None) -> Floats:
        """The posterior mean for each column, with all of the fixed effects or only these."""
        evidence = self.evidence(observed)
        used = np.arange(len(evidence)) if effects is None else effects
        coefficients = np.zeros_like(evidence)
        coefficients[used] = np.linalg.solve(self.information[np.ix_(used, used)], evidence[used])
        fixed = _flat(self._unexplained) @ coefficients
        return self._smooth(observed) + fixed.reshape(observed.shape)

    def scores(self, residuals: Floats) -> list[Floats]:
        """For each tier, precision × residual summed over the series of each of its units."""
        totals: list[Floats] = [residuals * self.precision[..., None]]
        for tier in range(len(self.parents) - 1, 0, -1):
            totals.append(sum_to_parents(self.parents, tier, totals[-1]))
        return totals[::-1]

    def uncertainty(self) -> Uncertainty:
        root = np.linalg.cholesky(np.linalg.inv(self.information))
        fixed = (_flat(self._unexplained) @ root).reshape(self._unexplained.shape)
        score_covariances = np.array([-outer_sum(scores) for scores in self.scores(fixed)])
        covariance = np.zeros_like(self.kernels[:1])
        for tier, parent in enumerate(self.parents):
            kept, passed, above = self._kept[tier], self._passed[tier], covariance[parent]
            score_covariances[tier] += passed.sum(axis=0) - _flat(passed).T @ _flat(above @ passed)
            covariance = (kept.mT @ above + self.kernels[tier]) @ kept
        variance = np.einsum("stt->st", covariance) + np.einsum("stp,stp->st", fixed, fixed)
        return Uncertainty(variance, score_covariances)

    def deviations(self, design: Floats, count: int, generator: np.random.Generator) -> Floats:
        """Joint draws of the posterior about its mean: the errors made on draws of the prior."""
        years = self.precision.shape[1]
        truth = np.zeros((1, years, count))
        for parent, kernel in zip(self.parents, self.kernels, strict=True):
            root = np.linalg.cholesky(kernel + 1e-10 * np.eye(years))
            truth = truth[parent] + root @ generator.standard_normal((len(parent), years, count))
        truth += design @ generator.normal(0, self.ridge**-0.5, (design.shape[-1], count))
        noise = np.where(self.precision > 0, self.precision, np.inf)[..., None] ** -0.5
        return truth - self.mean(truth + noise * generator.standard_normal(truth.shape))

    def _absorb_tiers(self) -> None:
        identity = np.eye(self.precision.shape[1])
        information: Floats = self.precision[..., None] * identity
        for tier in reversed(range(len(self.parents))):
            self._kept[tier] = np.linalg.inv(identity + information @ self.kernels[tier])
            self._passed[tier] = self._kept[tier] @ information
            information = sum_to_parents(self.parents, tier, self._passed[tier])

    def _smooth(self, columns: Floats) -> Floats:
        """The posterior mean if there were no fixed effects."""
        evidence: Floats = columns * self.precision[..., None]
        passed = {}
        for tier in reversed(range(len(self.parents))):
            passed[tier] = self._kept[tier] @ evidence
            evidence = sum_to_parents(self.parents, tier, passed[tier])
        mean = np.zeros_like(evidence)
        for tier, parent in enumerate(self.parents):
            mean = self._kept[tier].mT @ mean[parent]
            mean += self.kernels[tier] @ passed.pop(tier)
        return mean


def outer_sum(curves: Floats) -> Floats:
    """Years × years: the sum of each curve's outer product with itself."""
    flat = curves.swapaxes(0, 1).reshape(curves.shape[1], -1)
    return flat @ flat.T


def _matern(distances: Floats) -> Floats:
    """The correlation with smoothness 3/2, at distances given in length scales."""
    scaled = np.sqrt(3) * distances
    return (1 + scaled) * np.exp(-scaled)


def _flat(array: Floats) -> Floats:
    return array.reshape(-1, array.shape[-1])
