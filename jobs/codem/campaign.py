"""The Cause of Death Ensemble model (Foreman et al. 2012, as Bannick et al. 2020 describe it)."""

import numpy as np

from fanfold.jobs.codem import stages
from fanfold.jobs.codem.components import (
    ComponentInputs,
    CovariateInputs,
    KnockOut,
    Library,
    Smoothing,
)
from fanfold.jobs.codem.draws import DrawInputs
from fanfold.jobs.codem.estimates import check_outputs, fold_draws
from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.predictions import GATHERED, Predictions, gather
from fanfold.jobs.codem.ranking import share_draws
from fanfold.jobs.codem.reading import read_mortality
from fanfold.jobs.codem.report import findings
from fanfold.jobs.codem.responses import ModelledQuantity
from fanfold.jobs.codem.settings import DRAWS_PER_JOB, Settings
from fanfold.jobs.codem.tables import Ensemble
from fanfold.jobs.codem.validation import TEST_SHARE, draw_splits, final_test, rank_components
from fanfold.methods.small_areas.covariate_sets import CovariateSet, select_covariate_sets
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Results, Run
from fanfold.tables.study import Study


def plan(study: Study, settings: Settings) -> Plan:
    mortality = read_mortality(study, settings)
    panel = mortality.panel
    check_outputs(mortality, settings)
    responses = len(_responses(settings))
    selections = responses if settings.covariates else 0
    fits = (responses + bool(settings.all_deaths)) * (settings.knockouts + 2)
    draws = settings.draws // DRAWS_PER_JOB
    sets = min(2 ** len(settings.covariates), settings.covariate_sets + 1)
    predicted = study.rows * (1 + TEST_SHARE * (settings.knockouts + 1))
    return Plan(
        settings,
        jobs=selections + fits + draws,
        seconds=(selections + fits) * stages.fit_seconds(panel, sets)
        + draws * stages.draw_seconds(panel),
        disk=int(
            5 * study.rows * settings.draws + 4 * predicted * responses * len(Smoothing) * sets
        ),
        memory=stages.job_bytes(panel),
        reduce_seconds=1 + (1e-7 + 1e-6 * settings.save_draws) * study.rows * settings.draws,
        cautions=mortality.cautions,
    )


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    mortality = read_mortality(study, settings)
    panel = mortality.panel
    splits = draw_splits(panel, settings.knockouts, run.generator("knock-outs"))
    library = _choose_covariates(panel.hiding(splits[-1].hidden), settings, run)
    everything = np.ones(len(panel.cell), dtype=bool)
    validation, final = run(
        stages.fitting_stage(
            "knock-outs", ComponentInputs(panel, library, splits), for_draws=False
        ),
        stages.fitting_stage(
            "components",
            ComponentInputs(panel, library, [KnockOut(~everything, everything)]),
            for_draws=True,
        ),
    )
    *firsts, second = _predictions(library, validation, [each.predicted.sum() for each in splits])
    ranking = rank_components(panel, splits[:-1], firsts)
    test = final_test(panel, splits[-1], second, ranking, run.generator("test 2"))

    shares = share_draws(ranking.weights, settings.draws)
    [predictions] = _predictions(library, final, [len(panel.cell)])
    fitted = {name: final[name] for name in ("precision", "kernel_variances", "slope")}
    component = np.repeat(np.arange(len(shares)), shares)
    expected = ranking.weights @ predictions.rates
    drawing = DrawInputs(
        panel, mortality.shocks, mortality.parts, library, predictions, expected, fitted, component
    )
    [draws] = run(stages.draws_stage(drawing))
    tables = fold_draws(mortality, settings, draws)
    return findings(Ensemble(mortality, settings, library, ranking, test, shares, tables))


def _responses(settings: Settings) -> list[ModelledQuantity]:
    return [ModelledQuantity.LOG_RATE, ModelledQuantity.COUNTS] + [
        ModelledQuantity.CAUSE_FRACTION
    ] * bool(settings.all_deaths)


def _choose_covariates(panel: MortalityPanel, settings: Settings, run: Run) -> Library:
    names, responses = sorted(settings.covariates), _responses(settings)
    sets: dict[ModelledQuantity, list[CovariateSet]] = {response: [()] for response in responses}
    if names:
        [equations] = run(stages.selection_stage(CovariateInputs(panel, responses), names))
        levels = np.array([settings.covariates[name].level for name in names])
        signs = np.array([settings.covariates[name].sign for name in names])
        for response, information, evidence in zip(
            responses, equations["information"], equations["evidence"], strict=True
        ):
            sets[response] += select_covariate_sets(
                information, evidence, levels, signs, settings.covariate_sets
            )
    if settings.all_deaths:
        sets[ModelledQuantity.ALL_CAUSES] = [tuple(range(len(names)))]
    return Library(sets)


def _predictions(library: Library, results: Results, rows: list[int]) -> list[Predictions]:
    """For each split of a stage, given how many rows each predicts."""
    outputs = {name: np.split(results[name], len(rows)) for name in GATHERED}
    return [
        gather(library, {name: parts[split] for name, parts in outputs.items()}, count)
        for split, count in enumerate(rows)
    ]
