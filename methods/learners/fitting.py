"""Fitting any one learner, and the awkward samples that none of them should have to meet."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fanfold.methods.learners import adjusted
from fanfold.methods.learners.bart import fit_bart
from fanfold.methods.learners.boosting import fit_boosting
from fanfold.methods.learners.external import fit_external
from fanfold.methods.learners.forest import fit_forest
from fanfold.methods.learners.learner import Constant, Learner, Model
from fanfold.methods.learners.linear import fit_elastic_net, fit_ridge, fit_untuned_elastic_net
from fanfold.methods.learners.neighbours import fit_neighbours
from fanfold.methods.learners.options import Options, as_estimator, is_built_in
from fanfold.methods.learners.svm import fit_svm
from fanfold.methods.outcomes.continuous import Rescaling
from fanfold.methods.rows import Rows

UNTUNED = "untuned_elastic_net"
"""A learner that only `auto` uses."""

# On a longer table these learners see a random sample of its rows.
_MOST_ROWS = {"svm": 5_000, "knn": 5_000, "bart": 5_000}


def fit_learner(
    choice: Any,
    rows: Rows,
    generator: np.random.Generator,
    options: Options | None = None,
    synthetic: int = 0,
) -> Learner:
    """Fits a `LearnerChoice`, or a copy of an estimator, to rows that hold a prepared design.

    If the last `synthetic` rows are SMOTE's, the caller must recalibrate the probabilities.
    """
    options, name = options or Options(), choice if isinstance(choice, str) else ""
    if len(rows) > _MOST_ROWS.get(name, np.inf):
        chosen = np.sort(generator.choice(len(rows), _MOST_ROWS[name], replace=False))
        synthetic, rows = int((chosen >= len(rows) - synthetic).sum()), rows[chosen]
    values, outcome = rows.values, rows.outcome.values
    if np.all(outcome == outcome[0]) or np.all(values == values[0]):
        name = "mean"
    if rows.baseline:
        return _fit_adjusted(name, choice, rows, generator, options)
    direct = rows.outcome.direct()
    assert direct, "this outcome needs a baseline"
    if isinstance(direct[1], Rescaling) and not (name == UNTUNED or is_built_in(name)):
        # A user's estimator has parameters that are meant for the outcome's own units.
        direct = rows.outcome, Rescaling(0.0, 1.0)
    rows = replace(rows.holding(values), outcome=direct[0])
    return Learner(_fit_direct(name, choice, rows, generator, options, synthetic), direct[1])


def _penalised(name: str, generator: np.random.Generator, synthetic: int = 0) -> Any:
    """The fitter of a learner that also gives held-out scores. None for any other."""
    fitters: dict[str, Callable[..., Any]] = {
        "logistic": partial(fit_ridge, synthetic=synthetic),
        "linear": partial(fit_ridge, synthetic=synthetic),
        "elastic_net": partial(fit_elastic_net, generator=generator, synthetic=synthetic),
        UNTUNED: fit_untuned_elastic_net,
        "svm": partial(fit_svm, generator=generator, synthetic=synthetic),
    }
    return fitters.get(name)


def _fit_direct(
    name: str,
    choice: Any,
    rows: Rows,
    generator: np.random.Generator,
    options: Options,
    synthetic: int,
) -> Model:
    if fit := _penalised(name, generator, synthetic):
        return fit(rows)[0]
    match name:
        case "mean":
            return Constant(rows.outcome.targets.mean(axis=0))
        case "random_forest":
            logistic = rows.outcome.responses()[0].logistic
            return fit_forest(rows.values, rows.outcome.targets, logistic, options.trees, generator)
        case "xgboost":
            return fit_boosting(rows, options.rounds, generator)
        case "knn":
            return fit_neighbours(rows, generator)
        case "bart":
            return fit_bart(rows, generator)
    return fit_external(as_estimator(choice), rows, generator)


def _fit_adjusted(
    name: str, choice: Any, rows: Rows, generator: np.random.Generator, options: Options
) -> Learner:
    assert rows.baseline
    if fit := _penalised(name, generator):
        return (adjusted.adjusted_kernel if name == "svm" else adjusted.adjusted_linear)(rows, fit)
    match name:
        case "mean":
            return rows.baseline.learner(rows)
        case "random_forest":
            return adjusted.adjusted_forest(rows, options.trees, generator)
        case "xgboost":
            return adjusted.adjusted_boosting(rows, options.rounds, generator)
    return adjusted.adjusted_regressor(
        rows, partial(fit_learner, choice, generator=generator, options=options)
    )
