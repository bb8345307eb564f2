"""Ridge regression and the elastic net: linear, logistic or Cox, as the outcome calls for.

Each fitter gives the model and the held-out score of each row. scikit-learn has no Cox loss and no
offset, and tunes by refitting, which takes about thirty times as long (benchmarks/learners.py).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fanfold.methods.common.arrays import Floats
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.penalised import Penalty, Problem, dual_coefficients, kernel_factor
from fanfold.methods.learners.tuning import Search, problems_of

# Near the lasso, since ridge is a learner of its own.
_L1_SHARE = 0.95
# Of the universal threshold. All of that would keep out every noise feature, and most others too.
_UNTUNED_SHARE = 0.4


@dataclass(frozen=True)
class Linear:
    intercepts: Floats
    slopes: Floats
    """Columns × responses."""
    logistic: bool

    def predict(self, design: Floats) -> Floats:
        scores = design @ self.slopes + self.intercepts
        return expit(scores) if self.logistic else scores


def gives_probabilities(rows: Rows) -> bool:
    """Whether a model of these rows applies the logistic function itself. Others give scores."""
    return rows.baseline is None and rows.outcome.responses()[0].logistic


def fit_ridge(rows: Rows, synthetic: int = 0) -> tuple[Linear, Floats]:
    design = rows.values
    penalties = [Penalty(0.0, l2) for l2 in rows.width * 30 / 4.0 ** np.arange(11)]
    search = Search(lambda _: penalties, patience=2, calibrate=False)
    # A ridge solution lies in the span of the rows, so a wide table costs what a square one does.
    factor = kernel_factor(design @ design.T) if rows.width > len(rows) else None
    problems = problems_of(design if factor is None else factor, rows)
    fitted, held_out = search.fit(problems, rows.groups, synthetic)
    slopes = fitted[1:] if factor is None else design.T @ dual_coefficients(factor, fitted[1:])
    return Linear(fitted[0], slopes, gives_probabilities(rows)), held_out


def fit_elastic_net(
    rows: Rows, generator: np.random.Generator, synthetic: int = 0
) -> tuple[Linear, Floats]:
    real = rows[: len(rows) - synthetic]
    # In a wide table, leaving one row out changes which features are in use. One Newton step misses
    # that, and on omics data it so overstates the loss that no feature is ever let in.
    folds = real.folds(5, generator) if rows.width > 2 * len(real) and real.subjects > 1 else None
    # Calibrated, since a penalty strong enough to keep noise out leaves probabilities too timid.
    search = Search(_elastic_path, patience=4, calibrate=True, folds=folds)
    fitted, held_out = search.fit(problems_of(rows.values, rows), rows.groups, synthetic)
    return Linear(fitted[0], fitted[1:], gives_probabilities(rows)), held_out


def fit_untuned_elastic_net(rows: Rows) -> tuple[Linear, Floats]:
    """At a penalty set by the table's shape, for wide, standardised tables that are fitted often.

    Tuning it there needs folds of its own, which cost many times the fit and are mostly noise.
    """
    fitted = []
    for problem in problems_of(rows.values, rows):
        residual = problem.null_residual()
        l1 = _UNTUNED_SHARE * np.sqrt(
            2 * max(float(residual @ residual), 0.5) * np.log(rows.width + 1)
        )
        fitted.append(problem.solve(Penalty(l1, l1 / 9), np.zeros(rows.width + 1), 1e-3))
    coefficients = np.column_stack(fitted)
    scores = coefficients[0] + rows.values @ coefficients[1:]
    return Linear(coefficients[0], coefficients[1:], gives_probabilities(rows)), scores


def _elastic_path(problem: Problem) -> list[Penalty]:
    """Down from just below the penalty at which no feature enters."""
    entry = np.abs(problem.null_residual() @ problem.terms).max()
    strengths = max(entry, 1e-6) * np.geomspace(0.95, 1e-3, 25)
    return [Penalty(l1, l1 * (1 / _L1_SHARE - 1)) for l1 in strengths]
