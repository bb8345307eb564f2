"""Penalised linear fits by Newton's method, and their held-out scores without refitting.

The linear learners, the SVM and Platt scaling all stand on this. One Newton step away from a fit
tells what it would have predicted for rows that it had not seen (approximate leave-one-out: Rahnama
Rad and Maleki 2020), at a small part of the cost of refitting.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse import csc_array
from scipy.special import expit

from fanfold.methods.common.arrays import Floats, Ints, Numbers
from fanfold.methods.outcomes.losses import Loss, Response

# Keeps the Hessian positive definite where the loss is flat or two columns are equal.
_JITTER = 1e-8


def binomial_loss(weights: Floats, scores: Floats, shares: Floats) -> tuple[float, Floats, Floats]:
    """The logistic loss with a weight for each row."""
    risk = expit(scores)
    total = weights @ (np.logaddexp(0, scores) - shares * scores)
    return float(total), weights * (shares - risk), weights * risk * (1 - risk)


def squared_hinge_loss(scores: Floats, target: Floats) -> tuple[float, Floats, Floats]:
    sign = 2 * target - 1
    shortfall = np.maximum(1 - sign * scores, 0)
    return float(shortfall @ shortfall) / 2, sign * shortfall, (shortfall > 0).astype(float)


def with_intercept(design: Floats) -> Floats:
    terms = np.ones((len(design), design.shape[1] + 1), order="F")
    terms[:, 1:] = design
    return terms


@dataclass(frozen=True)
class Penalty:
    """l1 · Σ|b| + l2 · Σb² / 2 over all coefficients but the first, added to the total loss."""

    l1: float
    l2: float

    def of(self, coefficients: Floats) -> float:
        slopes = coefficients[1:]
        return float((self.l1 and self.l1 * np.abs(slopes).sum()) + self.l2 * (slopes @ slopes) / 2)

    def scaled(self, factor: float) -> "Penalty":
        return Penalty(self.l1 * factor, self.l2 * factor)


@dataclass(frozen=True)
class Problem:
    terms: Floats
    """From `with_intercept`."""
    target: Numbers
    loss: Loss
    offset: Floats | float = 0.0
    """Added to each row's score."""

    def scores(self, point: Floats) -> Floats:
        return self.terms @ point + self.offset

    def null_residual(self) -> Floats:
        """The residuals, less their mean, when every coefficient is 0."""
        residual = self.loss(np.zeros(len(self.terms)) + self.offset, self.target)[1]
        return residual - residual.mean()

    def solve(self, penalty: Penalty, start: Floats, tolerance: float = 1e-4) -> Floats:
        """The coefficients, once a step gains less than `tolerance` of the objective."""
        point = start
        value, residual, curvature = self.loss(self.scores(point), self.target)
        value += penalty.of(point)
        for _ in range(50):
            step = self._step(point, residual, curvature, penalty, value * tolerance**2)
            for _ in range(30):
                moved = point + step
                reached, residual, curvature = self.loss(self.scores(moved), self.target)
                reached += penalty.of(moved)
                if reached <= value * (1 + 1e-12):
                    break
                step /= 2
            point, gained, value = moved, value - reached, reached
            if gained <= tolerance * value:
                break
        return point

    def _step(
        self, point: Floats, residual: Floats, curvature: Floats, penalty: Penalty, small: float
    ) -> Floats:
        pull = residual @ self.terms
        pull[1:] -= penalty.l2 * point[1:]
        if not penalty.l1:
            return dpotrs(_hessian_factor(self.terms, curvature, penalty), pull, lower=True)[0]
        from fanfold.methods.learners.descent_kernel import descend

        working = _working_set(point, pull, penalty.l1)
        hessian, moved = _hessian(self.terms[:, working], curvature, penalty), point[working]
        descend(hessian, pull[working], moved, penalty.l1, small / 100)
        step = np.zeros(len(point))
        step[working] = moved - point[working]
        return step

    def held_out_scores(self, point: Floats, penalty: Penalty, groups: Ints) -> Floats:
        """Each row's score had its group been left out.

        With u the group's gradient and A its share of the Hessian, both whitened, leaving it out
        moves the fit by (I − A)⁻¹u. That is taken as u / (1 − uᵀAu / uᵀu), which is the same for a
        single row or for copies of one, and needs no solve for each group.
        """
        scores = self.scores(point)
        _, residual, curvature = self.loss(scores, self.target)
        terms = self.terms[:, _in_use(point)] if penalty.l1 else self.terms
        factor = _hessian_factor(terms, curvature, penalty)
        white = dtrsm(1.0, factor, terms, side=True, lower=True, trans_a=True)
        if groups.max() in (0, len(groups) - 1):
            reach = np.einsum("ij,ij->i", white, white)
            return scores - residual * reach / np.maximum(1 - curvature * reach, 1e-6)
        gradients = csc_array((residual, groups, np.arange(len(groups) + 1))) @ white
        shift = np.einsum("ij,ij->i", white, gradients[groups])
        length = np.einsum("ij,ij->i", gradients, gradients)
        leverage = np.bincount(groups, curvature * shift**2) / np.maximum(length, 1e-300)
        return scores - shift / np.maximum(1 - leverage, 1e-6)[groups]


def _hessian(terms: Floats, curvature: Floats, penalty: Penalty) -> Floats:
    weighted = terms * np.sqrt(curvature)[:, None]
    hessian = weighted.T @ weighted
    hessian.flat[:: len(hessian) + 1] += penalty.l2 + _JITTER
    hessian[0, 0] = curvature.sum() + _JITTER
    return hessian


def _hessian_factor(terms: Floats, curvature: Floats, penalty: Penalty) -> Floats:
    """LAPACK is called directly: in a small problem, SciPy's wrappers cost more than the work."""
    factor, failed = dpotrf(_hessian(terms, curvature, penalty).T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The Hessian is not positive definite.")
    return factor


def _in_use(point: Floats) -> Ints:
    used = point != 0
    used[0] = True
    return np.flatnonzero(used)


def _working_set(point: Floats, pull: Floats, l1: float) -> Ints:
    """The terms in use and those that most want to enter: a wide table's Hessian stays small."""
    used = _in_use(point)
    urge = np.abs(pull)
    urge[used] = np.inf
    wanting = np.flatnonzero(urge > l1)
    return wanting[np.argsort(-urge[wanting], kind="stable")[: 2 * len(used) + 100]]


def kernel_factor(kernel: Floats) -> Floats:
    """L with L·Lᵀ = kernel. A ridge fit on the rows of L is the kernel machine."""
    floor = _JITTER * (1 + np.trace(kernel) / len(kernel))
    return np.linalg.cholesky(kernel + floor * np.eye(len(kernel)))


def dual_coefficients(factor: Floats, coefficients: Floats) -> Floats:
    """Coefficients on the columns of `kernel_factor`, as coefficients on those of the kernel."""
    return solve_triangular(factor, coefficients, lower=True, trans="T", check_finite=False)


def calibration_line(scores: Floats, response: Response, offset: Floats | float = 0.0) -> Floats:
    """The intercept and slope that suit held-out scores best. For classes, this is Platt's."""
    problem = Problem(with_intercept(scores[:, None]), *response, offset)
    # The slight ridge keeps the slope finite when the scores separate the classes.
    line = problem.solve(Penalty(0.0, 0.1), np.zeros(2))
    if line[1] >= 0:
        return line
    # Held-out scores of noise lean the wrong way. That is an artefact, not a signal to invert.
    return replace(problem, terms=problem.terms * [1, 0]).solve(Penalty(0.0, 0.1), 0 * line)
