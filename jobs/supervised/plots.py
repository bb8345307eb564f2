"""Held-out predictions against what happened."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.clinical_value import observed_risk
from fanfold.methods.evaluation.intervals import Interval
from fanfold.methods.outcomes import Outcome
from fanfold.methods.outcomes.outcome import Risk
from fanfold.phrases import shortened
from fanfold.pipeline.findings import Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 2000


def prediction_plot(outcome: Outcome, predictions: Floats, groups: Ints, rows: str) -> Plot:
    """ROC and calibration curves, or a scatter for an outcome that has no risks.

    `rows` says which rows these are, as in "the 60 test rows".
    """
    if not outcome.risks():
        return Plot(
            "predictions",
            f"Observed against predicted values, for {rows}.",
            lambda figure: _draw_scatter(figure.subplots(), outcome.ideal[:, 0], predictions[:, 0]),
            (4.6, 4.0),
        )
    risks = [risk for risk in outcome.risks() if risk.cases.any()] or outcome.risks()

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        for risk in risks:
            draw_roc(left, risk, predictions)
            draw_calibration(right, risk, predictions, groups)
        if len(risks) > 1:
            # Handles are given, or matplotlib would hide a class whose name starts with "_".
            labels = [shortened(risk.label, 24) for risk in risks]
            left.legend(left.lines[1:], labels, loc="lower right", fontsize="small")

    each = f" There is a curve for each risk, such as that of {risks[0].phrase}." * (len(risks) > 1)
    return Plot(
        "roc-and-calibration",
        f"ROC curve (left) and calibration (right), for {rows}. Well calibrated probabilities lie "
        f"on the diagonal; bars are 95% intervals.{each}",
        draw,
    )


def draw_roc(axes: Axes, risk: Risk, predictions: Floats) -> None:
    """Adds one curve, in the next colour."""
    if not axes.lines:
        _frame(axes, "1 − specificity", "Sensitivity")
    scores = predictions[:, risk.column]
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    ends = ends[thinned(len(ends))]
    sides = (risk.weights * ~risk.cases, risk.weights * risk.cases)
    false, true = (np.cumsum(side[order])[ends] / max(side.sum(), 1e-9) for side in sides)
    axes.plot(np.append(0, false), np.append(0, true))


def calibration_bins(
    risk: Risk, predictions: Floats, groups: Ints
) -> list[tuple[int, float, Interval]]:
    """Of about equal count: their rows, mean predicted risk and observed risk."""
    chances = predictions[:, risk.column]
    subjects, cases = len(np.unique(groups)), len(np.unique(groups[risk.cases]))
    count = int(np.clip(min(subjects // 15, cases // 5), 2, 10))
    bins = np.searchsorted(np.quantile(chances, np.arange(1, count) / count), chances)
    members = [bins == number for number in np.unique(bins)]
    shares = [observed_risk(risk.cases[rows], risk.weights[rows], groups[rows]) for rows in members]
    return [
        (int(rows.sum()), chances[rows].mean(), share)
        for rows, share in zip(members, shares, strict=True)
    ]


def draw_calibration(axes: Axes, risk: Risk, predictions: Floats, groups: Ints) -> None:
    """Adds the observed risk in each bin, in the next colour."""
    if not axes.lines:
        _frame(axes, "Predicted probability", "Observed share")
    _, chances, shares = zip(*calibration_bins(risk, predictions, groups), strict=True)
    axes.errorbar(
        chances,
        [share["estimate"] for share in shares],
        [
            [share["estimate"] - share["low"] for share in shares],
            [share["high"] - share["estimate"] for share in shares],
        ],
        marker="o",
        markersize=4,
        elinewidth=0.7,
    )


def _draw_scatter(axes: Axes, observed: Numbers, predicted: Floats) -> None:
    shown = thinned(len(observed))
    axes.scatter(predicted[shown], observed[shown], s=12, alpha=0.6, linewidths=0)
    axes.axline((observed.mean(), observed.mean()), slope=1, color="0.6", linestyle=":")
    axes.set(xlabel="Predicted", ylabel="Observed")


def _frame(axes: Axes, horizontal: str, vertical: str) -> None:
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":", linewidth=1)
    axes.set(xlabel=horizontal, ylabel=vertical, xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.set_aspect("equal")


def thinned(count: int) -> Ints:
    """Evenly spaced positions, the last included, so that a figure's size is bounded."""
    return np.linspace(count - 1, 0, min(count, _MOST_POINTS)).round().astype(int)[::-1]
