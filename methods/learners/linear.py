"""The mean, ridge regression and the elastic net: logistic for classes, each against the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fanfold.methods.arrays import Floats
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.learners.penalised import (
    Penalty,
    Problem,
    dual_coefficients,
    kernel_factor,
    logistic_loss,
)
from fanfold.methods.learners.task import Task
from fanfold.methods.learners.tuning import Search
from fanfold.methods.outcomes import coded

# Near the lasso, since ridge is a learner of its own.
_L1_SHARE = 0.95


@dataclass(frozen=True)
class Constant:
    expected: Floats

    def predict(self, design: Floats) -> Floats:
        return np.tile(self.expected, (len(design), 1))


@dataclass(frozen=True)
class Linear:
    intercepts: Floats
    slopes: Floats
    """Columns × targets."""
    logistic: bool

    def predict(self, design: Floats) -> Floats:
        scores = design @ self.slopes + self.intercepts
        return expit(scores) if self.logistic else scores


def fit_mean(task: Task) -> Constant:
    return Constant(task.targets.mean(axis=0))


def fit_ridge(task: Task) -> Linear:
    design = task.design
    rows, columns = design.shape
    penalties = [Penalty(0.0, l2) for l2 in columns * 30 / 4.0 ** np.arange(11)]
    search = Search(logistic_loss, lambda _: penalties, patience=2, calibrate=False)
    # A ridge solution lies in the span of the rows, so a wide table costs what a square one does.
    factor = kernel_factor(design @ design.T) if columns > rows else None
    fitted = search.fit(design if factor is None else factor, task)
    slopes = fitted[1:] if factor is None else design.T @ dual_coefficients(factor, fitted[1:])
    return Linear(fitted[0], slopes, task.classes > 0)


def fit_elastic_net(task: Task, generator: np.random.Generator) -> Linear:
    outcome, groups = task.outcome[task.real], task.groups[task.real]
    # In a wide table, leaving one row out changes which features are in use. One Newton step misses
    # that, and on omics data it so overstates the loss that no feature is ever let in.
    wide = task.design.shape[1] > 2 * len(outcome) and groups.any()
    folds = assign_folds(coded(outcome, task.classes), groups, 5, generator) if wide else None
    # Calibrated, since a penalty strong enough to keep noise out leaves probabilities too timid.
    search = Search(logistic_loss, _elastic_path, patience=4, calibrate=True, folds=folds)
    fitted = search.fit(task.design, task)
    return Linear(fitted[0], fitted[1:], task.classes > 0)


def _elastic_path(problem: Problem) -> list[Penalty]:
    """Down from just below the penalty at which no feature enters."""
    entry = np.abs((problem.target - problem.target.mean()) @ problem.terms).max()
    strengths = max(entry, 1e-6) * np.geomspace(0.95, 1e-3, 25)
    return [Penalty(l1, l1 * (1 / _L1_SHARE - 1)) for l1 in strengths]
