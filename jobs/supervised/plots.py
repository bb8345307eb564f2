"""Held-out predictions against what happened."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.evaluation.intervals import bounded_mean
from fanfold.phrases import shortened
from fanfold.pipeline.findings import Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 2000


def prediction_plot(
    observed: Numbers, predictions: Floats, groups: Ints, classes: Sequence[str], rows: str
) -> Plot:
    """ROC and calibration curves, or a scatter for a continuous outcome.

    `rows` says which rows these are, as in "the 60 test rows".
    """
    if not classes:
        return Plot(
            "predictions",
            f"Observed against predicted values, for {rows}.",
            lambda figure: _draw_scatter(figure.subplots(), observed, predictions[:, 0]),
            (4.6, 4.0),
        )

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        for code in [1] if len(classes) == 2 else np.unique(observed):
            cases = observed == code
            draw_roc(left, cases, predictions[:, code], classes[code])
            draw_calibration(right, cases, predictions[:, code], groups)
        if len(classes) > 2:
            # Handles are given, or matplotlib would hide a class whose name starts with "_".
            curves = left.lines[1:]
            labels = [shortened(str(curve.get_label()), 24) for curve in curves]
            left.legend(curves, labels, loc="lower right", fontsize="small")

    each = " Each class is set against the rest." if len(classes) > 2 else ""
    return Plot(
        "roc-and-calibration",
        f"ROC curve (left) and calibration (right), for {rows}. Well calibrated probabilities lie "
        f"on the diagonal; bars are 95% intervals.{each}",
        draw,
    )


def draw_roc(axes: Axes, cases: Mask, scores: Floats, label: str) -> None:
    """Adds one curve, in the next colour."""
    if not axes.lines:
        _frame(axes, "1 − specificity", "Sensitivity")
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    ends = ends[_thinned(len(ends))]
    false, true = (np.cumsum(side[order])[ends] / max(side.sum(), 1) for side in (~cases, cases))
    axes.plot(np.append(0, false), np.append(0, true), label=label)


def draw_calibration(axes: Axes, cases: Mask, probabilities: Floats, groups: Ints) -> None:
    """Adds the observed share in bins of about equal count, in the next colour."""
    if not axes.lines:
        _frame(axes, "Predicted probability", "Observed share")
    count = int(np.clip(len(cases) // 15, 2, 10))
    bins = np.searchsorted(np.quantile(probabilities, np.arange(1, count) / count), probabilities)
    members = [bins == number for number in np.unique(bins)]
    shares = [bounded_mean(cases[rows], groups[rows]) for rows in members]
    axes.errorbar(
        [probabilities[rows].mean() for rows in members],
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
    shown = _thinned(len(observed))
    axes.scatter(predicted[shown], observed[shown], s=12, alpha=0.6, linewidths=0)
    axes.axline((observed.mean(), observed.mean()), slope=1, color="0.6", linestyle=":")
    axes.set(xlabel="Predicted", ylabel="Observed")


def _frame(axes: Axes, horizontal: str, vertical: str) -> None:
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":", linewidth=1)
    axes.set(xlabel=horizontal, ylabel=vertical, xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.set_aspect("equal")


def _thinned(count: int) -> Ints:
    """Evenly spaced positions, the last included, so that a figure's size is bounded."""
    return np.linspace(count - 1, 0, min(count, _MOST_POINTS)).round().astype(int)[::-1]
