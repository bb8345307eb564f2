"""Ensembles of densities for a risk factor (Bannick et al. 2020)."""

from typing import Any

import numpy as np

from fanfold.jobs.density.checks import ask_about, cautions
from fanfold.jobs.density.fitting import DensityInputs, fit_everyone, score_on_half
from fanfold.jobs.density.report import findings
from fanfold.jobs.density.settings import Settings
from fanfold.jobs.density.survey import read_survey
from fanfold.jobs.density.tables import DensityResults
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Output, Run, Stage
from fanfold.tables.study import Study


def plan(study: Study, settings: Settings) -> Plan:
    inputs = DensityInputs(read_survey(study, settings), settings.shared_weights, settings.shrink)
    ask_about(study, inputs.survey, settings)
    jobs = 1 + settings.repeats
    return Plan(
        settings,
        jobs=jobs,
        seconds=sum(stage.jobs * stage.seconds for stage in _stages(inputs, settings)),
        disk=8 * jobs * len(inputs.survey.strata) * (len(FAMILIES) + 2),
        memory=8 * study.rows * 5 * len(FAMILIES),
        cautions=list(cautions(study, inputs.survey, settings)),
    )


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    survey = read_survey(study, settings)
    everyone, halves = run(
        *_stages(DensityInputs(survey, settings.shared_weights, settings.shrink), settings)
    )
    return findings(DensityResults.of(survey, settings, everyone, halves))


def _stages(inputs: DensityInputs, settings: Settings) -> list[Stage[Any]]:
    strata, families = {"stratum": len(inputs.survey.strata)}, {"family": list(FAMILIES)}
    by_stratum, by_family = Output("float64", strata), Output("float64", strata | families)
    distances = {"ks": by_stratum, "family_ks": by_family}
    weights = {"weights": by_family, "shared_weights": Output("float64", families)}
    held_out = distances | {"best_family_ks": by_stratum}
    values = inputs.survey.values
    seconds = 0.035 * strata["stratum"] + 1e-7 * len(values) + 5e-7 * len(np.unique(values))
    kept = ("repeats", "quantiles", "thresholds")
    return [
        Stage("weights", 1, fit_everyone, inputs, distances | weights, seconds, unaffected_by=kept),
        Stage(
            "halves", settings.repeats, score_on_half, inputs, held_out, seconds, unaffected_by=kept
        ),
    ]
