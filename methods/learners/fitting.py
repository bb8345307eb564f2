"""Fitting any one learner, and the awkward samples that none of them should have to meet."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from fanfold.methods.common.rows import Rows
from fanfold.methods.learners import adjusted
from fanfold.methods.learners.bart import fit_bart
from fanfold.methods.learners.boosting import fit_boosting
from fanfold.methods.learners.external import fit_external
from fanfold.methods.learners.forest import grow_forest, out_of_bag
from fanfold.methods.learners.learner import Constant, Fitted, Learner, LeftOut, Model
from fanfold.methods.learners.linear import (
    fit_elastic_net,
    fit_ridge,
    fit_untuned_elastic_net,
    gives_probabilities,
)
from fanfold.methods.learners.neighbours import fit_neighbours
from fanfold.methods.learners.options import Options, as_estimator, is_built_in
from fanfold.methods.learners.svm import fit_svm
from fanfold.methods.outcomes.continuous import Rescaling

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
    return fit_and_leave_out(choice, rows, generator, options, synthetic)[0]


def fit_and_leave_out(
    choice: Any,
    rows: Rows,
    generator: np.random.Generator,
    options: Options | None = None,
    synthetic: int = 0,
) -> Fitted:
    """The learner, and any held-out predictions that it can make without refitting.

    Those are a forest's out-of-bag ones, and a penalised fit's approximate leave-one-out.
    """
    options, name = options or Options(), choice if isinstance(choice, str) else ""
    if len(rows) > _MOST_ROWS.get(name, np.inf):
        chosen = np.sort(generator.choice(len(rows), _MOST_ROWS[name], replace=False))
        synthetic = int((chosen >= len(rows) - synthetic).sum())
        return fit_learner(choice, rows[chosen], generator, options, synthetic), None
    values, outcome = rows.values, rows.outcome.values
    if np.all(outcome == outcome[0]) or np.all(values == values[0]):
        name = "mean"
    direct = rows.outcome.direct()
    if direct and isinstance(direct[1], Rescaling) and not (name == UNTUNED or is_built_in(name)):
        # A user's estimator has parameters that are meant for the outcome's own units.
        direct = rows.outcome, Rescaling(0.0, 1.0)
    if rows.baseline:
        fit = partial(_fit_adjusted, name, choice, generator=generator, options=options)
        if direct and isinstance(direct[1], Rescaling):
            learner, held_out = adjusted.in_standard_units(rows, direct[1], fit)
        else:
            learner, held_out = fit(rows)
        return learner, None if name == UNTUNED else held_out
    assert direct, "this outcome needs a baseline"
    rows = replace(rows.holding(values), outcome=direct[0])
    model, left_out = _fit_direct(name, choice, rows, generator, options, synthetic)
    link = direct[1]
    return Learner(model, link), None if left_out is None or name == UNTUNED else lambda: link(
        left_out()
    )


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
) -> tuple[Model, LeftOut | None]:
    logistic = gives_probabilities(rows)
    if fit := _penalised(name, generator, synthetic):
        model, scores = fit(rows)
        return model, lambda: expit(scores) if logistic else scores
    match name:
        case "mean":
            return Constant(rows.outcome.targets.mean(axis=0)), None
        case "random_forest":
            forest, bags = grow_forest(
                rows.values, rows.outcome.targets, logistic, options.trees, generator
            )
            # Rows are drawn singly, so a row's group may be in a bag that the row is out of.
            independent = rows.subjects == len(rows)
            return forest, partial(out_of_bag, forest, rows.values, bags) if independent else None
        case "xgboost":
            return fit_boosting(rows, options.rounds, generator), None
        case "knn":
            return fit_neighbours(rows, generator), None
        case "bart":
            return fit_bart(rows, generator), None
    return fit_external(as_estimator(choice), rows, generator), None


def _fit_adjusted(
    name: str, choice: Any, rows: Rows, generator: np.random.Generator, options: Options
) -> Fitted:
    assert rows.baseline
    if fit := _penalised(name, generator):
        return (adjusted.adjusted_kernel if name == "svm" else adjusted.adjusted_linear)(rows, fit)
    match name:
        case "mean":
            return rows.baseline.learner(rows), None
        case "random_forest":
            return adjusted.adjusted_forest(rows, options.trees, generator)
        case "xgboost":
            return adjusted.adjusted_boosting(rows, options.rounds, generator), None
    fit = partial(fit_learner, choice, generator=generator, options=options)
    return adjusted.adjusted_regressor(rows, fit), None
