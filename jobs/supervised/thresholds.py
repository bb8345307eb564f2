"""What a model does when those at or above a threshold of risk are called positive."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.scores import Scores
from fanfold.jobs.supervised.settings import ThresholdSettings
from fanfold.methods.common.arrays import Floats
from fanfold.methods.evaluation.intervals import Interval
from fanfold.methods.evaluation.thresholds import (
    accuracy_of_calls,
    predictive_values,
    target_place,
)
from fanfold.phrases import with_interval
from fanfold.pipeline.findings import Listing, Section

# Folds train on each other's rows, which about doubles the variance of any score.
_FOLD_INFLATION = 2.0
_TITLES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}


@dataclass(frozen=True)
class Thresholds:
    """One model's threshold for each risk and each target sensitivity."""

    method: str
    """Its name among the scores."""
    final: Floats | None
    """Risks × targets, for the saved model. None if it was saved without them."""
    by_fold: Floats | None = None
    """Repeats × folds × risks × targets. None if the saved model itself is what was scored."""


def threshold_table(
    scores: Scores, models: Mapping[str, Thresholds], settings: ThresholdSettings
) -> pd.DataFrame:
    lines = [
        {"model": name, **line}
        for name, model in models.items()
        for line in _lines(scores, model, settings)
    ]
    return pd.DataFrame(lines)


def _lines(
    scores: Scores, model: Thresholds, settings: ThresholdSettings
) -> Iterator[dict[str, Any]]:
    held_out = scores.held_out
    repeats = np.arange(len(held_out.folds))[:, None]
    for number, risk in enumerate(scores.outcome.risks()):
        rules: list[tuple[float, float, Any]] = [(np.nan, t, t) for t in settings.threshold]
        for target in settings.sensitivity if model.final is not None else ():
            assert model.final is not None
            applied = final = model.final[number, target_place(target)]
            if model.by_fold is not None:
                applied = model.by_fold[repeats, held_out.folds, number, target_place(target)]
            rules.append((target, final, applied))
        for target, threshold, applied in rules:
            called = (scores.predictions[model.method][:, :, risk.column] >= applied).mean(axis=0)
            inflation = _FOLD_INFLATION if held_out.cross_validated else 1.0
            found = accuracy_of_calls(risk, called, held_out.groups, inflation)
            line = {"class": risk.label, "target_sensitivity": target, "threshold": threshold}
            line |= _flat(found)
            if prevalence := settings.prevalence:
                restated = predictive_values(found["sensitivity"], found["specificity"], prevalence)
                line |= {"prevalence": prevalence, **_flat(restated, "restated_")}
            yield line


def _flat(intervals: Mapping[str, Interval], prefix: str = "") -> dict[str, Any]:
    suffixes = {"estimate": "", "low": "_low", "high": "_high"}
    return {
        f"{prefix}{name}{suffixes[part]}": value
        for name, each in intervals.items()
        for part, value in each.items()
    }


def threshold_section(scores: Scores, table: pd.DataFrame, rows: str) -> Section:
    risks, titles = {risk.label: risk.phrase for risk in scores.outcome.risks()}, dict(_TITLES)
    shown = {"Model": table["model"].str.capitalize(), "Risk of": table["class"].map(risks)}
    shown = {title: column for title, column in shown.items() if column.nunique() > 1}
    shown["Threshold"] = table["threshold"].map("{:.3g}".format) + table["target_sensitivity"].map(
        lambda target: "" if np.isnan(target) else f" (for {100 * target:g}%)"
    )
    if "prevalence" in table:
        at = f"at {100 * table['prevalence'][0]:g}%"
        titles |= {"restated_ppv": f"PPV {at}", "restated_npv": f"NPV {at}"}
    for name, title in titles.items():
        figures = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        shown[title] = pd.Series(
            ["" if np.isnan(f[0]) else with_interval(f[0], f[1], f[2], 2) for f in figures]
        )
    of = f" of {next(iter(risks.values()))}" if len(risks) == 1 else ""
    caption = (
        f"Calling positive those whose risk{of} reaches a threshold, on {rows}, with 95% intervals."
    )
    chosen = "each fold's training rows" if scores.held_out.cross_validated else "the training rows"
    text = (
        f"A threshold for a target sensitivity was chosen on {chosen} alone, so the sensitivity "
        "that it reached may differ from the target: quote the one that it reached. The threshold "
        "shown is the saved model's. "
        * bool(table["target_sensitivity"].notna().any())
        + "Predictive values (PPV and NPV) depend on how common cases are, and setting the "
        "prevalence restates them."
    )
    return Section("At a threshold", [Listing(caption, pd.DataFrame(shown)), text])
