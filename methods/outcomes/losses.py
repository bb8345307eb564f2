"""Losses on the scale of a linear predictor, which is called a score here."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fanfold.methods.common.arrays import Floats, Numbers
from fanfold.methods.outcomes.cox import cox_loss

# From (scores, target): the total loss, and by row its negative slope and its curvature.
Loss = Callable[[Floats, Numbers], tuple[float, Floats, Floats]]


class Response(NamedTuple):
    """One regression that an outcome calls for: a number, a class or a cause of failure."""

    target: Numbers
    """Its first axis is the rows."""
    function: Loss

    @property
    def logistic(self) -> bool:
        return self.function is logistic_loss

    @property
    def stratified(self) -> bool:
        """If so, adding a number to the scores of a whole batch leaves the loss as it was."""
        return self.function is cox_loss

    def loss(self, scores: Floats) -> tuple[float, Floats, Floats]:
        """The total loss, and each row's residual and curvature."""
        return self.function(scores, self.target)


def squared_loss(scores: Floats, target: Floats) -> tuple[float, Floats, Floats]:
    residual = target - scores
    return float(residual @ residual) / 2, residual, np.ones(len(target))


def logistic_loss(scores: Floats, target: Floats) -> tuple[float, Floats, Floats]:
    risk = expit(scores)
    return np.logaddexp(0, scores).sum() - target @ scores, target - risk, risk * (1 - risk)
