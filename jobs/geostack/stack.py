"""The whole model: three learners, their weights and the spatial field."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit, ndtri

from fanfold.methods.arrays import Floats
from fanfold.methods.preparation.design import PREPARATION_TYPES, Preparation
from fanfold.methods.small_areas.prevalence_learners import LEARNER_TYPES, PrevalenceLearners
from fanfold.methods.small_areas.spatial_field import Field, Kernel, on_globe

ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class Geometry:
    """How to read `values`: rows × [two coordinates, time if there is any, covariates]."""

    degrees: bool
    timed: bool
    origin: float
    """The first time surveyed."""

    def places(self, values: Floats) -> Floats:
        """Kilometres, then time."""
        space = on_globe(values[:, :2]) if self.degrees else values[:, :2] / 1000
        time = values[:, 2] - self.origin if self.timed else np.zeros(len(values))
        return np.column_stack([space, time])


@dataclass(frozen=True)
class Stack:
    geometry: Geometry
    preparation: Preparation
    learners: PrevalenceLearners
    weights: Floats
    field: Field

    def each(self, values: Floats) -> Floats:
        """Learners × rows of log odds."""
        return self.learners.predict(self.preparation.apply(values))

    def log_odds(self, values: Floats) -> Floats:
        """Their mean and their SD, 2 × rows."""
        result = np.empty((2, len(values)))
        for start in range(0, len(values), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            mean, variance = self.field.predict(self.geometry.places(values[rows]))
            result[:, rows] = self.weights @ self.each(values[rows]) + mean, np.sqrt(variance)
        return result


STACK_TYPES = (Stack, Geometry, Field, Kernel, *LEARNER_TYPES, *PREPARATION_TYPES)


def prevalences(log_odds: Floats) -> dict[str, Floats]:
    """The mean and the 95% interval, from `Stack.log_odds`."""
    mean, sd = log_odds
    nodes, weights = hermegauss(20)
    expected = sum(w * expit(mean + sd * z) for z, w in zip(nodes, weights, strict=True))
    reach = ndtri(0.975) * sd
    return {
        "prevalence": expected / weights.sum(),
        "low": expit(mean - reach),
        "high": expit(mean + reach),
    }
