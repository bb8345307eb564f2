"""Measures of how good predictions are. An outcome makes them, for its own rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.evaluation.intervals import (
    Interval,
    bounded_mean,
    clustered_variance,
    critical_value,
    interval,
)


class Estimate(NamedTuple):
    """A measure's value on one dealing of the rows into folds."""

    value: float
    by_fold: Floats
    """NaN for a fold in which it is undefined."""
    influence: Floats
    """Each row's part in the error of `value`."""


class Measure(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def no_information(self) -> float:
        """Its value when every row is given the same, best, prediction."""

    def estimate(self, predictions: Floats, folds: Ints, batch: Ints) -> Estimate:
        """Rows are only ever compared with others of their own fold and batch."""

    def limits(
        self, estimates: list[Estimate], folds: Ints, batch: Ints, groups: Ints, inflation: float
    ) -> Interval:
        """The mean of some repeats with its 95% interval. `folds` are those of the first."""


def mean_of(estimates: list[Estimate]) -> tuple[float, Floats]:
    """The value and the influences, over the repeats in which the measure is defined."""
    defined = [each for each in estimates if not np.isnan(each.value)] or estimates
    return (
        float(np.mean([each.value for each in defined])),
        np.mean([each.influence for each in defined], axis=0),
    )


@dataclass(frozen=True)
class MeanScore:
    """The mean over rows of a score from 0 to about `most`."""

    title: str
    by_row: Callable[[Floats], Floats]
    most: float
    no_information: float

    def estimate(self, predictions: Floats, folds: Ints, batch: Ints) -> Estimate:
        scores = self.by_row(predictions)
        mean = float(scores.mean())
        return Estimate(mean, _means(scores, folds), (scores - mean) / len(scores))

    def limits(
        self, estimates: list[Estimate], folds: Ints, batch: Ints, groups: Ints, inflation: float
    ) -> Interval:
        value, influence = mean_of(estimates)
        scores = np.maximum(value + len(influence) * influence, 0)
        most = max(self.most, scores.max())  # Weights for censoring can take a row past it.
        scaled = bounded_mean(scores / most, groups, inflation)
        return interval(value, most * scaled["low"], min(most * scaled["high"], self.most))


@dataclass(frozen=True)
class RootMeanSquare:
    """Its interval is symmetric in the logarithm of the squared error."""

    observed: Floats
    title = "Root mean squared error"

    @property
    def no_information(self) -> float:
        return float(self.observed.std())

    def estimate(self, predictions: Floats, folds: Ints, batch: Ints) -> Estimate:
        errors = (predictions[:, 0] - self.observed) ** 2
        value = float(np.sqrt(errors.mean()))
        influence = value / 2 * (_shares(errors) - 1 / len(errors))
        return Estimate(value, np.sqrt(_means(errors, folds)), influence)

    def limits(
        self, estimates: list[Estimate], folds: Ints, batch: Ints, groups: Ints, inflation: float
    ) -> Interval:
        value, influence = mean_of(estimates)
        # A few rows seldom show the tail of the errors, so assume no less than normal ones have.
        # With ten subjects or fewer, they cannot show how far a subject's errors agree either.
        subjects = groups.max() + 1
        least = max(0.5 / len(groups), min(0.5, 5 / subjects) / subjects)
        factor = _factor(influence / max(value, 1e-300), least, groups, inflation)
        return interval(value, value / factor, value * factor)


@dataclass(frozen=True)
class ExplainedVariance:
    """R². With batches, it is the share of the variance within them."""

    observed: Floats
    title = "R²"
    no_information = 0.0

    def estimate(self, predictions: Floats, folds: Ints, batch: Ints) -> Estimate:
        errors = predictions[:, 0] - self.observed
        if np.ptp(batch):
            errors = errors - _means(errors, batch)[batch]
        errors, spread = errors**2, (self.observed - _means(self.observed, batch)[batch]) ** 2
        unexplained = errors.sum() / spread.sum() if spread.any() else np.nan
        by_fold = 1 - _means(errors, folds) / max(spread.mean(), 1e-300)
        return Estimate(1 - unexplained, by_fold, unexplained * (_shares(spread) - _shares(errors)))

    def limits(
        self, estimates: list[Estimate], folds: Ints, batch: Ints, groups: Ints, inflation: float
    ) -> Interval:
        value, influence = mean_of(estimates)
        unexplained = max(1 - value, 1e-300)
        # With nothing to explain, the error is that of estimating a mean and a few slopes.
        least = max(4 * max(value, 0) / len(groups), (4 / (groups.max() + 1)) ** 2)
        factor = _factor(influence / unexplained, least, groups, inflation)
        return interval(value, 1 - unexplained * factor, 1 - unexplained / factor)


def _factor(influence: Floats, least: float, groups: Ints, inflation: float) -> float:
    """What an estimate is multiplied and divided by, given the influences on its logarithm."""
    variance = max(clustered_variance(influence, groups), least)
    return float(np.exp(critical_value(groups) * np.sqrt(inflation * variance)))


def _means(values: Floats, codes: Ints) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.bincount(codes, values) / np.bincount(codes)


def _shares(values: Floats) -> Floats:
    return values / max(values.sum(), 1e-300)
