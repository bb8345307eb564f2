"""The whole model: three learners, their weights, the spatial field and the forest."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

from fanfold.methods.common.arrays import Floats
from fanfold.methods.small_areas.binomial_counts import mean_prevalence
from fanfold.methods.small_areas.field_variances import regression_terms
from fanfold.methods.small_areas.prevalence_learners import LEARNERS, PrevalenceLearners, Trees
from fanfold.methods.small_areas.spatial_field import Field, on_globe

COMPONENTS = (*LEARNERS, "random_forest")
MOMENTS = ("mean", "sd", "forest_shift", "extrapolation_sd")
"""Of the log odds. The last two count as further errors, each shared by all cells."""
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
class Scaling:
    medians: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, values: Floats) -> "Scaling":
        medians = np.ma.median(np.ma.masked_invalid(values), axis=0).filled(0)
        filled = np.where(np.isnan(values), medians, values)
        varies = np.ptp(filled, axis=0) > 0
        return cls(medians, filled.mean(axis=0), np.where(varies, filled.std(axis=0), np.inf))

    def design(self, values: Floats) -> Floats:
        """Standardised, with the median for a blank."""
        return (np.where(np.isnan(values), self.medians, values) - self.centre) / self.spread


@dataclass(frozen=True)
class PrevalenceStack:
    geometry: Geometry
    scaling: Scaling
    learners: PrevalenceLearners
    weights: Floats
    intercept: float
    field: Field
    forest: Trees | None
    forest_share: float
    effects: Floats
    """For time and each covariate: how far one SD of it moves the log odds."""

    def components(self, values: Floats) -> Floats:
        """`COMPONENTS` × rows of prevalences."""
        design = self.scaling.design(values)
        return np.vstack([expit(self.learners.predict(design)), self._forest(design)])

    def log_odds(self, values: Floats) -> Floats:
        """`MOMENTS` × rows. A row with no place, or no time, is NaN."""
        result = np.full((len(MOMENTS), len(values)), np.nan)
        placed = np.flatnonzero(~np.isnan(self.geometry.places(values)).any(axis=1))
        for start in range(0, len(placed), ROWS_AT_ONCE):
            rows = placed[start : start + ROWS_AT_ONCE]
            result[:3, rows] = self._moments(values[rows])
            result[3, rows] = np.linalg.norm(self.departures(values[rows]) * self.effects, axis=1)
        return result

    def terms(self, values: Floats) -> Floats:
        """Those of the field's regression."""
        learners = self.learners
        terms = covariate_terms(self.scaling.design(values), learners.lowest, learners.highest)
        return terms[:, : len(self.field.kernel.term_variances)]

    def departures(self, values: Floats) -> Floats:
        """Rows × [time, covariates]: the SDs beyond the surveyed range, or 1 for a blank."""
        design = self.scaling.design(values)
        beyond = np.abs(design - design.clip(self.learners.lowest, self.learners.highest))
        return np.where(np.isnan(values), 1, beyond)[:, 2:]

    def _moments(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        design = self.scaling.design(values)
        mean, variance = self.field.predict(self.geometry.places(values), self.terms(values))
        mean += self.intercept + self.weights @ self.learners.predict(design)
        sd, shift = np.sqrt(variance), np.zeros(len(values))
        if self.forest_share:
            # The log odds are moved until their mean prevalence is the blend's.
            own = mean_prevalence(mean, sd)
            wanted = logit(own + self.forest_share * (self._forest(design) - own))
            for _ in range(4):
                shift += wanted - logit(mean_prevalence(mean + shift, sd))
        return mean + shift, sd, shift

    def _forest(self, design: Floats) -> Floats:
        assert self.forest is not None
        start = self.forest.start
        return self.forest.predict(design).clip(start / 20, 1 - (1 - start) / 20)


def covariate_terms(design: Floats, lowest: Floats, highest: Floats) -> Floats:
    """Of time and the covariates. A value beyond the surveyed range counts as at its end."""
    scaled = (design - lowest) / np.where(highest > lowest, highest - lowest, 1)
    return regression_terms(scaled[:, 2:].clip(0, 1))


def total_sd(log_odds: Floats) -> Floats:
    return np.linalg.norm(log_odds[1:], axis=0)


def prevalences(log_odds: Floats) -> dict[str, Floats]:
    """The mean and the 95% interval, from `PrevalenceStack.log_odds`.

    Extrapolation widens the interval only: in the mean, it would draw every estimate towards 50%.
    """
    mean, sd = log_odds[:2]
    margin = ndtri(0.975) * total_sd(log_odds)
    return {
        "prevalence": mean_prevalence(mean, sd),
        "low": expit(mean - margin),
        "high": expit(mean + margin),
    }
