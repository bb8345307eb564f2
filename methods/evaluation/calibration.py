"""The line that relates what happened to what was predicted, with intervals that count groups."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.evaluation.intervals import (
    Interval,
    clustered_variance,
    critical_value,
    interval,
)
from fanfold.methods.learners.penalised import Penalty, Problem, binomial_loss, with_intercept
from fanfold.methods.outcomes.losses import Loss, squared_loss
from fanfold.methods.outcomes.outcome import Risk

_NO_PENALTY = Penalty(0.0, 0.0)
_UNDEFINED = interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Calibration:
    """Of one column of the predictions: a risk on the scale of log odds, or a predicted value."""

    predicted: Floats
    observed: Floats
    weights: Floats | None
    """Those of the `Risk`. None for a value."""
    groups: Ints

    @classmethod
    def of_risk(cls, risk: Risk, predictions: Floats, groups: Ints) -> "Calibration":
        return cls(predictions[:, risk.column], risk.cases.astype(float), risk.weights, groups)

    def __getitem__(self, rows: Ints) -> "Calibration":
        weights = None if self.weights is None else self.weights[rows]
        return Calibration(self.predicted[rows], self.observed[rows], weights, self.groups[rows])

    @property
    def scores(self) -> Floats:
        if self.weights is None:
            return self.predicted
        return logit(np.clip(self.predicted, 1e-6, 1 - 1e-6))

    def in_the_large(self) -> Interval:
        """What must be added to every score for the mean prediction to be right."""
        return self._fit(np.ones((len(self.scores), 1), order="F"), self.scores)[0]

    def slope(self) -> Interval:
        """Under 1 if the predictions are too extreme."""
        return self._line()[1]

    def line(self) -> tuple[float, float]:
        """The intercept and the slope that recalibrate the scores."""
        level, slope = (each["estimate"] for each in self._line())
        return level - slope * float(self.scores.mean()), slope

    def recalibrated(self, folds: Ints) -> Floats:
        """Each row's prediction, put through the line of the other folds."""
        scores = self.scores.copy()
        for fold in np.unique(folds):
            intercept, slope = self[np.flatnonzero(folds != fold)].line()
            scores[folds == fold] = intercept + slope * scores[folds == fold]
        return scores if self.weights is None else expit(scores)

    def squared_error(self, predicted: Floats) -> float:
        weights = 1.0 if self.weights is None else self.weights
        return float(np.mean(weights * (predicted - self.observed) ** 2))

    def _line(self) -> list[Interval]:
        if len(self.scores) < 3 or not (spread := float(self.scores.std())) > 1e-12:
            return [_UNDEFINED, _UNDEFINED]
        units = (self.scores - self.scores.mean()) / spread
        level, slope = self._fit(with_intercept(units[:, None]), 0.0)
        return [
            level,
            interval(slope["estimate"] / spread, slope["low"] / spread, slope["high"] / spread),
        ]

    def _fit(self, terms: Floats, offset: Floats | float) -> list[Interval]:
        """With the sandwich variance, each residual enlarged for its leverage."""
        loss: Loss = squared_loss if self.weights is None else partial(binomial_loss, self.weights)
        known = self.observed if self.weights is None else self.observed[self.weights > 0]
        if len(np.unique(known)) < 2:
            return [_UNDEFINED] * terms.shape[1]
        problem = Problem(terms, self.observed, loss, offset)
        point = problem.solve(_NO_PENALTY, np.zeros(terms.shape[1]), 1e-12)
        total, residual, curvature = loss(problem.scores(point), self.observed)
        if self.weights is not None and total < 1e-3:  # The classes are separated.
            return [_UNDEFINED] * terms.shape[1]
        reach = terms @ np.linalg.pinv(terms.T * curvature @ terms)
        leverage = curvature * np.einsum("ij,ij->i", reach, terms)
        influences = reach.T * residual / np.maximum(1 - leverage, 1e-3)
        errors = np.sqrt([clustered_variance(each, self.groups) for each in influences])
        if self.weights is not None:
            # Where few are misjudged the residuals show too little, so the model's own is a floor.
            errors = np.maximum(errors, np.sqrt(curvature @ reach**2))
        margins = critical_value(self.groups) * errors
        return list(map(interval, point, point - margins, point + margins))
