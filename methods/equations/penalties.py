"""Choosing the penalties for a panel that was picked from many features, on these same rows.

Such a panel fits the rows better than leaving one out reveals, and the more so the more of it is
noise. The constants give held-out risks a calibration slope near 1 on the public cohorts.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.special import ndtr

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.learners.penalised import Penalty, Problem

# Ridge penalties to try, as shares of the information in a column.
_RIDGES = 10 / 4.0 ** np.arange(9)
# Lasso penalties to try, as the z-score that a feature needs to enter.
_LASSOS = np.array([0.2, 0.7, 1.3])
# They rise by a share of the z-score with which noise reaches the panel: the first share if the
# panel holds no noise, and the second if it holds nothing else.
_LASSO_SHARES = (0.25, 0.5)
# A fit's optimism is counted so many more times for each unit of `rarity`.
_LASSO_OPTIMISM, _RIDGE_OPTIMISM = 0.25, (0.4, 3.0)


class Tuned(NamedTuple):
    risk: float
    point: Floats
    held_out: Floats
    """Each row's score, had its group been left out."""


def tuned_ridge(problem: Problem, groups: Ints, rarity: float) -> Tuned:
    """`rarity` is the logarithm of the number of candidates for each place in the panel."""
    optimism = np.interp(_noise_share(problem, groups, rarity), (0, 1), _RIDGE_OPTIMISM)
    return _best(problem, groups, 0.0, rarity * float(optimism), _RIDGES)


def tuned_elastic_net(problem: Problem, groups: Ints, rarity: float) -> Tuned:
    share = np.interp(_noise_share(problem, groups, rarity), (0, 1), _LASSO_SHARES)
    lassos = np.hypot(_LASSOS, share * np.sqrt(2 * rarity))
    tried = (_best(problem, groups, lasso, rarity * _LASSO_OPTIMISM, _RIDGES) for lasso in lassos)
    best = min(tried, key=lambda each: each.risk)
    # If no feature stands out, faint slopes on the whole panel still rank subjects.
    return best if best.point[1:].any() else _best(problem, groups, 0.0, 0.0, 2 * _RIDGES[:1])


def _noise_share(problem: Problem, groups: Ints, rarity: float) -> float:
    """The false discovery rate among the better half of a panel, each column being taken alone."""
    by_group = csc_array((problem.null_residual(), groups, np.arange(len(groups) + 1)))
    totals = by_group @ problem.terms[:, 1:]
    scores = np.abs(totals.sum(axis=0)) / np.maximum(np.linalg.norm(totals, axis=0), 1e-300)
    return min(float(4 * np.exp(rarity) * ndtr(-np.median(scores))), 1.0)


def _best(problem: Problem, groups: Ints, lasso: float, optimism: float, ridges: Floats) -> Tuned:
    """Down the ridge penalties until the held-out loss rises. The lasso follows the residuals."""
    point: Floats = np.zeros(problem.terms.shape[1])
    _, residual, curvature = problem.loss(problem.scores(point), problem.target)
    best = Tuned(np.inf, point, problem.scores(point))
    for ridge in ridges * max(curvature.sum(), 0.5):
        penalty = Penalty(lasso * float(np.linalg.norm(residual)), ridge)
        point = problem.solve(penalty, point, 0.01)
        held_out = problem.held_out_scores(point, penalty, groups)
        risk, residual, _ = problem.loss(held_out, problem.target)
        risk += optimism * (risk - problem.loss(problem.scores(point), problem.target)[0])
        if risk > best.risk:
            break
        best = Tuned(risk, point, held_out)
    return best
