"""What a comparison may claim, in words. Only the corrected tests count."""

import pandas as pd

from fanfold.jobs.comparison.contest import AUTO, Contest
from fanfold.jobs.comparison.scores import Scores
from fanfold.jobs.comparison.tables import against
from fanfold.jobs.comparison.titles import method_titles
from fanfold.jobs.supervised.performance import outcome_phrase, performance_phrase
from fanfold.phrases import p_text

LEVEL = 0.05


def auto_sentence(scores: Scores) -> str:
    return (
        "On subjects that it had not seen, the recommended model (auto) predicts "
        f"{outcome_phrase(scores.contest.outcome)} with "
        f"{performance_phrase(scores.performances[AUTO])}."
    )


def ranking_sentence(leader: str, pairwise: pd.DataFrame) -> str:
    others = against(pairwise, leader)
    if not (pairwise["p_holm"] < LEVEL).any():
        return f"These data show no clear difference between the {len(others) + 1} methods."
    titles = method_titles([leader, *others.index])
    beaten = others["p_holm"] < LEVEL
    opening = f"The method with the highest AUROC, {titles[leader]},"
    if not beaten.any():
        return f"{opening} shows no clear difference from any other."
    if beaten.all():
        return f"{opening} is clearly better than all the others."
    return (
        f"{opening} is clearly better than {beaten.sum()} of the other {len(others)}, and shows no "
        "clear difference from the rest."
    )


def difference_phrase(pairwise: pd.DataFrame, method: str, other: str) -> str:
    """`a clear gain (AUROC +0.052, 95% interval +0.021 to +0.083; adjusted p = 0.003)`."""
    row = against(pairwise, method).loc[other]
    difference = row["auroc_difference"]
    verdict = "a clear gain" if difference > 0 else "a clear loss"
    if row["p_holm"] >= LEVEL:
        verdict = "no clear difference"
    return (
        f"{verdict} (AUROC {difference:+z.3f}, 95% interval {row['low']:+z.3f} to "
        f"{row['high']:+z.3f}; adjusted {p_phrase(row['p_holm'])})"
    )


def p_phrase(p_value: float) -> str:
    """`p = 0.030`, or `p < 0.001`."""
    text = p_text(p_value) or "undefined"
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def methods_paragraph(contest: Contest, compared: str) -> str:
    """`compared` describes the kind's own methods, in whole sentences."""
    settings, groups = contest.settings, contest.study.groups
    grouped = groups.max() + 1 < len(groups)
    averaged = " (each class against the rest)" if len(contest.outcome.classes) > 2 else ""
    return (
        f"Classifiers of {outcome_phrase(contest.outcome)} were compared on "
        f"{contest.compared.sum():,} rows by stratified {settings.folds}-fold cross-validation, "
        f"repeated {'once' if settings.repeats == 1 else f'{settings.repeats} times'}, with the "
        f"same folds for every method{' and each group kept within one fold' * bool(grouped)}. "
        "Imputation, scaling and every choice were made within the training folds. "
        f"{compared} Random forests had {settings.trees} trees. The recommended model was a convex "
        "blend of ridge, elastic-net and tree learners, weighted by the Brier score of "
        f"held-out predictions within the training folds. AUROC{averaged} was computed in each "
        "fold and averaged. Its 95% interval counted subjects, with the variance doubled for the "
        "overlap between training sets. "
        "Methods were compared in pairs by the corrected resampled t-test "
        "(Nadeau and Bengio 2003), its variance bounded below by the sampling variance between "
        "subjects, with Holm's adjustment over all pairs."
    )
