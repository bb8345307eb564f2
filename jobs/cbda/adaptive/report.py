"""The adaptive protocol's findings, in words."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive import finalists, pairs, plots
from fanfold.jobs.cbda.adaptive.defaults import design_of
from fanfold.jobs.cbda.adaptive.effects import Effect
from fanfold.jobs.cbda.adaptive.knockoff_route import uses_fixed_x
from fanfold.jobs.cbda.adaptive.prediction_findings import (
    prediction_methods,
    prediction_sections,
    prediction_sentences,
)
from fanfold.jobs.cbda.adaptive.validation import Analysis
from fanfold.methods.selection.credit import BAGS
from fanfold.phrases import counted, some_of
from fanfold.pipeline.findings import Listing, Plot, Section

_NAMED, _RUNNERS_UP, _MOST_SHOWN, _MOST_DRAWN = 5, 8, 30, 48
_STEADY = 0.5
_HEADINGS = {
    "feature": "Feature",
    "q_value": "q-value",
    "stability": "Stability",
    "effect": "Effect",
    "copies": "Near-copies",
}


def answer(analysis: Analysis) -> str:
    return analysis.assessment.answer(f"{_verdict(analysis)} {prediction_sentences(analysis)}")


def _verdict(analysis: Analysis) -> str:
    names, fdr = analysis.names(analysis.discoveries), analysis.settings.fdr
    width, outcome = len(analysis.study.features), analysis.rows.outcome.phrase
    estimated = "an estimated" if analysis.settings.error_control == "posterior" else "a"
    rate = f"at {estimated} false discovery rate of {100 * fdr:g}%"
    if names:
        verb = "carries information of its" if len(names) == 1 else "carry information of their"
        return (
            f"{len(names)} of {width:,} features {verb} own about {outcome}, {rate}: "
            f"{some_of(names, _NAMED)}."
        )
    alone = np.count_nonzero(analysis.q_values_alone <= fdr)
    # Both tests must agree, or one table of noise in ten would be said to hold a signal.
    if alone and analysis.selection.any_signal > 1 - fdr:
        return (
            f"No feature could be singled out {rate}. Taken one at a time, {alone:,} of {width:,} "
            f"are associated with {outcome}, but the data cannot say which of them matter."
        )
    return (
        f"Nothing found: none of {counted(width, 'feature')} is a discovery for {outcome} {rate}."
    )


def sections(
    analysis: Analysis, effects: Sequence[Effect], tables: Mapping[str, pd.DataFrame]
) -> list[Section]:
    title = "Discoveries" if len(analysis.discoveries) else "The leading features"
    found = [Section(title, _discoveries(analysis, tables["features"]))]
    if effects:
        drawn = plots.effect_plots(effects[:_MOST_DRAWN], analysis.training.outcome)
        note = "The points of every discovery are in tables/effects.csv."
        found.append(Section("Shapes of the effects", [*drawn, note]))
    return [*analysis.assessment.gain_sections(), *found, *prediction_sections(analysis)]


def _discoveries(analysis: Analysis, features: pd.DataFrame) -> list[str | Plot | Listing]:
    settings, count = analysis.settings, len(analysis.discoveries)
    mined = features[features["score"].notna()]
    copy = (mined["group"] != "") & (mined["group"] != mined["feature"])
    copies = mined[copy].groupby("group")["feature"].agg(", ".join)
    heads = mined[~copy].assign(copies=[copies.get(name, "") for name in mined["feature"][~copy]])
    parts: list[str | Plot | Listing] = [
        plots.evidence_plot(heads.head(min(count + _RUNNERS_UP, _MOST_SHOWN)), settings.fdr)
    ]
    if count:
        listed = heads.head(count)[list(_HEADINGS)]
        meaning = (
            "A discovery tells something about the outcome that the other features do not. That "
            "does not make it a cause."
        )
        if listed["copies"].any():
            meaning += " Near-copies are one discovery: at least one of them matters."
        else:
            listed = listed.drop(columns="copies")
        if unsteady := listed.loc[listed["stability"] < _STEADY, "feature"].tolist():
            meaning += (
                f" Fewer than half of the folds selected {some_of(unsteady, _NAMED)}: a smaller or "
                "different sample may well not."
            )
        parts += [Listing("Every discovery.", listed.rename(columns=_HEADINGS)), meaning]
    alone = mined[(mined["q_value_alone"] <= settings.fdr) & ~mined["selected"]]
    if len(alone):
        names = alone.sort_values("q_value_alone", kind="stable")["feature"].tolist()
        parts.append(
            f"Taken one at a time, {counted(len(alone), 'other feature' if count else 'feature')} "
            "passed a test of association (q_value_alone in tables/features.csv): "
            f"{some_of(names, _NAMED)}. Such features may matter, or may only echo others."
        )
    if settings.error_control == "knockoffs" and not count:
        parts.append(
            f"The knockoff filter selects {np.ceil(1 / settings.fdr):.0f} features or more at this "
            "rate, or none. Finding nothing does not rule out a smaller number."
        )
    if 2 * count > settings.finalists < len(analysis.study.features):
        parts.append("Most finalists were discoveries, so there may be more: raise cbda.finalists.")
    return parts


def methods_paragraph(analysis: Analysis) -> str:
    settings, study = analysis.settings, analysis.study
    assert settings.jobs
    width, rounds = len(study.features), len(list(design_of(study, settings).rounds(settings.jobs)))
    paired = "all features" if width <= pairs.MOST_FEATURES else f"the best {pairs.MOST_FEATURES:,}"
    judged = len(analysis.selection.finalists)
    chain_rows = finalists.chain_rows(study.rows, judged)
    grouped = study.groups.max() + 1 < study.rows
    sentences = [
        f"Predictors of {analysis.rows.outcome.phrase} were sought among "
        f"{counted(width, 'feature')} in {study.rows:,} rows, by adaptive compressive big data "
        "analytics (after Marino et al. 2018).",
        f"In {counted(rounds, 'round')}, {BAGS * settings.jobs:,} subsamples of cases and "
        "features credited each feature with the fall in out-of-bag error from its linear and "
        "nonlinear terms, each round adjusting for the leaders of the last.",
        f"Products of pairs were screened among {paired}.",
        f"A spike-and-slab regression, sampled by {finalists.CHAINS} Markov chains, judged "
        f"{counted(judged, 'finalist')} jointly, with any missing values filled from correlated "
        f"features; features that correlated at {settings.copy_correlation:g} or more and could "
        "not be told apart were judged as a group.",
        f"{_error_control(analysis)}. Features with q ≤ {settings.fdr:g} were selected.",
        prediction_methods(analysis),
        "Splits and permutations moved whole groups." * int(grouped),
        f"Each chain used {chain_rows:,} rows, drawn afresh." * (chain_rows < study.rows),
    ]
    return " ".join(filter(None, sentences))


def _error_control(analysis: Analysis) -> str:
    if analysis.settings.error_control == "posterior":
        return (
            "Each q-value was the largest of the posterior false discovery rate, its estimate from "
            f"{analysis.settings.permutations} permutations of the outcome, and the square of the "
            "feature's own posterior probability of being false"
        )
    if uses_fixed_x(analysis.study):
        return "The q-values came from the fixed-X knockoff+ filter (Barber and Candès 2015)"
    return "The q-values came from the second-order model-X knockoff+ filter (Candès et al. 2018)"
