"""Adaptive CBDA: rounds of subsamples, a joint judgement with q-values, and an honest model."""

from typing import Any

import pandas as pd

from fanfold.jobs.cbda.adaptive import finalists, pairs, report
from fanfold.jobs.cbda.adaptive.alone import association_stage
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
from fanfold.jobs.supervised.model import SavedModel
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Run
from fanfold.tables.study import Study

_PREVIEW = ["rank", "feature", "q_value", "stability", "selected", "in_model", "effect"]


def plan(study: Study, settings: Settings) -> Plan:
    settings = resolved(study, settings)
    assert settings.jobs
    design, rows, width = design_of(study, settings), study.rows, len(study.features)
    validation = deal_folds(study_rows(study), settings, 0)
    folds = validation.fold_splits + len(validation.batches)
    judged, chains = (
        finalists.finalist_count(rows, width, settings.finalists),
        finalists.CHAINS + folds * finalists.FOLD_CHAINS,
    )
    shuffles = finalists.permutation_step(rows, width, settings.permutations, 1)
    alone, subsamples = association_stage(study), (folds + 1) * settings.jobs
    staged = folds if validates_on_workers(rows, folds) else 0
    jobs_and_seconds = [
        (subsamples, design.job_seconds),
        ((folds + 1) * len(pairs.tiles(width)), pairs.tile_seconds(rows, width)),
        (chains, finalists.chain_seconds(rows, judged)),
        (shuffles.jobs, shuffles.seconds),
        (alone.jobs, alone.seconds),
        (staged, model_seconds(rows)),
    ]
    if settings.error_control == "knockoffs":
        jobs_and_seconds.append((folds + 1, knockoff_seconds(study, settings.finalists)))
    return Plan(
        settings,
        jobs=sum(jobs for jobs, _ in jobs_and_seconds),
        seconds=sum(jobs * seconds for jobs, seconds in jobs_and_seconds),
        disk=10 * subsamples * design.slots + 8 * (width + rows) + 40 * judged * chains,
        memory=int(1e8 + 90 * finalists.chain_rows(rows, judged) * judged),
        reduce_seconds=2 + (1 + folds - staged) * model_seconds(rows),
    )


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    analysis = mine_and_validate(study, settings, run)
    effects = describe_effects(analysis, run.generator("effects"))
    tables = all_tables(analysis, effects)
    return Findings(
        answer=report.answer(analysis),
        sections=report.sections(analysis, effects, tables),
        methods=report.methods_paragraph(analysis),
        tables=tables,
        summary=_summary(analysis, tables["features"]),
        preview=tables["features"][_PREVIEW].head(min(15, len(study.features))),
        model=SavedModel.of(study, analysis.rows.outcome, analysis.panel, analysis.stack).saved(),
    )


def _summary(analysis: Analysis, features: pd.DataFrame) -> dict[str, Any]:
    return {
        "protocol": "adaptive",
        **analysis.assessment.summary(),
        "fdr": analysis.settings.fdr,
        "error_control": analysis.settings.error_control,
        "discoveries": len(analysis.discoveries),
        "selected": features["feature"][features["selected"]].tolist(),
        "top_features": analysis.names(analysis.selection.order[:15]),
        "in_model": analysis.names(analysis.panel),
    }
