"""Fitting the stack: to all of the surveys, or with a fold of them held out."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fanfold.jobs.geostack.stack import Stack
from fanfold.jobs.geostack.surveys import Surveys
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.outcomes import Continuous
from fanfold.methods.preparation.design import Preparation, fit_preparation
from fanfold.methods.small_areas.binomial_stack import fit_binomial_stack
from fanfold.methods.small_areas.prevalence_learners import (
    LEARNERS,
    PrevalenceLearners,
    fit_prevalence_learners,
)
from fanfold.methods.small_areas.spatial_field import Field, Kernel, choose_knots


@dataclass(frozen=True)
class Fitting:
    surveys: Surveys
    folds: int
    held_out: Ints
    """Schemes of validation × surveys: the fold of each."""


def validate_fold(inputs: Fitting, job: int, generator: np.random.Generator) -> dict[str, Floats]:
    """Every step is redone without the fold. Only the fold's own rows are filled in."""
    scheme, fold = divmod(job, inputs.folds)
    held = inputs.held_out[scheme] == fold
    training = inputs.surveys.only(~held)
    weights, field = _fit_weights_and_field(training, inputs.folds, generator)
    stack = assemble(training, weights, field, generator)
    log_odds, components = np.zeros((2, len(held))), np.zeros((len(LEARNERS), len(held)))
    log_odds[:, held] = stack.log_odds(inputs.surveys.values[held])
    components[:, held] = expit(stack.each(inputs.surveys.values[held]))
    return {"log_odds": log_odds, "components": components}


def fit_everywhere(inputs: Fitting, _job: int, generator: np.random.Generator) -> dict[str, Floats]:
    weights, field = _fit_weights_and_field(inputs.surveys, inputs.folds, generator)
    return {
        "weights": weights,
        "kernel": np.array(list(vars(field.kernel).values())),
        "coefficients": field.coefficients,
        "reduction": field.reduction,
    }


def stored_field(surveys: Surveys, outputs: dict[str, Floats]) -> Field:
    """From what `fit_everywhere` returned."""
    knots = choose_knots(surveys.geometry.places(surveys.values))
    kernel = Kernel(*outputs["kernel"].tolist())
    return Field(kernel, knots, outputs["coefficients"], outputs["reduction"])


def assemble(
    surveys: Surveys, weights: Floats, field: Field, generator: np.random.Generator
) -> Stack:
    """Predictions use learners fitted to all of the surveys, with the weights found out of fold."""
    return Stack(surveys.geometry, *_fit_learners(surveys, generator), weights, field)


def _fit_weights_and_field(
    surveys: Surveys, count: int, generator: np.random.Generator
) -> tuple[Floats, Field]:
    folds = assign_folds(Continuous(surveys.observed), surveys.groups, count, generator)
    out_of_fold = np.empty((len(LEARNERS), len(folds)))
    for fold in np.unique(folds):
        preparation, learners = _fit_learners(surveys.only(folds != fold), generator)
        design = preparation.apply(surveys.values[folds == fold])
        out_of_fold[:, folds == fold] = learners.predict(design)
    places = surveys.geometry.places(surveys.values)
    return fit_binomial_stack(out_of_fold, places, surveys.positive, surveys.tested)


def _fit_learners(
    surveys: Surveys, generator: np.random.Generator
) -> tuple[Preparation, PrevalenceLearners]:
    preparation = fit_preparation(surveys.values, np.zeros(surveys.values.shape[1], dtype=np.int64))
    design = preparation.apply(surveys.values)
    counts = (surveys.positive, surveys.tested)
    return preparation, fit_prevalence_learners(design, *counts, surveys.groups, generator)
