"""Fitting equations to any panel of some features. Covariates are in each, with no penalty.

As for every learner, batch and depth take their share of the outcome in training, and have no part
in a prediction.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.equations.entry_order import entry_order
from fanfold.methods.equations.equation import BLANK, LOGARITHM, NUMBER, Equation
from fanfold.methods.equations.penalties import tuned_elastic_net, tuned_ridge
from fanfold.methods.equations.scales import Scales, fit_scales
from fanfold.methods.learners.baseline import BLANK_PENALTY, outcome_residuals, with_baseline
from fanfold.methods.learners.encoding import prepare
from fanfold.methods.learners.options import Imputation
from fanfold.methods.learners.penalised import Penalty, Problem, with_intercept
from fanfold.methods.outcomes.losses import Response
from fanfold.methods.preparation import design as designs
from fanfold.methods.preparation.adjustment import batch_columns, covariate_preparation
from fanfold.methods.preparation.design import Preparation, fit_preparation

# Only enough to keep a slope finite when a covariate or a batch separates the classes.
_SLIGHT = Penalty(0.0, 0.05)
_DIGITS = 4


class Fitted(NamedTuple):
    equation: Equation
    held_out: Floats
    """What it would have predicted for each training row, had that row's group been left out."""


class _Known(NamedTuple):
    """One response's regression on covariates, batch and depth."""

    response: Response
    problem: Problem
    point: Floats
    projection: Floats
    """From a column to its weighted least squares coefficients on the problem's terms."""

    @property
    def scores(self) -> Floats:
        return self.problem.scores(self.point)


