"""Geostatistical stacking of prevalence surveys (Bannick et al. 2020)."""

from dataclasses import fields
from typing import Any

import pandas as pd

from fanfold.jobs.geostack.fitting import (
    Fitting,
    assemble,
    fit_everywhere,
    stored_field,
    validate_fold,
)
from fanfold.jobs.geostack.report import Mapped, findings
from fanfold.jobs.geostack.settings import Settings
from fanfold.jobs.geostack.stack import prevalences
from fanfold.jobs.geostack.surveys import Surveys, read_surveys
from fanfold.jobs.geostack.validation import SCHEMES, draw_folds
from fanfold.jobs.named_columns import named_table
from fanfold.methods.small_areas.prevalence_learners import LEARNERS
from fanfold.methods.small_areas.spatial_field import Kernel, choose_knots
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Output, Run, Stage
from fanfold.tables.study import Study


def plan(study: Study, settings: Settings) -> Plan:
    surveys = read_surveys(study, settings)
    rows, knots = len(surveys.values), _knots(surveys)
    jobs = len(SCHEMES) * settings.folds + 1
    return Plan(
        settings,
        jobs=jobs,
        seconds=jobs * _seconds(surveys, settings.folds),
        disk=8 * (knots**2 + len(SCHEMES) * rows * (len(LEARNERS) + 2)),
        memory=8 * 7 * rows * knots,
        reduce_seconds=2.0,
    )


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    surveys = read_surveys(study, settings)
    folds = draw_folds(surveys, settings.folds, run.generator("folds"))
    final, validation = run(*_stages(Fitting(surveys, settings.folds, folds)))
    outputs = {name: final[name][0] for name in final.outputs}
    field = stored_field(surveys, outputs)
    stack = assemble(surveys, outputs["weights"], field, run.generator("learners"))

    table = named_table(study).reset_index(drop=True)
    predicted = prevalences(stack.log_odds(table[settings.predictors].to_numpy(float)))
    counts = table[[*settings.position, settings.positive, settings.tested]]
    estimates = pd.concat([counts, pd.DataFrame(predicted)], axis=1)
    log_odds, components = (
        validation[name].reshape(len(SCHEMES), settings.folds, -1, len(surveys.values)).sum(axis=1)
        for name in ("log_odds", "components")
    )
    return findings(Mapped(settings, surveys, stack, estimates, log_odds, components))


def _stages(inputs: Fitting) -> list[Stage[Any]]:
    knots, rows = _knots(inputs.surveys), {"survey": len(inputs.surveys.values)}
    final = {
        "weights": Output("float64", {"learner": LEARNERS}),
        "kernel": Output("float64", {"parameter": [each.name for each in fields(Kernel)]}),
        "coefficients": Output("float64", {"knot": knots}),
        "reduction": Output("float64", {"knot": knots, "other_knot": knots}),
    }
    held_out = {
        "log_odds": Output("float64", {"moment": ("mean", "sd"), **rows}),
        "components": Output("float64", {"learner": LEARNERS, **rows}),
    }
    seconds = _seconds(inputs.surveys, inputs.folds)
    return [
        Stage("stack", 1, fit_everywhere, inputs, final, seconds),
        Stage("validation", len(SCHEMES) * inputs.folds, validate_fold, inputs, held_out, seconds),
    ]


def _knots(surveys: Surveys) -> int:
    return len(choose_knots(surveys.geometry.places(surveys.values)))


def _seconds(surveys: Surveys, folds: int) -> float:
    rows, knots = len(surveys.values), _knots(surveys)
    learners = (folds + 1) * (0.025 + 5e-6 * surveys.values.size)
    return learners + 0.1 + 6e-7 * rows * knots + 3.5e-9 * rows * knots**2
