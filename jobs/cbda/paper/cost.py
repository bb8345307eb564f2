"""Rough CPU times, for sizing blocks and for `fanfold plan`."""

import numpy as np

from fanfold.jobs.cbda.paper.design import Design, job_options
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.options import Options
from fanfold.methods.outcomes import Outcome
from fanfold.methods.preparation.design import design_width


def fit_seconds(rows: float, columns: float, outcome: Outcome, options: Options) -> float:
    """Of one super learner, from timings of each learner's three folds."""
    cells = rows * columns
    milliseconds = {
        "mean": 3 + 1.5e-4 * cells,
        "logistic": 5 + 3e-4 * cells,
        "linear": 5 + 3e-4 * cells,
        "elastic_net": 8 + 2e-4 * cells,
        "svm": 5 + 1e-4 * min(rows, 5000) ** 2 + 4e-4 * cells,
        "random_forest": (2 + 0.04 * rows + 8e-4 * cells) * options.trees / 50,
        "xgboost": (12 + 0.02 * rows + 1e-3 * cells) * options.rounds / 25,
        "knn": 1 + 0.015 * rows + 1e-4 * cells,
        "bart": 1000 + 5 * rows,
    }
    three_folds = sum(milliseconds.get(name, 100 + 3e-3 * cells) for name in options.names)
    targets = 1 + 0.9 * (len(outcome.responses()) - 1)
    return three_folds * targets * (options.folds + options.refit) / 3000


def job_seconds(pool: Rows, settings: Settings, design: Design) -> float:
    rows = float(np.mean(design.case_range)) * len(pool)
    columns = max(float(np.mean(design.feature_range)) * design_width(pool.levels), 1)
    knockoffs = 1.5e-3 + 1.5e-7 * rows * columns + 5e-10 * columns**3
    if settings.knockoff_solver == "sdp":
        knockoffs += 5e-3 + 3e-8 * columns**3
    # A column with no gap needs no forest, and only injected gaps are known in advance.
    forests = 0.03 * columns if settings.imputation == "forest" and design.missing else 0
    return (
        fit_seconds(rows, columns, pool.outcome[:2], job_options(settings))
        + knockoffs * (settings.knockoff_method != "none")
        + forests
        + 1.5e-7 * len(pool)
    )
