"""The report of the paper's protocol."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from fanfold.jobs.cbda.association import benjamini_hochberg
from fanfold.jobs.cbda.paper import plots
from fanfold.jobs.cbda.paper.manuscript import final_choice, preparation
from fanfold.jobs.cbda.paper.protocol import Analysis
from fanfold.jobs.cbda.paper.tables import leader_count
from fanfold.phrases import capitalised, counted, joined, p_text, some_of, with_interval
from fanfold.pipeline.findings import Listing, Plot, Section

_LEADER_COLUMNS = {
    "rank": "Rank",
    "feature": "Feature",
    "q_value": "q-value",
    "frequency": "Share of top jobs",
    "knockoff_frequency": "Knockoff frequency",
    "frequency_p_value": "Frequency p",
    "association_p_value": "Association p",
    "in_model": "In model",
}
_STATISTIC_TITLES = {
    "accuracy_p_value": "p-value of accuracy above that rate",
    "mcnemar_p_value": "McNemar's p-value",
}
_FEW_TEST_ROWS = 50
_PANEL_NAMED = 12


def answer(analysis: Analysis) -> str:
    final = analysis.final
    panel = f"top {len(final.panel)} features" if len(final.panel) > 1 else "top feature"
    if isinstance(analysis.settings.panel, tuple):
        panel = counted(len(final.panel), "named feature")
    return final.assessment.answer(
        f"{_discoveries(analysis)} On {counted(len(final.test), 'test row')}, a model of the "
        f"{panel} has{',' * bool(analysis.study.batch)} {final.assessment.phrase}."
    )


def _discoveries(analysis: Analysis) -> str:
    ranking, fdr = analysis.ranking, analysis.settings.fdr
    order = ranking.tally.order
    selected = analysis.names(order[ranking.selected[order]])
    among = f"Of {counted(len(order), 'feature')}"
    outcome = analysis.outcome.phrase
    claim = f"out from chance in predicting {outcome}, at q ≤ {fdr:g}"
    if len(selected) > 1:
        names = f", led by {joined(selected[:3])}" if selected[5:] else f": {joined(selected)}"
        return f"{among}, {len(selected):,} stand {claim}{names}."
    if selected:
        return f"{among}, one stands {claim}: {selected[0]}."
    if _associated(analysis):
        return (
            f"{among}, some are related to {outcome}, but none leads the top jobs by more than "
            f"chance at q ≤ {fdr:g}. More jobs, or fewer features in each, may single them out."
        )
    return f"{among}, none stands {claim}."


def _associated(analysis: Analysis) -> int:
    return int((benjamini_hochberg(analysis.ranking.association) <= analysis.settings.fdr).sum())


def sections(analysis: Analysis, tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    return [
        *analysis.final.assessment.gain_sections(),
        _features(analysis, tables["features"]),
        _convergence(analysis, tables),
        _nested(analysis, tables["nested"]),
        _performance(analysis, tables),
        _learners(analysis, tables["learners"]),
        Section("What the protocol did to the data", preparation(analysis)),
    ]


def _features(analysis: Analysis, features: pd.DataFrame) -> Section:
    tally = analysis.ranking.tally
    mined = features.head(len(tally.counts))
    shown = min(15, len(mined))
    leaders = mined.head(shown).filter(list(_LEADER_COLUMNS)).rename(columns=_LEADER_COLUMNS)
    for name in ("Frequency p", "Association p"):
        leaders[name] = leaders[name].map(p_text)
    caption = (
        f"How often each feature occurs in the {counted(tally.jobs, 'top job')}, as a percentage "
        "of all occurrences. Selected features are in colour; the dotted line is an even share."
    )
    parts: list[str | Plot | Listing] = [
        Plot(
            "spectrum",
            caption,
            partial(plots.draw_spectrum, features=mined, leaders=shown),
            (7, 4.2),
        ),
        Listing("The leading features. All are in tables/features.csv.", leaders),
        "A ranking has leaders even when the data hold nothing, so each feature faces two tests. "
        "The frequency test asks whether it is in more of the top jobs than a random choice of "
        "jobs would give. That only shows that it helps in this table: one that agrees with the "
        "outcome by luck passes too. The association test asks whether the feature, on its own, is "
        "related to the outcome more strongly than to shuffled outcomes.",
        "The q-value is the false discovery rate of the larger p-value. A false discovery here is "
        "a feature that on its own is unrelated to the outcome. One that only tracks a true cause "
        "counts as true, and one that acts only with others can lead without being selected.",
    ]
    if _associated(analysis) > analysis.ranking.selected.sum():
        parts.append(
            f"The association test alone passes {counted(_associated(analysis), 'feature')} at the "
            "same rate. The frequency test is a contest, which features that stand in for each "
            "other can all lose, so one that is not selected may still matter."
        )
    if "knockoff_frequency" in features:
        parts.append(
            "The knockoff frequency is the share of the jobs that drew a feature in which the "
            "knockoff filter picked it. It is a second opinion, and carries no error rate."
        )
    found = analysis.ranking.selected.any()
    return Section("Which features matter" if found else "The leading features", parts)


def _convergence(analysis: Analysis, tables: Mapping[str, pd.DataFrame]) -> Section:
    convergence, leaders = tables["convergence"], leader_count(analysis)
    true = len(set(analysis.settings.true_features))
    several = len(tables["experiments"]) > 1
    counts = f"the {true} true features" if true else f"the final {leaders} leaders"
    what = f"How many of {counts} are among the {leaders} leaders"
    arguments = {
        "convergence": convergence,
        "column": "true" if true else "final_leaders",
        "most": min(true or leaders, leaders),
    }
    caption = f"{what}, using only the first jobs and their top few"
    parts: list[str | Plot | Listing] = [
        Plot(
            "convergence",
            f"{caption}{', averaged over the experiments' if several else ''}.",
            partial(plots.draw_convergence, **arguments),
            (7, 3),
        )
    ]
    if not true:
        parts.append(
            "The final ranking agrees with itself, so read the points before it. Curves that are "
            "still climbing steeply mean that more jobs would change the leaders: raise jobs and "
            "run again, which keeps the finished ones. A settled ranking can still be luck."
        )
    if several:
        caption = (
            f"{what} of each experiment. Combinations 1–4 use the first ninth of its jobs, 5–8 a "
            "third, 9–12 two thirds and 13–16 all; within each four, 10%, 20%, 50% and all of the "
            f"top {analysis.settings.top:,}."
        )
        inches = (7, 1.3 + 0.22 * len(tables["experiments"]))
        parts.append(Plot("experiments", caption, partial(plots.draw_heatmap, **arguments), inches))
        parts.append(Listing("The experiments.", _experiment_listing(tables["experiments"])))
    return Section("Were there enough jobs?", parts)


def _experiment_listing(experiments: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Experiment": number,
            "Jobs": row["jobs"],
            "Hidden cells": f"{100 * row['missing']:g}%",
            "Features": f"{100 * row['features_min']:g}–{100 * row['features_max']:g}%",
            "Cases": f"{100 * row['cases_min']:g}–{100 * row['cases_max']:g}%",
            "Mean squared error": row["mean_mse"],
        }
        for number, row in enumerate(experiments.to_dict("records"), 1)
    )


def _nested(analysis: Analysis, nested: pd.DataFrame) -> Section:
    panel = analysis.names(analysis.final.panel)
    caption = (
        "Super learners on ever more leading features, cross-validated on the training rows. Each "
        "fold ranks the subsamples afresh, by a quick score that leaves its rows out. Bars are one "
        "standard error of the gap to the best size, and the dashed line is the chosen size. The "
        "curve only chooses a size: for how the final model does, see the test rows below."
    )
    return Section(
        "How many features the model needs",
        [
            Plot("nested-models", caption, partial(plots.draw_nested, nested=nested), (7, 3)),
            f"The final model is {final_choice(analysis.settings)}. It uses "
            f"{counted(len(panel), 'feature')} (in_model in tables/features.csv): "
            f"{some_of(panel, _PANEL_NAMED)}.",
        ],
    )


def _performance(analysis: Analysis, tables: Mapping[str, pd.DataFrame]) -> Section:
    final, test, classes = analysis.final, analysis.final.test, analysis.classes
    parts = ["The test rows took no part in any choice.", *final.assessment.parts()]
    if len(test) < _FEW_TEST_ROWS:
        parts.append(
            "With so few test rows, another split could give a very different estimate: quote the "
            "interval. The adaptive protocol cross-validates on every row."
        )
    if classes:
        caption = "Each row is called as its most probable class."
        parts.append(Listing(caption, tables["confusion"].rename(columns=capitalised)))
        parts.extend(_statistic_listings(tables["performance"], classes))
    return Section("How well the model predicts", parts)


def _statistic_listings(performance: pd.DataFrame, classes: tuple[str, ...]) -> list[Listing]:
    rows = performance[~performance["statistic"].isin(["auroc", "brier"])]
    titles = [
        _STATISTIC_TITLES.get(name, capitalised(name.replace("_", " ")))
        for name in rows["statistic"]
    ]
    cells = pd.Series(
        list(map(_statistic_text, rows["estimate"], rows["low"], rows["high"])), titles
    )
    labels = rows["class"].to_numpy()
    overall = cells[labels == ""].rename_axis("Statistic").reset_index(name="Value")
    by_class = pd.DataFrame(
        {f"Class {name}": cells[labels == name] for name in classes if name in labels}
    )
    return [
        Listing("Overall, with 95% intervals.", overall),
        Listing("By class, with 95% intervals.", by_class.rename_axis("Statistic").reset_index()),
    ]


def _statistic_text(estimate: float, low: float, high: float) -> str:
    if pd.isna(estimate):
        return "undefined"
    return f"{estimate:.2g}" if pd.isna(low) else with_interval(estimate, low, high, 2)


def _learners(analysis: Analysis, learners: pd.DataFrame) -> Section:
    caption = (
        "Each learner's weight in the super learner, averaged over jobs. Weight on the mean shows "
        "subsamples in which the others found little."
    )
    inches = (7, 1 + 0.35 * len(learners))
    in_jobs = [
        f"{name} failed in {counted(count, 'job')}, which went on without it."
        for name, count in zip(learners["learner"], learners["failed_in_jobs"], strict=True)
        if count
    ]
    in_final = [
        f"{name} failed in the final model, which goes without it. {error}"
        for name, error in analysis.final.stack.failures.items()
    ]
    plot = Plot("learner-weights", caption, partial(plots.draw_weights, learners=learners), inches)
    return Section("Which learners did the work", [plot, *in_jobs, *in_final])
