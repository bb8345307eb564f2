"""Fitting the stack: to all of the surveys, or with a fold of them held out."""

from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.geostack.stack import (
    COMPONENTS,
    MOMENTS,
    PrevalenceStack,
    Scaling,
    covariate_terms,
)
from fanfold.jobs.geostack.surveys import Surveys
from fanfold.jobs.geostack.validation import random_folds
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.small_areas.binomial_counts import pooled_log_odds
from fanfold.methods.small_areas.binomial_stack import blend_share, fit_binomial_stack
from fanfold.methods.small_areas.field_variances import prior_kernel, variances_of, with_variances
from fanfold.methods.small_areas.prevalence_learners import (
    LEARNERS,
    fit_forest,
    fit_prevalence_learners,
)
from fanfold.methods.small_areas.spatial_field import Field, Kernel, choose_knots

TREES, TREES_IN_A_FOLD = 200, 30
LEAST_EFFECT = 0.15
"""Per SD, in log odds. A column with no effect among the surveys may have one beyond them."""
EFFECT_ROWS = 300


@dataclass(frozen=True)
class StackInputs:
    surveys: Surveys
    folds: int
    held_out: Ints
    """Schemes of validation × surveys: the fold of each."""


def validate_fold(
    inputs: StackInputs, job: int, generator: np.random.Generator
) -> dict[str, Floats]:
    """Every step is redone without the fold. Only the fold's own rows are filled in."""
    scheme, fold = divmod(job, inputs.folds)
    held = inputs.held_out[scheme] == fold
    stack = fit_stack(inputs.surveys.only(~held), inputs.folds, generator)
    log_odds, components = (np.zeros((len(each), len(held))) for each in (MOMENTS, COMPONENTS))
    log_odds[:, held] = stack.log_odds(inputs.surveys.values[held])
    components[:, held] = stack.components(inputs.surveys.values[held])
    return {"log_odds": log_odds, "components": components}


def fit_everywhere(
    inputs: StackInputs, _job: int, generator: np.random.Generator
) -> dict[str, Floats]:
    return _fit_weights_and_field(inputs.surveys, inputs.folds, generator)


def fit_stack(surveys: Surveys, folds: int, generator: np.random.Generator) -> PrevalenceStack:
    return assemble(surveys, _fit_weights_and_field(surveys, folds, generator), generator)


def unfitted_field(surveys: Surveys) -> tuple[Kernel, Floats]:
    """Its prior kernel and its knots."""
    places = surveys.geometry.places(surveys.values)
    return prior_kernel(places, _terms(surveys).shape[1]), choose_knots(places)


def assemble(
    surveys: Surveys, fitted: dict[str, Floats], generator: np.random.Generator
) -> PrevalenceStack:
    """Adds, to what `fit_everywhere` returned, the learners fitted to all of the surveys."""
    scaling, counts = Scaling.of(surveys.values), (surveys.positive, surveys.tested)
    design, (kernel, knots) = scaling.design(surveys.values), unfitted_field(surveys)
    kernel = with_variances(kernel, fitted["variances"])
    stack = PrevalenceStack(
        surveys.geometry,
        scaling,
        fit_prevalence_learners(design, *counts, surveys.groups, generator),
        fitted["weights"],
        float(1 - fitted["weights"].sum()) * pooled_log_odds(*counts),
        Field(kernel, knots, fitted["coefficients"], fitted["reduction"]),
        fit_forest(design, *counts, TREES, generator),
        float(fitted["forest_share"]),
        effects=np.zeros(design.shape[1] - 2),
    )
    return replace(stack, effects=_effects(stack, surveys.values))


def _fit_weights_and_field(
    surveys: Surveys, count: int, generator: np.random.Generator
) -> dict[str, Floats]:
    folds = random_folds(surveys, count, generator)
    log_odds, forest = np.empty((len(LEARNERS), len(folds))), np.empty(len(folds))
    for fold in np.unique(folds):
        training, held = surveys.only(folds != fold), folds == fold
        scaling, counts = Scaling.of(training.values), (training.positive, training.tested)
        design, unseen = scaling.design(training.values), scaling.design(surveys.values[held])
        learners = fit_prevalence_learners(design, *counts, training.groups, generator)
        log_odds[:, held] = learners.predict(unseen)
        forest[held] = fit_forest(design, *counts, TREES_IN_A_FOLD, generator).predict(unseen)
    places = surveys.geometry.places(surveys.values)
    fit = fit_binomial_stack(log_odds, places, _terms(surveys), surveys.positive, surveys.tested)
    return {
        "weights": fit.weights,
        "forest_share": np.array(blend_share(fit.left_out, forest, surveys.observed)),
        "variances": variances_of(fit.field.kernel),
        "coefficients": fit.field.coefficients,
        "reduction": fit.field.reduction,
    }


def _terms(surveys: Surveys) -> Floats:
    design = Scaling.of(surveys.values).design(surveys.values)
    return covariate_terms(design, design.min(axis=0), design.max(axis=0))


def _effects(stack: PrevalenceStack, values: Floats) -> Floats:
    """The root mean square change of the map at the surveys, if a column is set to its median."""
    # The forest flattens effects, so it is left out.
    stack = replace(stack, forest_share=0)
    values = values[:: 1 + len(values) // EFFECT_ROWS]
    known, changes = stack.log_odds(values)[0], []
    for column in range(2, values.shape[1]):
        without = np.where(np.arange(values.shape[1]) == column, stack.scaling.medians, values)
        changes.append(np.mean((stack.log_odds(without)[0] - known) ** 2))
    return np.sqrt(np.array(changes) + LEAST_EFFECT**2)
