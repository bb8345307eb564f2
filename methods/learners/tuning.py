"""Choosing a penalty by held-out loss, for each response of an outcome."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.resampling import dense_codes
from fanfold.methods.learners.penalised import Penalty, Problem, calibration_line, with_intercept
from fanfold.methods.outcomes.losses import Loss, Response, squared_loss

# From a fit on every row and its penalty: each row's score from a fit that did not see it.
HeldOut = Callable[[Floats, Penalty], Floats]

# Newton's method converges quadratically: a step that gains this share leaves almost nothing.
_TOLERANCE = 0.03


def problems_of(design: Floats, rows: Rows) -> list[Problem]:
    """One for each response, on top of the baseline's scores if there is a baseline."""
    terms, responses = with_intercept(design), rows.outcome.responses(rows.batch)
    offsets = rows.baseline.scores(rows).T if rows.baseline else [0.0] * len(responses)
    return [Problem(terms, *each, offset) for each, offset in zip(responses, offsets, strict=True)]


@dataclass(frozen=True)
class Search:
    path: Callable[[Problem], Iterable[Penalty]]
    """The penalties to try, strongest first."""
    patience: int
    """The search ends when this many in a row have brought no gain."""
    calibrate: bool
    """Whether the fit is rescaled to suit its held-out scores. Least squares never is."""
    folds: Ints | None = None
    """For real refits, in place of the one-step estimate of leaving out each group."""
    surrogate: Loss | None = None
    """The loss that is minimised, if it is not the problem's own."""

    def fit(
        self, problems: Iterable[Problem], groups: Ints, synthetic: int = 0
    ) -> tuple[Floats, Floats]:
        """Terms × problems of coefficients, and rows × problems of held-out scores less offsets."""
        points, scores = zip(
            *(self._fit(each, groups, synthetic) for each in problems), strict=True
        )
        return np.column_stack(points), np.column_stack(scores)

    def _fit(self, given: Problem, groups: Ints, synthetic: int) -> tuple[Floats, Floats]:
        problem = replace(given, loss=self.surrogate or given.loss)
        # SMOTE's rows echo their neighbours, so among them the weakest penalty always looks best.
        count = len(groups) - synthetic
        real = replace(problem, terms=problem.terms[:count], target=problem.target[:count])
        penalty, point, held_out = self._walk(real, groups[:count])
        held_out = held_out - problem.offset
        if synthetic:
            # A penalty shrinks as much again only if it grows with the loss's curvature.
            growth = _variation(problem.target) / _variation(real.target)
            return problem.solve(penalty.scaled(growth), point), held_out
        if not self.calibrate or given.loss is squared_loss:
            return point, held_out
        response = Response(given.target, given.loss)
        intercept, slope = calibration_line(held_out, response, given.offset)
        calibrated = np.append(intercept + slope * point[0], slope * point[1:])
        return calibrated, intercept + slope * held_out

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
        return scores + problem.offset

    return held_out


def _loss_on(
    kept: Mask, loss: Loss, scores: Floats, target: Numbers
) -> tuple[float, Floats, Floats]:
    """The loss of some rows only, which spares a copy of a wide table for each fold."""
    residual, curvature = np.zeros((2, len(kept)))
    value, residual[kept], curvature[kept] = loss(scores[kept], target[kept])
    return value, residual, curvature


def _variation(indicator: Floats) -> float:
    """The sum of squares, taken as no less than a single case would give."""
    return max(float(indicator.var()) * len(indicator), 0.5)
