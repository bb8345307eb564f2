"""Which model predicts a clinical outcome best, and from which features?"""

import numpy as np
import pandas as pd

from fanfold.jobs.clinical import report
from fanfold.jobs.clinical.baseline import baseline_table
from fanfold.jobs.clinical.entrants import (
    PAPER_LEARNERS,
    SINGLE_LEARNERS,
    SUPER_LEARNER,
    ClinicalEntrants,
    selecting,
)
from fanfold.jobs.clinical.settings import Settings
from fanfold.jobs.comparison.analysis import compare
from fanfold.jobs.comparison.contest import AUTO, PREVALENCE, Contest, class_factor
from fanfold.jobs.comparison.scores import Scores
from fanfold.methods.arrays import Ints
from fanfold.methods.evaluation.clinical_value import net_benefit
from fanfold.methods.fusion.training import Modality
from fanfold.methods.preparation.design import design_width
from fanfold.phrases import joined
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Run
from fanfold.tables.study import Study

_UNSELECTIVE = (AUTO, *SINGLE_LEARNERS, SUPER_LEARNER, *PAPER_LEARNERS)
_THRESHOLDS = np.arange(1, 81) / 100
_FILLS = {
    "median": "their column's median",
    "minimum": "their column's minimum",
    "forest": "a random forest's prediction",
}


def plan(study: Study, settings: Settings) -> Plan:
    top = tuple(sorted({k for k in settings.top if k < design_width(study.levels)}))
    return _contest(study, settings.model_copy(update={"top": top})).plan("clinical")


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    contest = _contest(study, settings)
    comparison = compare(contest, run)
    scores = comparison.scores
    brier, reference = (
        scores.performances[name]["brier"]["estimate"] for name in (AUTO, PREVALENCE)
    )
    curve = _selection_curve(comparison.table, settings)
    frequencies = _frequencies(study, comparison.results["fisher_rank"], settings)
    benefit = _decision_curves(scores)
    baseline = baseline_table(study, contest.outcome, run.generator("baseline"))
    return comparison.findings(
        remark=f"Its Brier score is {brier:.3f}, against {reference:.3f} for always predicting "
        "the prevalence.",
        compared=_described(settings),
        sections=[
            *([report.selection_section(curve, frequencies, reference)] if settings.top else []),
            report.usefulness_section(scores, _UNSELECTIVE, benefit),
            report.baseline_section(baseline, frequencies["feature"]),
        ],
        own_tables={
            "selection_curve": curve,
            "features": frequencies,
            "decision_curves": benefit,
            "baseline": baseline,
        },
    )


def _contest(study: Study, settings: Settings) -> Contest:
    names = tuple(feature.name for feature in study.features)
    modality = Modality(np.arange(len(names)), settings.imputation)
    everyone = np.ones(study.rows, dtype=bool)
    entrants = ClinicalEntrants(settings.top, names)
    return Contest(
        study, settings, entrants, {"all": modality}, everyone, _seconds(study, settings)
    )


def _seconds(study: Study, settings: Settings) -> float:
    """The CPU time of one fold, roughly."""
    rows = study.rows * (1 - 1 / settings.folds)
    fixed = 0.1 + 0.02 * len(settings.top)
    return (fixed + rows * (1e-3 + 7e-6 * design_width(study.levels))) * class_factor(study)


def _selection_curve(comparison: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    points = [
        (learner, str(k or "all"), selecting(learner, k) if k else learner)
        for learner in PAPER_LEARNERS
        for k in (*settings.top, None)
    ]
    measures = comparison[["method", "auroc", "auroc_sd", "brier", "brier_sd"]]
    return pd.DataFrame(points, columns=["learner", "k", "method"]).merge(measures, on="method")


def _frequencies(study: Study, ranks: Ints, settings: Settings) -> pd.DataFrame:
    """How often each feature is among the top k. `ranks` is folds × features."""
    table = {
        "feature": [feature.name for feature in study.features],
        "mean_rank": ranks.mean(axis=0),
        **{f"top{k}": (ranks <= k).mean(axis=0) for k in settings.top},
    }
    return pd.DataFrame(table).sort_values("mean_rank", kind="stable", ignore_index=True)


def _decision_curves(scores: Scores) -> pd.DataFrame:
    """Net benefit for the positive class, or for each of several against the rest."""
    classes = scores.contest.outcome.classes
    tables = []
    for code in [1] if len(classes) == 2 else range(len(classes)):
        curves = {}
        for method in _UNSELECTIVE:
            outcome, predictions, _ = scores.stacked(method)
            curves[method] = net_benefit(outcome == code, predictions[:, code], _THRESHOLDS)
        curves["treat_all"] = net_benefit(outcome == code, np.ones(len(outcome)), _THRESHOLDS)
        tables.append(pd.DataFrame({"class": classes[code], "threshold": _THRESHOLDS, **curves}))
    return pd.concat(tables, ignore_index=True)


def _described(settings: Settings) -> str:
    selected = ""
    if settings.top:
        selected = f" and on the top {joined(list(map(str, settings.top)))} by Fisher score"
    return (
        f"Missing numbers were replaced by {_FILLS[settings.imputation]}, and categories became "
        "dummy variables. Following Hu et al. (2016), naive Bayes, a multilayer perceptron and a "
        f"random forest were fitted on all variables{selected}. Beside them stood ridge logistic "
        "regression, xgboost and a super learner."
    )
