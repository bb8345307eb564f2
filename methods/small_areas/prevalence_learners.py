"""Three models of the log odds of a prevalence, and a forest, all fitted to binomial counts.

The first two columns of a design are the coordinates.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import logit

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.learners.boosting import read_booster
from fanfold.methods.learners.penalised import Penalty, Problem, binomial_loss, with_intercept
from fanfold.methods.learners.trees import TreeSum, single_precision
from fanfold.methods.learners.tuning import Search
from fanfold.methods.learners.xgboost_library import import_xgboost

LEARNERS = ("gam", "boosted_trees", "lasso")
SPLINE_TERMS = 8
ROUNDS = 150
WIDEST_LOG_ODDS = 9.0


@dataclass(frozen=True)
class Gam:
    knots: Floats
    """Covariates × knots."""
    coefficients: Floats

    def predict(self, design: Floats) -> Floats:
        return with_intercept(_spline_terms(design, self.knots)) @ self.coefficients


@dataclass(frozen=True)
class Trees:
    start: float
    trees: TreeSum

    def predict(self, design: Floats) -> Floats:
        return self.start + self.trees.predict(design)[:, 0]


@dataclass(frozen=True)
class PrevalenceLearners:
    lowest: Floats
    highest: Floats
    """A covariate beyond the surveyed range counts as at its end: nothing more is known."""
    gam: Gam
    trees: Trees
    lasso: Floats

    def predict(self, design: Floats) -> Floats:
        """Log odds, `LEARNERS` × rows."""
        design = design.clip(self.lowest, self.highest)
        scores = [
            self.gam.predict(_covariates(design)),
            self.trees.predict(design),
            with_intercept(_covariates(design)) @ self.lasso,
        ]
        return np.clip(scores, -WIDEST_LOG_ODDS, WIDEST_LOG_ODDS)


def fit_prevalence_learners(
    design: Floats, positive: Floats, tested: Floats, groups: Ints, generator: np.random.Generator
) -> PrevalenceLearners:
    """`design` is standardised, with nothing missing. Groups are numbered from 0 with no gaps."""
    weights = effective_sizes(positive, tested)
    # Half a case, spread over all surveys, keeps the log odds finite where none was found.
    shares = (positive / tested * weights.sum() + 0.25) / (weights.sum() + 0.5)

    def tuned(terms: Floats, penalties: list[Penalty]) -> Floats:
        problem = Problem(with_intercept(terms), shares, partial(binomial_loss, weights))
        search = Search(lambda _: penalties, patience=3, calibrate=False)
        return search.fit([problem], groups)[0][:, 0]

    covariates = _covariates(design)
    spans = np.ptp(covariates, axis=0)
    steps = np.arange(-3, SPLINE_TERMS + 1) / (SPLINE_TERMS - 3)
    knots = covariates.min(axis=0)[:, None] + np.where(spans > 0, spans, 1)[:, None] * steps
    ridges = [Penalty(0.0, l2) for l2 in weights.sum() * np.geomspace(1, 1e-6, 15)]
    pull = weights * (shares - np.average(shares, weights=weights))
    entry = np.abs(pull @ covariates).max() + 1e-6
    lassos = [Penalty(l1, 0.0) for l1 in entry * np.geomspace(1, 1e-3, 15)]
    return PrevalenceLearners(
        design.min(axis=0),
        design.max(axis=0),
        Gam(knots, tuned(_spline_terms(covariates, knots), ridges)),
        _fit_trees(design, shares, weights, generator),
        tuned(covariates, lassos),
    )


def effective_sizes(positive: Floats, tested: Floats) -> Floats:
    """Each survey's size over its design effect, so that a few large ones do not decide the fit."""
    pooled = (positive.sum() + 0.5) / (tested.sum() + 1)
    pearson = (positive - tested * pooled) ** 2 / (tested * pooled * (1 - pooled))
    others = np.maximum(tested - 1, 0)
    correlation = np.clip((pearson - 1).sum() / max(others.sum(), 1), 0, 1)
    return tested / (1 + others * correlation)


def _covariates(design: Floats) -> Floats:
    """Curves in the coordinates extrapolate badly, so they are fitted only for want of others."""
    return design[:, 2:] if design.shape[1] > 2 else design


def _spline_terms(design: Floats, knots: Floats) -> Floats:
    """Cubic B-splines, summed so that a ridge penalises a curve's slope and bends (P-splines)."""
    steps = np.tri(SPLINE_TERMS, k=-1)[:, :-1]
    bends = np.cumsum(steps[:, ::-1], axis=1)[:, ::-1]
    # The first column is a straight line: it is widened, so that it is penalised less.
    basis = (bends - bends.mean(axis=0)) * np.append(2, np.ones(SPLINE_TERMS - 2))
    curves = [BSpline(own, basis, 3)(column) for column, own in zip(design.T, knots, strict=True)]
    return np.hstack(curves)


def fit_forest(
    design: Floats, positive: Floats, tested: Floats, trees: int, generator: np.random.Generator
) -> Trees:
    """A random forest of the prevalence itself, not of its log odds."""
    weights, pooled = effective_sizes(positive, tested), (positive.sum() + 0.5) / (tested.sum() + 1)
    parameters = {
        "num_parallel_tree": trees,
        "max_depth": 10,
        "eta": 1,
        "reg_lambda": 0,
        "subsample": 0.63,
        "colsample_bynode": 0.34,
        # A leaf may be one survey, if that is enough people to expect half a case.
        "min_child_weight": max(weights.mean(), 1 / (pooled * (1 - pooled))) / 2,
    }
    return _grow(design, positive / tested, weights, pooled, parameters, 1, generator)


def _fit_trees(
    design: Floats, shares: Floats, weights: Floats, generator: np.random.Generator
) -> Trees:
    pooled = np.average(shares, weights=weights)
    parameters = {
        "objective": "binary:logistic",
        "max_depth": 3 if len(shares) < 1000 else 5,
        "max_bin": 64,
        "eta": 0.04,
        "subsample": 0.6,
        "colsample_bynode": 0.5,
        # About five typical surveys to a leaf.
        "min_child_weight": 5 * weights.mean() * pooled * (1 - pooled),
    }
    return _grow(design, shares, weights, logit(pooled), parameters, ROUNDS, generator)


def _grow(
    design: Floats,
    shares: Floats,
    weights: Floats,
    start: float,
    parameters: dict[str, Any],
    rounds: int,
    generator: np.random.Generator,
) -> Trees:
    xgboost = import_xgboost()

    margin = np.full(len(shares), start)
    data = xgboost.DMatrix(
        single_precision(design), shares, weight=weights, base_margin=margin, nthread=1
    )
    parameters = parameters | {"seed": int(generator.integers(2**31)), "nthread": 1}
    return Trees(float(start), read_booster(xgboost.train(parameters, data, rounds), 1))
