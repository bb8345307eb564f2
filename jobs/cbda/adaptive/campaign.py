"""Adaptive CBDA: rounds of subsamples, a joint model with q-values, and an honest model."""

from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive import alone, finalists, pairs, permutations, report
from fanfold.jobs.cbda.adaptive.defaults import design_of, resolved
from fanfold.jobs.cbda.adaptive.effects import describe_effects
from fanfold.jobs.cbda.adaptive.knockoff_route import knockoff_seconds
from fanfold.jobs.cbda.adaptive.prediction import model_seconds
from fanfold.jobs.cbda.adaptive.tables import all_tables
from fanfold.jobs.cbda.adaptive.validation import (
    Analysis,
    deal_folds,
    mine_and_validate,
    validates_on_workers,
)
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.jobs.supervised.publication import Publication
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Run
from fanfold.tables.study import Study

_PREVIEW = ["rank", "feature", "set", "q_value", "stability", "selected", "in_model", "effect"]


def plan(study: Study, settings: Settings) -> Plan:
    everyone = study_rows(study)
    settings = resolved(everyone, settings)
    assert settings.jobs
    design, rows, width = design_of(everyone, settings), study.rows, len(study.features)
    validation = deal_folds(everyone, settings, 0)
    folds = validation.fold_splits + len(validation.batches)
    count = finalists.finalist_count(rows, width, settings.finalists)
    chains = finalists.JOBS + folds * finalists.FOLD_JOBS
    pair_jobs, pair_seconds = pairs.pair_costs(rows, width)
    staged = folds if validates_on_workers(rows, folds) else 0
    jobs_and_seconds = [
        *(
            (each.jobs, design.job_seconds(each, folds + 1))
            for each in design.rounds(settings.jobs)
        ),
        ((folds + 1) * pair_jobs, pair_seconds),
        (chains, finalists.chain_job_seconds(rows, count)),
        *permutations.permutation_costs(rows, width, settings.permutations),
        *alone.costs(everyone),
        (staged, model_seconds(rows)),
    ]
    if settings.error_control == "knockoffs":
        jobs_and_seconds.append((folds + 1, knockoff_seconds(everyone, settings.finalists)))
    credits = 13 * (folds + 1) * settings.jobs * design.job_features[1]
    return Plan(
        settings,
        jobs=sum(jobs for jobs, _ in jobs_and_seconds),
        seconds=sum(jobs * seconds for jobs, seconds in jobs_and_seconds),
        disk=credits + 50 * width + 8 * rows + 80 * count * chains,
        memory=int(1e8 + 120 * finalists.chain_rows(rows, count) * count),
        reduce_seconds=2 + 3e-5 * width + (1 + folds - staged) * model_seconds(rows) + 0.1 * folds,
    )


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    analysis = mine_and_validate(study, settings, run)
    effects = describe_effects(analysis, run.generator("effects"))
    tables = all_tables(analysis, effects, run.generator("explanations"))
    findings = Findings(
        answer=report.answer(analysis),
        sections=report.sections(analysis, effects, tables),
        methods=report.methods_paragraph(analysis),
        tables=tables,
        summary=_summary(analysis, tables["features"], tables["sets"]),
        preview=_preview(tables["features"].head(min(15, len(study.features)))),
    )
    publication = Publication(
        analysis.assessment,
        settings,
        analysis.rows,
        analysis.linear,
        analysis.stack,
        analysis.panel,
    )
    described = pd.unique(np.append(analysis.discoveries, analysis.panel))
    return publication.added_to(findings, described, run.generator("baseline"))


def _preview(best: pd.DataFrame) -> pd.DataFrame:
    return best[_PREVIEW].assign(set=best["set"].astype("string").fillna(""))


def _summary(analysis: Analysis, features: pd.DataFrame, sets: pd.DataFrame) -> dict[str, Any]:
    return {
        "protocol": "adaptive",
        **analysis.assessment.summary(),
        "fdr": analysis.settings.fdr,
        "error_control": analysis.settings.error_control,
        "discoveries": len(analysis.discoveries),
        "selected": features["feature"][features["selected"]].tolist(),
        "sets": [members.tolist() for _, members in sets.groupby("set")["feature"]],
        "top_features": analysis.names(analysis.ranking[:15]),
        "in_model": analysis.names(analysis.panel),
    }
