"""Which model predicts a clinical outcome best, and from which features?"""

import numpy as np
import pandas as pd

from fanfold.jobs.clinical import report
from fanfold.jobs.clinical.compared import ClinicalMethods, selecting
from fanfold.jobs.clinical.settings import Settings
from fanfold.jobs.comparison.analysis import Comparison, compare
from fanfold.jobs.comparison.design import AUTO, Design
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.jobs.supervised.cross_validation import COVARIATES_ALONE, PREVALENCE
from fanfold.jobs.supervised.decision_curves import decision_curves
from fanfold.jobs.supervised.panels import check_model_settings
from fanfold.jobs.supervised.titles import IMPUTATIONS
from fanfold.methods.common.arrays import Ints
from fanfold.methods.learners.modalities import Modality
from fanfold.methods.preparation.design import design_width
from fanfold.phrases import joined
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Run
from fanfold.tables.study import Study


def plan(study: Study, settings: Settings) -> Plan:
    check_model_settings(study, settings, "clinical")
    top = tuple(sorted({k for k in settings.top if k < design_width(study.levels)}))
    return _design(study, settings.model_copy(update={"top": top}))[0].plan()


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    design, methods = _design(study, settings)
    comparison = compare(study, design, run)
    scores = comparison.scores
    brier, reference = (scores.score(name, "brier")["estimate"] for name in (AUTO, PREVALENCE))
    curve = _selection_curve(comparison, methods)
    frequencies = _frequencies(study, comparison.results["fisher_rank"], settings)
    benefit = decision_curves(
        scores, [*methods.unselective, *[COVARIATES_ALONE] * bool(scores.gain)]
    )
    selection = report.selection_section(scores, curve, frequencies, reference)
    return comparison.findings(
        remark=f"Its Brier score is {brier:.3f}, against {reference:.3f} for always predicting "
        f"{scores.outcome.average_phrase}.",
        compared=_described(settings, methods),
        sections=[
            *([selection] if settings.top else []),
            report.usefulness_section(scores, methods.unselective, benefit),
        ],
        own_tables={
            "selection_curve": curve,
            "features": frequencies,
            "decision_curves": benefit,
        },
    )


def _design(study: Study, settings: Settings) -> tuple[Design, ClinicalMethods]:
    rows, names = study_rows(study), tuple(feature.name for feature in study.features)
    modalities = {"all": Modality(np.arange(len(names)), settings.imputation)}
    methods = ClinicalMethods(modalities, settings.trees, rows.outcome[:0], settings.top, names)
    everyone = np.ones(study.rows, dtype=bool)
    return Design("clinical", rows, settings, methods, everyone, _seconds(study, settings)), methods


def _seconds(study: Study, settings: Settings) -> float:
    """The CPU time of one fold, roughly."""
    rows = study.rows * (1 - 1 / settings.folds)
    fixed = 0.1 + 0.02 * len(settings.top)
    return fixed + rows * (2e-4 + 7e-6 * design_width(study.levels))


def _selection_curve(comparison: Comparison, methods: ClinicalMethods) -> pd.DataFrame:
    points = [
        (learner, str(k or "all"), selecting(learner, k) if k else learner)
        for learner in methods.selective
        for k in (*methods.top, None)
    ]
    name = comparison.scores.outcome.headline
    measures = comparison.table[["method", name, f"{name}_sd", "brier", "brier_sd"]]
    return pd.DataFrame(points, columns=["learner", "k", "method"]).merge(measures, on="method")


def _frequencies(study: Study, ranks: Ints, settings: Settings) -> pd.DataFrame:
    """How often each feature is among the top k. `ranks` is folds × features."""
    table = {
        "feature": [feature.name for feature in study.features],
        "mean_rank": ranks.mean(axis=0),
        **{f"top{k}": (ranks <= k).mean(axis=0) for k in settings.top},
    }
    return pd.DataFrame(table).sort_values("mean_rank", kind="stable", ignore_index=True)


def _described(settings: Settings, methods: ClinicalMethods) -> str:
    selected = ""
    if settings.top:
        selected = f" and on the top {joined(list(map(str, settings.top)))} by Fisher score"
    learners = "a random forest was"
    if len(methods.selective) > 1:
        learners = "naive Bayes, a multilayer perceptron and a random forest were"
    return (
        f"Missing values were filled with {IMPUTATIONS[settings.imputation]}, and categories "
        f"became dummy variables. Following Hu et al. (2016), {learners} fitted on all "
        f"variables{selected}. Beside them stood ridge {methods.outcome.equation} regression, "
        "xgboost and a super learner."
    )
