"""The sections that every comparison's report has."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.comparison.design import AUTO
from fanfold.jobs.comparison.tables import against
from fanfold.jobs.comparison.titles import method_titles
from fanfold.jobs.supervised.assessment import Assessment
from fanfold.jobs.supervised.cross_validation import PREVALENCE
from fanfold.jobs.supervised.performance import LEVEL, p_phrase
from fanfold.jobs.supervised.scores import Scores
from fanfold.jobs.supervised.titles import learner_title
from fanfold.phrases import p_text, shortened, with_interval
from fanfold.pipeline.findings import Listing, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def comparison_section(scores: Scores, comparison: pd.DataFrame) -> Section:
    ranked, headline = best_first(scores, comparison), scores.outcome.headline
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
                f"{scores.headline_title} with its 95% interval, and Brier score, on the same "
                f"{len(scores.outcome):,} held-out rows. The dotted lines are what always "
                f"predicting {scores.outcome.average_phrase} gives.",
                lambda figure: _draw_comparison(figure, scores, shown, comparison),
                (7.0, 1.0 + 0.22 * len(shown)),
            ),
            Listing(
                "Quote the recommended model, with its interval. The best of many figures is a "
                "little too good; that of auto is not, because it makes its choices within the "
                f"training folds.{spread if ranked[f'{headline}_sd'].notna().any() else ''}",
                paper_table(scores, ranked),
            ),
        ],
    )


def best_first(scores: Scores, comparison: pd.DataFrame) -> pd.DataFrame:
    """With each method's `title`."""
    ranked = comparison.sort_values(scores.outcome.headline, ascending=False, kind="stable")
    return ranked.assign(title=ranked["method"].map(method_titles(ranked["method"].tolist())))


def paper_table(scores: Scores, comparison: pd.DataFrame) -> pd.DataFrame:
    """The papers' means and SDs. The interval comes first, or an SD would be taken for it."""
    name, title = scores.outcome.headline, scores.headline_title
    leading = comparison[[name, f"{name}_low", f"{name}_high"]].to_numpy()
    table = pd.DataFrame(
        {
            "Method": comparison["title"],
            f"{title} (95% interval)": np.where(
                comparison["method"] == PREVALENCE,
                "0.500",
                [with_interval(*figures) for figures in leading],
            ),
            "Brier score": comparison["brier"].map("{:.3f}".format),
            f"{title} SD": comparison[f"{name}_sd"].map("{:.3f}".format, na_action="ignore"),
            "Brier SD": comparison["brier_sd"].map("{:.3f}".format, na_action="ignore"),
        }
    )
    return table.dropna(axis="columns", how="all")


def tests_section(
    scores: Scores, pairwise: pd.DataFrame, leader: str, kruskal: Mapping[str, float] | None
) -> Section:
    """`kruskal` is None for a single repeat, where the rank tests have nothing to go on."""
    others = against(pairwise, leader).sort_values("difference", kind="stable")
    titles = method_titles([leader, *others.index])
    gaps = others[["difference", "low", "high"]].to_numpy()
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
                f"How far each method's {scores.headline_title} lies behind that of "
                f"{titles[leader]}, with a 95% interval. The p-values, but not the intervals, "
                "are adjusted for all "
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


def auto_section(assessment: Assessment, weights: pd.DataFrame, with_decisions: bool) -> Section:
    used = weights[weights["weight"] >= 0.005].sort_values("weight", ascending=False, kind="stable")
    return Section(
        "The recommended model",
        [
            *assessment.parts(with_decisions),
            Listing(
                "The blend that fanfold predict applies, fitted to all rows. Similar learners "
                "stand in for each other, so a weight of zero does not make one useless.",
                used.assign(learner=used["learner"].map(learner_title)).rename(
                    columns=str.capitalize
                ),
            ),
        ],
    )


def _draw_comparison(
    figure: Figure, scores: Scores, shown: pd.DataFrame, comparison: pd.DataFrame
) -> None:
    name = scores.outcome.headline
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    places = np.arange(len(shown))
    colours = np.where(shown["method"] == AUTO, "C1", "C0").tolist()
    left.hlines(places, shown[f"{name}_low"], shown[f"{name}_high"], colors=colours, linewidth=1)
    reference = comparison.set_index("method").loc[PREVALENCE]
    for axes, measure in ((left, name), (right, "brier")):
        axes.scatter(shown[measure], places, c=colours, s=22, zorder=3)
        axes.axvline(reference[measure], color="0.5", linestyle=":")
    left.set_yticks(places, [shortened(title, 28) for title in shown["title"]])
    left.set(xlabel=f"{scores.headline_title}\n(higher is better)", ylim=(len(shown) - 0.4, -0.6))
    right.set(xlabel="Brier score\n(lower is better)")
    right.locator_params(axis="x", nbins=3)
