"""CBDA as published (Marino et al. 2018), with test rows that take no part in any choice."""

from typing import Any

import numpy as np

from fanfold.jobs.cbda.association import FOLDS
from fanfold.jobs.cbda.paper import report, tables
from fanfold.jobs.cbda.paper.chance import association_cost
from fanfold.jobs.cbda.paper.cost import fit_seconds, job_seconds
from fanfold.jobs.cbda.paper.design import designs, job_options, pool_size, resolved
from fanfold.jobs.cbda.paper.manuscript import methods_paragraph
from fanfold.jobs.cbda.paper.nested import nested_sizes
from fanfold.jobs.cbda.paper.protocol import (
    Analysis,
    final_options,
    run_protocol,
)
from fanfold.jobs.cbda.paper.split import CHECK_ROWS, FINAL_ROWS, enough_rows
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.jobs.supervised.publication import Publication
from fanfold.methods.preparation.design import design_width
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Run
from fanfold.tables.study import Study


def plan(study: Study, settings: Settings) -> Plan:
    rows = study_rows(study)
    settings = resolved(study, rows, settings)
    experiments, width = designs(settings), len(study.features)
    pool, sizes = pool_size(study, settings), nested_sizes(width)
    checked, final = (min(pool, times * enough_rows(rows)) for times in (CHECK_ROWS, FINAL_ROWS))
    pieces, piece_seconds = association_cost(checked, width)
    subsamples = sum(
        design.jobs * job_seconds(rows[: int(pool)], settings, design) for design in experiments
    )
    nested = sum(
        fit_seconds(checked, size, rows.outcome[:2], job_options(settings)) for size in sizes
    )
    cases = np.array([design.case_range[1] * pool for design in experiments])
    columns = np.array(
        [design.feature_range[1] * design_width(study.levels) for design in experiments]
    )
    jobs = np.array([design.jobs for design in experiments])
    return Plan(
        settings,
        jobs=int(jobs.sum()) + pieces + len(sizes),
        seconds=subsamples + FOLDS * nested + pieces * piece_seconds,
        disk=int(jobs @ (100 + 1.5 * cases + 2 * columns)),
        memory=int(
            max(80 * np.max((cases + 4 * columns) * columns), 100 * checked * width / pieces, 30e6)
        ),
        reduce_seconds=2 + fit_seconds(final, 15, rows.outcome[:2], final_options(settings)),
    )


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    analysis = run_protocol(study, settings, run)
    found = tables.all_tables(analysis)
    shown = ["rank", "feature", "frequency", "q_value", "selected", "in_model"]
    findings = Findings(
        answer=report.answer(analysis),
        sections=report.sections(analysis, found),
        methods=methods_paragraph(analysis),
        tables=found,
        summary=_summary(analysis),
        preview=found["features"][shown].head(min(15, len(study.features))),
    )
    final, rows = analysis.final, study_rows(study)
    publication = Publication(
        final.assessment, settings, rows, final.linear, final.stack, final.panel
    )
    return publication.added_to(findings, final.panel, run.generator("baseline"))


def _summary(analysis: Analysis) -> dict[str, Any]:
    order = analysis.ranking.tally.order
    return {
        "protocol": "paper",
        **analysis.final.assessment.summary(),
        "training_rows": len(analysis.training.rows),
        "test_rows": len(analysis.final.test),
        "top_features": analysis.names(order[:15]),
        "selected": analysis.names(order[analysis.ranking.selected[order]]),
        "in_model": analysis.names(analysis.final.panel),
    }
