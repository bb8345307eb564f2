"""Held-out performance in words and tables. `scores` is what `metrics.performance` returns."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fanfold.methods.arrays import Numbers
from fanfold.methods.evaluation.intervals import Interval
from fanfold.phrases import shortened, with_interval
from fanfold.pipeline.findings import Listing
from fanfold.pipeline.terminal import column_texts
from fanfold.tables.study import OutcomeColumn

_TITLES = {
    "auroc": "AUROC",
    "accuracy": "Accuracy",
    "brier": "Brier score",
    "rmse": "Root mean squared error",
    "r2": "R²",
}


def no_information(observed: Numbers, classes: int) -> dict[str, float]:
    """The scores of always predicting the class shares, or the mean."""
    if not classes:
        return {"rmse": float(observed.std()), "r2": 0.0}
    shares = np.bincount(observed, minlength=classes) / len(observed)
    impurity = float(1 - shares @ shares)
    return {
        "auroc": 0.5,
        "accuracy": float(shares.max()),
        "brier": impurity / 2 if classes == 2 else impurity,
    }


def beats_chance(scores: Mapping[str, Interval]) -> bool:
    """Whether the whole interval of the headline score lies above chance."""
    return scores["auroc"]["low"] > 0.5 if "auroc" in scores else scores["r2"]["low"] > 0


def performance_phrase(scores: Mapping[str, Interval]) -> str:
    """`an AUROC of 0.85 (95% interval 0.70 to 0.93)`, and a warning if that may be chance."""
    name = "auroc" if "auroc" in scores else "r2"
    score = scores[name]
    if np.isnan(score["estimate"]):
        return f"no {_TITLES[name]}, because the outcome is the same in all those rows"
    digits = 2 if score["high"] - score["low"] > 0.02 else 3
    # Rounding must not make a score perfect.
    while round(score["estimate"], digits) == 1 > score["estimate"] and digits < 6:
        digits += 1
    figures = with_interval(score["estimate"], score["low"], score["high"], digits, "95% interval ")
    phrase = f"an {_TITLES[name]} of {figures}"
    return phrase if beats_chance(scores) else f"{phrase}, which chance alone could give"


def outcome_phrase(outcome: OutcomeColumn) -> str:
    """What is predicted, naming the positive class: `tissue (normal against tumor)`."""
    if len(outcome.classes) == 2:
        return f"{outcome.name} ({outcome.classes[1]} against {outcome.classes[0]})"
    return f"{outcome.name} ({len(outcome.classes)} classes)" if outcome.classes else outcome.name


def class_phrase(outcome: OutcomeColumn, label: str) -> str:
    """`death = 1`, since a label such as `1` or `yes` says nothing alone."""
    return f"{shortened(outcome.name, 20)} = {shortened(label, 24)}"


def performance_listing(
    scores: Mapping[str, Interval], observed: Numbers, classes: int, caption: str
) -> Listing:
    """Each score beside what no features at all would give."""
    reference = no_information(observed, classes)
    rows = []
    for name, score in scores.items():
        figures = pd.Series([score["estimate"], score["low"], score["high"], reference[name]])
        estimate, low, high, plain = column_texts(figures)
        shown = f"{estimate} ({low} to {high})" if low and high else estimate or "undefined"
        rows.append((_TITLES[name], shown, plain))
    columns = ["Measure", "Estimate (95% interval)", "With no features"]
    return Listing(caption, pd.DataFrame(rows, columns=columns))
