"""Choosing a penalty by held-out loss, for each target of a task."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.resampling import dense_codes
from fanfold.methods.learners.penalised import (
    Loss,
    Penalty,
    Problem,
    platt_scaling,
    squared_loss,
    with_intercept,
)
from fanfold.methods.learners.task import Task

# From a fit on every row and its penalty: each row's score from a fit that did not see it.
HeldOut = Callable[[Floats, Penalty], Floats]

# Newton's method converges quadratically: a step that gains this share leaves almost nothing.
_TOLERANCE = 0.03


@dataclass(frozen=True)
class Search:
    class_loss: Loss
    """A continuous outcome has the squared loss."""
    path: Callable[[Problem], Iterable[Penalty]]
    """The penalties to try, strongest first."""
    patience: int
    """The search ends when this many in a row have brought no gain."""
    calibrate: bool
    folds: Ints | None = None
    """For real refits, in place of the one-step estimate of leaving out each group."""

    def fit(self, design: Floats, task: Task) -> Floats:
        """(Intercept and columns) × targets."""
        terms, loss = with_intercept(design), self.class_loss if task.classes else squared_loss
        problems = (Problem(terms, target, loss) for target in task.targets.T)
        return np.column_stack([self._fit_target(problem, task) for problem in problems])

    def _fit_target(self, problem: Problem, task: Task) -> Floats:
        # SMOTE's rows echo their neighbours, so among them the weakest penalty always looks best.
        real = Problem(problem.terms[task.real], problem.target[task.real], problem.loss)
        penalty, point, held_out = self._walk(real, task.groups[task.real])
        if task.synthetic:
            # A penalty shrinks as much again only if it grows with the loss's curvature.
            growth = _variation(problem.target) / _variation(real.target)
            return problem.solve(penalty.scaled(growth), point)
        if not (self.calibrate and task.classes):
            return point
        intercept, slope = platt_scaling(held_out, problem.target)
        return np.append(intercept + slope * point[0], slope * point[1:])

    def _walk(self, problem: Problem, groups: Ints) -> tuple[Penalty, Floats, Floats]:
        """The penalty with the least held-out loss, its coefficients and its held-out scores."""
        held_out: HeldOut = partial(problem.held_out_scores, groups=dense_codes(groups))
        if self.folds is not None:
            held_out = cross_validating(problem, self.folds)
        point: Floats = np.zeros(problem.terms.shape[1])
        tried, risks = [], []
        for penalty in self.path(problem):
            point = problem.solve(penalty, point, _TOLERANCE)
            scores = held_out(point, penalty)
            tried.append((penalty, point, scores))
            risks.append(problem.loss(scores, problem.target)[0])
            if len(risks) - np.argmin(risks) > self.patience:
                break
        return tried[np.argmin(risks)]


def cross_validating(problem: Problem, folds: Ints) -> HeldOut:
    """Real refits, each starting from its fold's last."""
    points = np.zeros((folds.max() + 1, problem.terms.shape[1]))

    def held_out(_: Floats, penalty: Penalty) -> Floats:
        scores = np.empty(len(folds))
        for fold in range(len(points)):
            kept = folds != fold
            without = replace(problem, loss=partial(_loss_on, kept, problem.loss))
            points[fold] = without.solve(penalty.scaled(kept.mean()), points[fold], _TOLERANCE)
            scores[~kept] = problem.terms[~kept] @ points[fold]
        return scores

    return held_out


def _loss_on(
    kept: Mask, loss: Loss, scores: Floats, target: Floats
) -> tuple[float, Floats, Floats]:
    """The loss of some rows only, which spares a copy of a wide table for each fold."""
    residual, curvature = np.zeros((2, len(kept)))
    value, residual[kept], curvature[kept] = loss(scores[kept], target[kept])
    return value, residual, curvature


def _variation(indicator: Floats) -> float:
    """The sum of squares, taken as no less than a single case would give."""
    return max(float(indicator.var()) * len(indicator), 0.5)
