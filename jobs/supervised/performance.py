"""Held-out performance in words and tables."""

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.evaluation.intervals import Interval
from fanfold.methods.evaluation.significance import Difference
from fanfold.phrases import p_text, with_interval
from fanfold.pipeline.findings import Listing
from fanfold.pipeline.reporting.terminal import column_texts

LEVEL = 0.05


def beats_chance(scores: Scores) -> bool:
    """Whether the whole interval of the headline score lies above chance."""
    name = scores.outcome.headline
    return scores.performance[name]["low"] > scores.held_out.measures[name].no_information


def performance_phrase(scores: Scores) -> str:
    """`an AUROC of 0.85 (95% interval 0.70 to 0.93)`, and a warning if that may be chance."""
    score, title = scores.performance[scores.outcome.headline], scores.headline_title
    within = "" if not scores.held_out.batch.any() else " among comparable rows"
    if np.isnan(score["estimate"]):
        return f"no {title}, because no two held-out rows{within} differ in their outcome"
    digits = 2 if score["high"] - score["low"] > 0.02 else 3
    # Rounding must not make a score perfect.
    while round(score["estimate"], digits) == 1 > score["estimate"] and digits < 6:
        digits += 1
    figures = with_interval(score["estimate"], score["low"], score["high"], digits, "95% interval ")
    phrase = f"{'an' if title.startswith(('A', 'R²')) else 'a'} {title} of {figures}"
    return phrase if beats_chance(scores) else f"{phrase}, which chance alone could give"


def difference_phrase(title: str, difference: Difference, adjusted: bool = False) -> str:
    """`a clear gain (AUROC +0.052, 95% interval +0.021 to +0.083; p = 0.003)`."""
    verdict = "a clear gain" if difference.estimate > 0 else "a clear loss"
    if not difference.p_value < LEVEL:
        verdict = "no clear difference"
    return (
        f"{verdict} ({title} {difference.estimate:+z.3f}, 95% interval {difference.low:+z.3f} to "
        f"{difference.high:+z.3f}; {'adjusted ' * adjusted}{p_phrase(difference.p_value)})"
    )


def p_phrase(p_value: float) -> str:
    """`p = 0.030`, or `p < 0.001`."""
    text = p_text(p_value) or "undefined"
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def interval_text(score: Interval) -> str:
    estimate, low, high = column_texts(pd.Series([score["estimate"], score["low"], score["high"]]))
    return f"{estimate} ({low} to {high})" if low and high else estimate or "undefined"


def performance_listing(scores: Scores, caption: str) -> Listing:
    """Each score beside what no features at all would give."""
    measures = scores.held_out.measures
    rows = [
        (
            measures[name].title,
            interval_text(score),
            column_texts(pd.Series([score["estimate"], measures[name].no_information]))[1],
        )
        for name, score in scores.performance.items()
    ]
    columns = ["Measure", "Estimate (95% interval)", "With no information"]
    return Listing(caption, pd.DataFrame(rows, columns=columns))
