"""What was done, in prose that can go into a manuscript."""

from collections.abc import Sequence

from fanfold.jobs.cbda.association import FOLDS
from fanfold.jobs.cbda.paper.design import job_options
from fanfold.jobs.cbda.paper.protocol import Analysis
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.titles import IMPUTATIONS, learner_phrase
from fanfold.methods.learners.super_learner import is_balanced_by_smote
from fanfold.phrases import counted, joined

_STOPPING_RULES = {
    "one-standard-error": "the smallest by the one-standard-error rule",
    "accuracy-gain": "the last to raise accuracy by more than half a percentage point",
    "f-test": "the last to lower the squared error by an F test at the 5% level",
}


def final_choice(settings: Settings) -> str:
    return "set by the analyst" if settings.panel else _STOPPING_RULES[settings.stopping_rule]


def preparation(analysis: Analysis) -> list[str]:
    """Paragraphs on the split, and on what each fit did to its rows."""
    paragraphs = [_split(analysis), _cleaning(analysis)]
    if any(experiment.design.missing for experiment in analysis.ranking.experiments):
        paragraphs.append(
            "Cells were hidden at random from the jobs of some experiments, the same cells from "
            "each job. The association test and the nested and final models used the data as read."
        )
    if analysis.final.fitted_rows < len(analysis.training.rows):
        paragraphs.append(
            f"The final model was fitted to a stratified sample of {analysis.final.fitted_rows:,} "
            "of the training rows."
        )
    return paragraphs


def methods_paragraph(analysis: Analysis) -> str:
    settings, final = analysis.settings, analysis.final
    weighting = "log-likelihood" if final.stack.pools_log_odds else "least-squares"
    learners = joined([learner_phrase(name) for name in job_options(settings).names[1:]])
    scored = "a fixed set of training rows" if settings.score_on == "fixed" else "training rows"
    measure = "mean squared error" if settings.rank_by == "mse" else "accuracy"
    sentences = [
        f"Predictors of {analysis.outcome.phrase} were sought by compressive big data "
        "analytics (Marino et al. 2018).",
        _split(analysis),
        _subsamples(analysis),
        _cleaning(analysis),
        f"A super learner ({learners}) took convex {weighting} weights from "
        f"{settings.job_folds}-fold cross-validation, and was scored on {scored} that it had not "
        f"drawn. Features were ranked by their frequency in the {analysis.ranking.tally.jobs:,} "
        f"subsamples of best {measure}.",
        "The larger of two p-values, from a binomial test of that frequency and a permutation test "
        "of the feature's own association with the outcome, was adjusted by the Benjamini–Hochberg "
        f"method, and features with q ≤ {settings.fdr:g} were selected.",
        *_knockoffs(analysis),
        f"Models of the leading features were compared by {FOLDS}-fold cross-validation on the "
        f"training rows. The final one, of {counted(len(final.panel), 'feature')}, was "
        f"{final_choice(settings)}, and was evaluated once on the test rows.",
        final.assessment.methods(),
    ]
    return " ".join(filter(None, sentences))


def _split(analysis: Analysis) -> str:
    study, training, test = analysis.study, len(analysis.training.rows), len(analysis.final.test)
    grouped = ", with each group kept whole," if study.groups.max() + 1 < study.rows else ""
    return (
        f"The {study.rows:,} rows were split at random, stratified by outcome{grouped or ','} into "
        f"{training:,} for training and {test:,} for testing."
    )


def _cleaning(analysis: Analysis) -> str:
    rows = analysis.training.rows
    sentence = (
        "Within every fit, from its own rows alone, any missing values were filled with "
        f"{IMPUTATIONS[analysis.settings.imputation]}, and features were scaled."
    )
    if is_balanced_by_smote(rows, job_options(analysis.settings)):
        return f"{sentence} Smaller classes were topped up by SMOTE, and risks then recalibrated."
    return sentence


def _subsamples(analysis: Analysis) -> str:
    experiments = analysis.ranking.experiments
    jobs = sum(len(experiment.weights) for experiment in experiments)
    among = f", in {len(experiments)} experiments," if len(experiments) > 1 else ""
    features = _percentages([experiment.design.feature_range for experiment in experiments])
    cases = _percentages([experiment.design.case_range for experiment in experiments])
    return (
        f"Each of {counted(jobs, 'subsample')}{among} drew {features} of the "
        f"{counted(len(analysis.study.features), 'feature')} and {cases} of the training rows."
    )


def _percentages(ranges: Sequence[tuple[float, float]]) -> str:
    low, high = 100 * min(map(min, ranges)), 100 * max(map(max, ranges))
    return f"{low:g}%" if low == high else f"{low:g}–{high:g}%"


def _knockoffs(analysis: Analysis) -> list[str]:
    settings = analysis.settings
    if settings.knockoff_method == "none":
        return []
    kind = "second-order model-X knockoffs"
    if settings.knockoff_method == "fixed-x":
        kind = "fixed-X knockoffs (model-X where it had too few rows)"
    threshold = "knockoff+" if settings.knockoff_plus else "plain"
    return [
        f"Each subsample was also filtered by {kind}, with a lasso statistic and the {threshold} "
        f"threshold at {settings.knockoff_fdr:g}."
    ]
