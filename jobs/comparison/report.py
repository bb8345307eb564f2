"""The sections that every comparison's report has."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.comparison.contest import AUTO, PREVALENCE
from fanfold.jobs.comparison.scores import Scores
from fanfold.jobs.comparison.tables import against
from fanfold.jobs.comparison.titles import method_titles
from fanfold.jobs.comparison.verdict import LEVEL, p_phrase
from fanfold.jobs.supervised.performance import performance_listing
from fanfold.jobs.supervised.plots import prediction_plot
from fanfold.jobs.supervised.titles import learner_title
from fanfold.phrases import p_text, shortened, with_interval
from fanfold.pipeline.findings import Listing, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def comparison_section(comparison: pd.DataFrame, rows: int) -> Section:
    ranked = best_first(comparison)
    shown = ranked[ranked["method"] != PREVALENCE]
    spread = (
        " The SDs are over the repeats, which deal the same subjects anew: they are far smaller "
        "than the uncertainty about new subjects."
    )
    return Section(
        "The methods compared",
        [
            Plot(
                "comparison",
                f"AUROC with its 95% interval, and Brier score, on the same {rows:,} held-out "
                "rows. The dotted lines are what always predicting the prevalence gives.",
                lambda figure: _draw_comparison(figure, shown, comparison),
                (7.0, 1.0 + 0.22 * len(shown)),
            ),
            Listing(
                "Quote the recommended model, with its interval. The best of many figures is a "
                "little too good; that of auto is not, because it makes its choices within the "
                f"training folds.{spread if ranked['auroc_sd'].notna().any() else ''}",
                paper_table(ranked),
            ),
        ],
    )


def best_first(comparison: pd.DataFrame) -> pd.DataFrame:
    """With each method's `title`."""
    ranked = comparison.sort_values("auroc", ascending=False, kind="stable")
    return ranked.assign(title=ranked["method"].map(method_titles(ranked["method"].tolist())))


def paper_table(comparison: pd.DataFrame) -> pd.DataFrame:
    """The papers' means and SDs. The interval comes first, or an SD would be taken for it."""
    aurocs = comparison[["auroc", "auroc_low", "auroc_high"]].to_numpy()
    table = pd.DataFrame(
        {
            "Method": comparison["title"],
            "AUROC (95% interval)": np.where(
                comparison["method"] == PREVALENCE,
                "0.500",
                [with_interval(*figures) for figures in aurocs],
            ),
            "Brier score": comparison["brier"].map("{:.3f}".format),
            "AUROC SD": comparison["auroc_sd"].map("{:.3f}".format, na_action="ignore"),
            "Brier SD": comparison["brier_sd"].map("{:.3f}".format, na_action="ignore"),
        }
    )
    return table.dropna(axis="columns", how="all")


def tests_section(
    pairwise: pd.DataFrame, leader: str, kruskal: Mapping[str, float] | None
) -> Section:
    """`kruskal` is None for a single repeat, where the rank tests have nothing to go on."""
    others = against(pairwise, leader).sort_values("auroc_difference", kind="stable")
    titles = method_titles([leader, *others.index])
    gaps = others[["auroc_difference", "low", "high"]].to_numpy()
    listing = pd.DataFrame(
        {
            "Method": others.index.map(titles),
            "Clear?": np.where(others["p_holm"] < LEVEL, "yes", "no"),
            "Behind by": [with_interval(*gap) for gap in gaps],
            "Adjusted p": others["p_holm"].map(p_text),
            **({"Dunn's p": others["dunn_p_holm"].map(p_text)} if kruskal else {}),
        }
    )
    return Section(
        "Are the differences real?",
        [
            Listing(
                f"How far each method's AUROC lies behind that of {titles[leader]}, with a 95% "
                "interval. The p-values, but not the intervals, are adjusted for all "
                f"{len(pairwise)} pairs, which tables/pairwise.csv lists.",
                listing,
            ),
            "Where a difference is not clear, this cohort cannot rank the two methods. That does "
            "not make them equal: the interval shows how far apart they may be.",
            *([_rank_tests(kruskal)] if kruskal else []),
        ],
    )


def _rank_tests(kruskal: Mapping[str, float]) -> str:
    return (
        f"The Kruskal–Wallis test over the repeats gives H = {kruskal['statistic']:.1f}, "
        f"{p_phrase(kruskal['p_value'])}. It and Dunn's pairwise tests take repeats for "
        "independent samples, so enough repeats make any difference significant. They are here "
        "for comparison with published work; no conclusion rests on them."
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
                scores.performances[AUTO], outcome, len(classes), "Performance on held-out rows."
            ),
            prediction_plot(
                outcome, predictions, groups, classes, "the held-out rows of all repeats"
            ),
            Listing(
                "The blend that fanfold predict applies, fitted to all rows. Similar learners "
                "stand in for each other, so a weight of zero does not make one useless.",
                used.assign(learner=used["learner"].map(learner_title)).rename(
                    columns=str.capitalize
                ),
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
    left.set_yticks(places, [shortened(title, 28) for title in shown["title"]])
    left.set(xlabel="AUROC\n(higher is better)", ylim=(len(shown) - 0.4, -0.6))
    right.set(xlabel="Brier score\n(lower is better)")
    right.locator_params(axis="x", nbins=3)
