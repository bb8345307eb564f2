"""The elastic net at a penalty set by the table's shape, for wide tables that are fitted often.

Tuning it there needs folds of its own, which cost many times the fit and are mostly noise.
"""

import numpy as np

from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.learners.fitting import Learner
from fanfold.methods.learners.linear import Linear
from fanfold.methods.learners.penalised import Penalty, Problem, logistic_loss, with_intercept
from fanfold.methods.learners.task import as_targets

# Of the universal threshold. All of that would keep out every noise feature, and most others too.
_SHARE = 0.4


def fit_untuned_elastic_net(design: Floats, outcome: Ints, classes: int) -> Learner:
    """`design` is standardised."""
    rows, columns = design.shape
    terms, fitted = with_intercept(design), []
    for target in as_targets(outcome, classes).T:
        l1 = _SHARE * np.sqrt(2 * max(rows * target.var(), 0.5) * np.log(columns + 1))
        problem = Problem(terms, target, logistic_loss)
        fitted.append(problem.solve(Penalty(l1, l1 / 9), np.zeros(columns + 1), 1e-3))
    coefficients = np.column_stack(fitted)
    model = Linear(coefficients[0], coefficients[1:], logistic=True)
    return Learner(model, classes, np.arange(classes), 0.0, 1.0)
