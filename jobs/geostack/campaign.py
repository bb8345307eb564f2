"""Geostatistical stacking of prevalence surveys (Bannick et al. 2020)."""

from typing import Any

import numpy as np

from fanfold.jobs.geostack.cells import PrevalenceMap
from fanfold.jobs.geostack.checks import position_cautions
from fanfold.jobs.geostack.fitting import (
    StackInputs,
    assemble,
    fit_everywhere,
    unfitted_field,
    validate_fold,
)
from fanfold.jobs.geostack.report import MapResults, findings
from fanfold.jobs.geostack.saved_model import save
from fanfold.jobs.geostack.settings import Settings
from fanfold.jobs.geostack.stack import COMPONENTS, MOMENTS
from fanfold.jobs.geostack.surveys import Surveys, read_surveys, site_values
from fanfold.jobs.geostack.validation import SCHEMES, draw_folds
from fanfold.jobs.named_columns import named_table
from fanfold.methods.small_areas.field_variances import variances_of
from fanfold.methods.small_areas.prevalence_learners import LEARNERS
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.prediction import with_columns
from fanfold.pipeline.stage import Output, Run, Stage
from fanfold.tables.study import Study


def plan(study: Study, settings: Settings) -> Plan:
    surveys = read_surveys(study, settings)
    rows, (_, size) = len(surveys.values), _sizes(surveys)
    jobs = len(SCHEMES) * settings.folds + 1
    unplaced = np.isnan(site_values(study, settings)[:, 0])
    return Plan(
        settings,
        jobs=jobs,
        seconds=jobs * _seconds(surveys, settings.folds),
        disk=8 * (size**2 + (jobs - 1) * rows * (len(COMPONENTS) + len(MOMENTS))),
        memory=8 * 7 * rows * size + 80 * min(rows, 1000) ** 2,
        reduce_seconds=2.0,
        cautions=list(position_cautions(study, settings, surveys.geometry, unplaced)),
    )


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    surveys = read_surveys(study, settings)
    folds = draw_folds(surveys, settings.folds, run.generator("folds"))
    final, validation = run(*_stages(StackInputs(surveys, settings.folds, folds)))
    fitted = {name: final[name][0] for name in final.outputs}
    stack = assemble(surveys, fitted, run.generator("learners"))
    model = save(stack, settings.predictors, surveys.reach)

    counts = named_table(study)[[*settings.position, settings.positive, settings.tested]]
    predicted = PrevalenceMap(model).cells(site_values(study, settings)).table
    estimates = with_columns(counts.reset_index(drop=True), predicted)
    log_odds, components = (
        validation[name].reshape(len(SCHEMES), settings.folds, -1, len(surveys.values)).sum(axis=1)
        for name in ("log_odds", "components")
    )
    return findings(MapResults(settings, surveys, stack, estimates, log_odds, components), model)


def _stages(inputs: StackInputs) -> list[Stage[Any]]:
    (variances, size), rows = _sizes(inputs.surveys), {"survey": len(inputs.surveys.values)}
    final = {
        "weights": Output("float64", {"learner": LEARNERS}),
        "forest_share": Output("float64"),
        "variances": Output("float64", {"variance": variances}),
        "coefficients": Output("float64", {"term": size}),
        "reduction": Output("float64", {"term": size, "other_term": size}),
    }
    held_out = {
        "log_odds": Output("float64", {"moment": MOMENTS, **rows}),
        "components": Output("float64", {"component": COMPONENTS, **rows}),
    }
    seconds = _seconds(inputs.surveys, inputs.folds)
    return [
        Stage("stack", 1, fit_everywhere, inputs, final, seconds),
        Stage("validation", len(SCHEMES) * inputs.folds, validate_fold, inputs, held_out, seconds),
    ]


def _sizes(surveys: Surveys) -> tuple[int, int]:
    """How many variances the field has, and how many coefficients."""
    kernel, knots = unfitted_field(surveys)
    return len(variances_of(kernel)), len(knots) + len(kernel.term_variances)


def _seconds(surveys: Surveys, folds: int) -> float:
    rows, (_, size) = len(surveys.values), _sizes(surveys)
    learners = (folds + 1) * (0.04 + 1e-5 * surveys.values.size)
    return learners + 0.1 + 1e-6 * rows * size + 1e-9 * rows * size**2
