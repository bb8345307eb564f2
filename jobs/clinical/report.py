"""What the clinical report adds: selection, calibration and decision curves."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.comparison.titles import method_titles
from fanfold.jobs.supervised.decision_curves import decision_plot
from fanfold.jobs.supervised.plots import draw_calibration
from fanfold.jobs.supervised.scores import Scores
from fanfold.jobs.supervised.titles import learner_title
from fanfold.phrases import shortened
from fanfold.pipeline.findings import Plot, Section

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_FEATURES = 20


def selection_section(
    scores: Scores, curve: pd.DataFrame, frequencies: pd.DataFrame, reference: float
) -> Section:
    shown = frequencies.head(_MOST_FEATURES)
    return Section(
        "Selecting features by Fisher score",
        [
            Plot(
                "selection-curve",
                "Each learner on the top k features, chosen afresh in each training fold. The peak "
                "of a curve is the best of several tries: expect less of it in a new cohort.",
                lambda figure: _draw_curve(figure, scores, curve, reference),
                (7.0, 3.0),
            ),
            Plot(
                "selection-frequency",
                "The share of training folds in which a feature was among the top k. The score "
                "judges each feature alone, and the folds overlap: a high share is no test.",
                lambda figure: _draw_frequencies(figure.subplots(), shown),
                (6.0, 0.9 + 0.21 * len(shown)),
            ),
        ],
    )


def usefulness_section(scores: Scores, methods: Sequence[str], benefit: pd.DataFrame) -> Section:
    titles = method_titles(benefit.columns.drop(["class", "threshold", "treat_all"]))
    return Section(
        "Can the risks be acted on?",
        [
            Plot(
                "calibration",
                "Observed against predicted risk, on held-out rows, with 95% intervals. Risks can "
                "be taken at face value where the points follow the diagonal.",
                lambda figure: _draw_calibrations(figure, scores, methods),
                (7.0, 4.4),
            ),
            decision_plot(scores, benefit, titles),
        ],
    )


def _draw_curve(figure: Figure, scores: Scores, curve: pd.DataFrame, reference: float) -> None:
    left, right = figure.subplots(1, 2)
    leading = left, scores.outcome.headline, scores.headline_title
    for axes, measure, label in (leading, (right, "brier", "Brier score")):
        for learner in curve["learner"].unique():
            points = curve[curve["learner"] == learner]
            axes.plot(
                points["k"].tolist(), points[measure], marker="o", label=learner_title(learner)
            )
        axes.set(xlabel="Features kept, k", ylabel=label)
    right.axhline(reference, color="0.5", linestyle=":", label="Prevalence alone")
    figure.legend(
        *right.get_legend_handles_labels(), loc="outside upper center", ncols=4, fontsize="small"
    )


def _draw_frequencies(axes: Axes, frequencies: pd.DataFrame) -> None:
    shares = frequencies.filter(regex=r"^top\d")
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(shares.to_numpy()):
        colour = "white" if share > 0.6 else "black"
        axes.text(column + 0.5, row + 0.5, f"{share:.0%}", ha="center", va="center", color=colour)
    axes.set_xticks(np.arange(shares.shape[1]) + 0.5, shares.columns.str.replace("top", "k = "))
    axes.set_yticks(
        np.arange(len(shares)) + 0.5, [shortened(name, 28) for name in frequencies["feature"]]
    )
    axes.invert_yaxis()


def _draw_calibrations(figure: Figure, scores: Scores, methods: Sequence[str]) -> None:
    panels = figure.subplots(2, 4, sharex=True, sharey=True).ravel()
    for axes, (method, title) in zip(panels, method_titles(methods).items(), strict=False):
        outcome, predictions, groups = scores.stacked(method)
        for risk in outcome.risks():
            draw_calibration(axes, risk, predictions, groups)
        axes.set(title=textwrap.fill(title, 16), xlabel="Predicted", ylabel="Observed")
        axes.label_outer()
    for axes in panels[len(methods) :]:
        axes.set_axis_off()
    if len(risks := scores.outcome.risks()) > 1:
        labels = [shortened(risk.label, 18) for risk in risks]
        panels[-1].legend(
            panels[0].containers, labels, loc="center", fontsize="x-small", handlelength=1
        )