@dataclass(frozen=True)
class EquationFitter:
    """Its equations read `rows.inputs`. What they all share is worked out once."""

    rows: Rows
    scales: Scales
    """Of the features, and then the covariates."""
    features: Preparation
    design: Floats
    covariates: Preparation

    @classmethod
    def of(
        cls, rows: Rows, imputation: Imputation, generator: np.random.Generator
    ) -> "EquationFitter":
        rows = with_baseline(rows)
        values = np.hstack([rows.values, rows.covariates])
        residuals = outcome_residuals(rows)
        own = fit_scales(rows.values, rows.levels, residuals - residuals.mean(1, keepdims=True))
        given = fit_scales(rows.covariates, rows.covariate_levels, rows.outcome.working)
        scales = Scales(*map(np.append, vars(own).values(), vars(given).values()))
        scaled, known = np.hsplit(scales(values), [rows.width])
        # A forest's imputations cannot be printed.
        features, design = prepare(
            rows.with_values(scaled, np.arange(rows.width)),
            "auto" if imputation == "forest" else imputation,
            generator,
        )
        covariates = covariate_preparation(known, rows.covariate_levels)
        # Shrinking a column is the same as raising its penalty.
        shrunk = np.where(covariates.category == designs.BLANK, BLANK_PENALTY / _SLIGHT.l2, 1)
        covariates = replace(covariates, spread=covariates.spread * np.sqrt(shrunk))
        return cls(rows, scales, features, design, covariates)

    def ranked(self, count: int) -> Ints:
        """Features in the order in which they enter an elastic net, beside the covariates."""
        residuals = np.array([each.response.loss(each.scores)[1] for each in self._known])
        known = self._known[0]
        left = self.design - known.problem.terms @ (known.projection @ self.design)
        return entry_order(left, residuals, self.features.source, count)

    def fit(self, panel: Ints, candidates: int, sparse: bool) -> Fitted:
        """A ridge regression on the `panel` or, if `sparse`, an elastic net that may drop some.

        The panel was picked from so many `candidates`, by looking at these same rows.
        """
        rarity = np.log(candidates / len(panel))
        used, outcome = np.isin(self.features.source, panel), self.rows.outcome
        fits = [self._fit(each, self.design[:, used], rarity, sparse) for each in self._known]
        own, given, optimism = (np.column_stack(part) for part in zip(*fits, strict=True))
        slopes = np.zeros((len(used), own.shape[1]))
        slopes[used] = own
        kept = np.unique(self.features.source[slopes.any(axis=1)]) if sparse else panel
        terms = [
            *(term for f in panel[np.isin(panel, kept)] for term in self._terms(f, slopes, False)),
            *(t for c in range(len(self.covariates.fill)) for t in self._terms(c, given, True)),
        ]
        source, form, low, high = np.reshape([term[:4] for term in terms], (-1, 4)).T
        coefficients = np.reshape([term[4] for term in terms], (-1, own.shape[1]))
        codes = source.astype(np.intp), form.astype(np.intp)
        # The intercepts and the link are set once the other terms' scores are known.
        equation = Equation(*codes, low, high, coefficients, np.zeros(own.shape[1]), np.asarray)
        scores = equation.scores(self.rows.inputs)
        intercepts = np.array(list(map(_intercept, scores.T, outcome.responses())))
        link = outcome.link(scores + intercepts)
        held_out = link(scores + intercepts - optimism)
        return Fitted(replace(equation, intercepts=intercepts, link=link), held_out)

    @cached_property
    def _known(self) -> list[_Known]:
        rows, found = self.rows, []
        covariates = self.scales(np.hstack([rows.values, rows.covariates]))[:, rows.width :]
        depth = fit_preparation(rows.depth, np.zeros(rows.depth.shape[1], dtype=np.int64))
        columns = [self.covariates.apply(covariates), depth.apply(rows.depth)]
        terms = with_intercept(np.hstack([*columns, batch_columns(rows.batch, len(rows))]))
        for response in rows.outcome.responses(rows.batch):
            problem = Problem(terms, *response)
            point = problem.solve(_SLIGHT, np.zeros(terms.shape[1]), 1e-8)
            roots = np.sqrt(response.loss(problem.scores(point))[2] + 1e-6)
            projection = np.linalg.pinv(terms * roots[:, None], rcond=1e-6) * roots
            found.append(_Known(response, problem, point, projection))
        return found

    def _fit(
        self, known: _Known, design: Floats, rarity: float, sparse: bool
    ) -> tuple[Floats, Floats, Floats]:
        """The features' slopes, the covariates' slopes, and how far each row drew its own score."""
        left = design - known.problem.terms @ (known.projection @ design)
        problem = Problem(with_intercept(left), *known.response, known.scores)
        tuned = tuned_elastic_net if sparse else tuned_ridge
        _, point, held_out = tuned(problem, self.rows.groups, rarity)
        own = point[0] + left @ point[1:]
        slopes = known.point
        if self.rows.covariates.size:
            slopes = replace(known.problem, offset=own).solve(_SLIGHT, slopes, 1e-8)
        slopes = slopes - known.projection @ design @ point[1:]
        given = slopes[1 : 1 + len(self.covariates.source)]
        return point[1:], given, problem.scores(point) - held_out

    def _terms(
        self, column: int, slopes: Floats, is_covariate: bool
    ) -> list[tuple[int, int, float, float, Floats]]:
        """(source, form, low, high, coefficients) for a number or each category, and a blank."""
        rows, preparation = self.rows, self.covariates if is_covariate else self.features
        levels = (rows.covariate_levels if is_covariate else rows.levels)[column]
        source, own = column + rows.width * is_covariate, preparation.source == column
        slopes = slopes[own] / preparation.spread[own, None]
        fill, category = preparation.fill[column], preparation.category[own]
        blank = slopes[category == designs.BLANK].sum(axis=0)
        if levels:
            # Each is set against the commonest category, which also stands in for a blank.
            effects = (np.arange(levels)[:, None] == category) @ slopes
            effects = _printed(effects - effects[int(fill)])
            terms = [(source, code, np.nan, np.nan, each) for code, each in enumerate(effects)]
            return [*terms, (source, BLANK, np.nan, np.nan, _printed(blank))]
        slope, form = _printed(slopes[0]), LOGARITHM if self.scales.logged[source] else NUMBER
        low, high = _printed(np.array([self.scales.low[source], self.scales.high[source]]), 12)
        span = high - low if form == NUMBER else 1.0
        blank = _to_decimals(slope * fill + blank, slope * span)
        return [(source, form, low, high, slope), (source, BLANK, np.nan, np.nan, blank)]


def _intercept(scores: Floats, response: Response) -> float:
    """The one at which the mean prediction is right. A Cox model's makes the mean score 0."""
    ones = np.ones((len(scores), 1), order="F")
    [shift] = Problem(ones, *response, scores - scores.mean()).solve(_SLIGHT, np.zeros(1), 1e-10)
    return float(_to_decimals(np.array(shift - scores.mean()), np.array(scores.std())))


def _printed(values: Floats, digits: int = _DIGITS) -> Floats:
    """Rounded here, so that the printed equation is the model itself."""
    return np.reshape([float(f"{value:z.{digits}g}") for value in values.flat], values.shape)


def _to_decimals(values: Floats, size: Floats) -> Floats:
    """Rounded at the last printed digit of `size`, if that is finer than their own."""
    ratio = np.abs(values[size != 0] / size[size != 0]).max(initial=1)
    return _printed(values, min(_DIGITS + int(np.log10(ratio)), 15))
