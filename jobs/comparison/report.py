"""The sections that every comparison's report has."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.comparison.contest import AUTO, PREVALENCE
from fanfold.jobs.comparison.scores import Scores
from fanfold.jobs.comparison.tables import against
from fanfold.jobs.comparison.verdict import LEVEL
from fanfold.jobs.supervised.performance import performance_listing
from fanfold.jobs.supervised.plots import prediction_plot
from fanfold.pipeline.findings import Listing, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def comparison_section(comparison: pd.DataFrame, rows: int) -> Section:
    ranked = comparison.sort_values("auroc", ascending=False, kind="stable")
    shown = ranked[ranked["method"] != PREVALENCE]
    return Section(
        "The methods compared",
        [
            Plot(
                "comparison",
                f"AUROC with its 95% interval, and Brier score, on the same {rows} held-out rows. "
                "The dotted lines are what always predicting the prevalence gives.",
                lambda figure: _draw_comparison(figure, shown, comparison),
                (7.0, 0.9 + 0.21 * len(shown)),
            ),
            Listing(
                "Mean ± standard deviation over the repeats. That spread comes from dealing the "
                "same subjects anew, and is far smaller than the uncertainty about new subjects. "
                "The best of many figures is a little too good; that of auto is not, because auto "
                "makes its choices within the training folds.",
                paper_table(ranked),
            ),
        ],
    )


def paper_table(comparison: pd.DataFrame) -> pd.DataFrame:
    def spread(measure: str) -> list[str]:
        return [
            f"{mean:.3f}" if np.isnan(sd) else f"{mean:.3f} ± {sd:.3f}"
            for mean, sd in comparison[[measure, f"{measure}_sd"]].to_numpy()
        ]

    methods = comparison["method"].tolist()
    return pd.DataFrame({"Method": methods, "AUROC": spread("auroc"), "Brier": spread("brier")})


def tests_section(pairwise: pd.DataFrame, leader: str, kruskal: Mapping[str, float]) -> Section:
    others = against(pairwise, leader).sort_values("auroc_difference", kind="stable")
    listing = pd.DataFrame(
        {
            "Method": others.index,
            "Behind by": [
                f"{gap:.3f} ({low:.3f} to {high:.3f})"
                for gap, low, high in others[["auroc_difference", "low", "high"]].to_numpy()
            ],
            "Corrected p": others["p_holm"],
            "Clear?": np.where(others["p_holm"] < LEVEL, "yes", "no"),
            "Dunn's p": others["dunn_p_holm"],
        }
    )
    return Section(
        "Are the differences real?",
        [
            Listing(
                f"How far each method's AUROC lies behind that of {leader}, with a 95% interval. "
                f"The p-values, but not the intervals, are adjusted for all {len(pairwise)} pairs, "
                "which pairwise.csv lists.",
                listing,
            ),
            f"The Kruskal–Wallis test over the repeats gives H = {kruskal['statistic']:.1f}, "
            f"p = {kruskal['p_value']:.2g}. It and Dunn's pairwise tests take repeats for "
            "independent samples, so enough repeats make any difference significant. They are here "
            "for comparison with published work; no conclusion rests on them.",
        ],
    )


def auto_section(scores: Scores, weights: pd.DataFrame) -> Section:
    contest = scores.contest
    outcome, predictions, groups = scores.stacked(AUTO)
    classes = contest.outcome.classes
    used = weights[weights["weight"] >= 0.005].sort_values("weight", ascending=False, kind="stable")
    return Section(
        "The recommended model",
        [
            performance_listing(
                scores.performances[AUTO], outcome, len(classes), "auto, on held-out rows."
            ),
            prediction_plot(outcome, predictions, groups, classes, "auto in all repeats"),
            Listing(
                "The blend that fanfold predict applies, fitted to all rows. Similar learners "
                "stand in for each other, so a weight of zero does not make one useless.",
                used.rename(columns=str.capitalize),
            ),
        ],
    )


def _draw_comparison(figure: Figure, shown: pd.DataFrame, comparison: pd.DataFrame) -> None:
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    places = np.arange(len(shown))
    colours = np.where(shown["method"] == AUTO, "C1", "C0").tolist()
    left.hlines(places, shown["auroc_low"], shown["auroc_high"], colors=colours, linewidth=1)
    reference = comparison.set_index("method").loc[PREVALENCE]
    for axes, measure in ((left, "auroc"), (right, "brier")):
        axes.scatter(shown[measure], places, c=colours, s=22, zorder=3)
        axes.axvline(reference[measure], color="0.5", linestyle=":")
    left.set_yticks(places, shown["method"])
    left.set(xlabel="AUROC (higher is better)", ylim=(len(shown) - 0.4, -0.6))
    right.set(xlabel="Brier score (lower is better)")
