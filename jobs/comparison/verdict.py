"""What a comparison may claim, in words. Only the corrected tests count."""

import pandas as pd

from fanfold.jobs.comparison.design import Design
from fanfold.jobs.comparison.tables import against
from fanfold.jobs.comparison.titles import method_titles
from fanfold.jobs.supervised.assessment import Assessment
from fanfold.jobs.supervised.performance import LEVEL, difference_phrase
from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.evaluation.significance import Difference


def auto_sentence(assessment: Assessment) -> str:
    return (
        f"In predicting {assessment.scores.outcome.phrase} for subjects that it had not seen, the "
        f"recommended model (auto) has{',' * bool(assessment.study.batch)} {assessment.phrase}."
    )


def primary_sentence(scores: Scores, primary: tuple[str, str] | None) -> str:
    if not primary:
        return ""
    one, other = (method_titles(list(scores.predictions))[name] for name in primary)
    verdict = difference_phrase(scores.headline_title, scores.difference(*primary))
    return f"The planned comparison, {one} against {other}, shows {verdict}."


def ranking_sentence(scores: Scores, leader: str, pairwise: pd.DataFrame) -> str:
    others = against(pairwise, leader)
    if not (pairwise["p_holm"] < LEVEL).any():
        return f"These data show no clear difference between the {len(others) + 1} methods."
    titles = method_titles([leader, *others.index])
    beaten = others["p_holm"] < LEVEL
    opening = f"The method with the highest {scores.headline_title}, {titles[leader]},"
    if not beaten.any():
        return f"{opening} shows no clear difference from any other."
    if beaten.all():
        return f"{opening} is clearly better than all the others."
    return (
        f"{opening} is clearly better than {beaten.sum()} of the other {len(others)}, and shows no "
        "clear difference from the rest."
    )


def adjusted_phrase(scores: Scores, pairwise: pd.DataFrame, method: str, other: str) -> str:
    """For a pair that was picked after a look at the results."""
    row = against(pairwise, method).loc[other]
    difference = Difference(*row[["difference", "low", "high", "p_holm"]])
    return difference_phrase(scores.headline_title, difference, adjusted=True)


def methods_paragraph(design: Design, assessment: Assessment, compared: str) -> str:
    """`compared` describes the kind's own methods, in whole sentences."""
    settings, rows = design.settings, design.rows
    grouped = " and each group kept within one fold" * (rows.subjects < len(rows))
    averaged = " (each class against the rest)" * (len(rows.outcome.classes) > 2)
    planned = " The planned comparison was not adjusted." * bool(settings.primary)
    return (
        f"Models of {rows.outcome.phrase} were compared on "
        f"{design.compared.sum():,} rows by stratified {settings.folds}-fold cross-validation, "
        f"repeated {'once' if settings.repeats == 1 else f'{settings.repeats} times'}, with the "
        f"same folds for every method{grouped}. "
        "Imputation, scaling and every choice were made within the training folds. "
        f"{compared} Random forests had {settings.trees} trees. The recommended model was a convex "
        "blend of ridge, elastic-net and tree learners, weighted by the Brier score of "
        f"held-out predictions within the training folds. {assessment.scores.headline_title}"
        f"{averaged} was computed in each fold and averaged. {assessment.methods()} "
        "Methods were compared in pairs by the corrected resampled t-test "
        "(Nadeau and Bengio 2003), its variance bounded below by the sampling variance between "
        f"subjects, with Holm's adjustment over all pairs.{planned}"
    )
