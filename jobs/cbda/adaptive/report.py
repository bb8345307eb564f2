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
from fanfold.jobs.cbda.adaptive.selection import Signal
from fanfold.jobs.cbda.adaptive.tables import ALL_TOGETHER
from fanfold.jobs.cbda.adaptive.validation import Analysis
from fanfold.methods.selection.credit import BAGS
from fanfold.phrases import counted, joined, some_of
from fanfold.pipeline.findings import Listing, Plot, Section

_NAMED, _RUNNERS_UP, _MOST_SHOWN, _MOST_DRAWN = 5, 8, 30, 48
_MOST_MAPPED, _MAPPED_OF_A_SET = 48, 8
_STEADY = 0.5
_REASONS = {ALL_TOGETHER: "the discoveries together"}


def answer(analysis: Analysis) -> str:
    return analysis.assessment.answer(f"{_verdict(analysis)} {prediction_sentences(analysis)}")


def _verdict(analysis: Analysis) -> str:
    signals, fdr = analysis.selection.signals, analysis.settings.fdr
    width, outcome = len(analysis.study.features), analysis.rows.outcome.phrase
    estimated = "an estimated" if analysis.settings.error_control == "posterior" else "a"
    rate, given = f"at {estimated} false discovery rate of {100 * fdr:g}%", _given(analysis)
    target = outcome + f", allowing for {given}" * bool(given)
    outcome = target + "," * bool(given)
    names = some_of([_title(analysis, signal) for signal in signals], _NAMED) if signals else ""
    if any(not signal.single for signal in signals):
        return (
            f"Among {width:,} features, {counted(len(signals), 'separate signal')} about {outcome} "
            f"{'was' if len(signals) == 1 else 'were'} found {rate}: {names}."
        )
    if signals:
        verb = "carries information of its" if len(signals) == 1 else "carry information of their"
        return f"{len(signals)} of {width:,} features {verb} own about {target}, {rate}: {names}."
    alone = np.count_nonzero(analysis.q_values_alone <= fdr)
    # Both tests must agree, or one table of noise in ten would be said to hold a signal.
    if alone and analysis.selection.any_signal > 1 - fdr:
        return (
            f"No feature could be singled out {rate}. Taken one at a time, {alone:,} of {width:,} "
            f"are associated with {target}, but the data cannot say which of them matter."
        )
    return (
        f"Nothing found: none of {counted(width, 'feature')} is a discovery for {outcome} {rate}."
    )


def _given(analysis: Analysis) -> str:
    """What every test is conditional on."""
    study = analysis.study
    names = [each.name for each in study.covariates]
    names = names if len(names) <= 3 else [counted(len(names), "covariate")]
    names += [study.batch.name] if study.batch else []
    names += ["sequencing depth"] * bool(analysis.rows.depth.shape[1])
    return joined(names) if names else ""


def _title(analysis: Analysis, signal: Signal) -> str:
    first, *others = analysis.names(signal.members)
    if signal.single:
        return first
    return f"{first} (or {others[0] if len(others) == 1 else f'one of {len(others)} like it'})"


def sections(
    analysis: Analysis, effects: Sequence[Effect], tables: Mapping[str, pd.DataFrame]
) -> list[Section]:
    features = tables["features"][tables["features"]["set_aside"] == ""]
    title = "Discoveries" if effects else "The leading features"
    found = [Section(title, _discoveries(analysis, features, tables["sets"]))]
    if effects:
        drawn = plots.effect_plots(effects[:_MOST_DRAWN], analysis.rows.outcome)
        note = "The points of every discovery are in tables/effects.csv."
        found.append(Section("Shapes of the effects", [*drawn, note]))
    if analysis.effect_sizes.contrasts:
        found.append(Section("Effect sizes", _effect_sizes(analysis, features)))
    return [*analysis.assessment.gain_sections(), *found, *prediction_sections(analysis)]


def _discoveries(
    analysis: Analysis, features: pd.DataFrame, sets: pd.DataFrame
) -> list[str | Plot | Listing]:
    settings, signals = analysis.settings, analysis.selection.signals
    found = features.set_index("feature").loc[analysis.names(analysis.discoveries)].reset_index()
    found = found.assign(q_value=[signal.q_value for signal in signals], selected=True)
    others = features[features["set"].isna()].head(_RUNNERS_UP)
    titled = found.assign(feature=[_title(analysis, signal) for signal in signals])
    leaders = pd.concat([each for each in (titled, others) if len(each)]).head(_MOST_SHOWN)
    parts: list[str | Plot | Listing] = [plots.evidence_plot(leaders, settings.fdr)]
    if signals:
        parts += _listed(analysis, found, sets)
    alone = features[(features["q_value_alone"] <= settings.fdr) & features["set"].isna()]
    if len(alone):
        names = [
            f"{name} (explained by {_REASONS.get(reason, reason)})" if reason else name
            for name, reason in zip(alone["feature"], alone["explained_by"], strict=True)
        ]
        parts.append(
            f"Taken one at a time, {counted(len(alone), 'other ' * bool(signals) + 'feature')} "
            "passed a test of association (q_value_alone in tables/features.csv): "
            f"{some_of(names, _NAMED)}. Such features may matter, or may only follow others."
        )
    if settings.error_control == "knockoffs" and not signals:
        parts.append(
            f"The knockoff filter selects {np.ceil(1 / settings.fdr):.0f} features or more at this "
            "rate, or none. Finding nothing does not rule out a smaller number."
        )
    if 2 * analysis.selection.discovered.sum() > settings.finalists < analysis.rows.width:
        parts.append(
            "Most finalists are in a discovery, so there may be more: raise cbda.finalists."
        )
    return parts


def _listed(
    analysis: Analysis, found: pd.DataFrame, sets: pd.DataFrame
) -> list[str | Plot | Listing]:
    substitutes = [names.tolist()[1:] for _, names in sets.groupby("set")["feature"]]
    listed = found[["feature", "q_value", "stability", "effect"]].set_axis(
        ["Feature", "q-value", "Stability", "Effect"], axis=1
    )
    meaning = (
        "A discovery tells something about the outcome that the other features do not. That does "
        "not make it a cause."
    )
    if any(substitutes):
        listed["Substitutes"] = [
            some_of(names, 2 * _NAMED) if names else "" for names in substitutes
        ]
        meaning += (
            " A feature and its substitutes are one discovery: at least one of them matters, and "
            "the data cannot say which. tables/sets.csv lists them all."
        )
    if unsteady := found.loc[found["stability"] < _STEADY, "feature"].tolist():
        meaning += (
            f" Fewer than half of the folds found {some_of(unsteady, _NAMED)}: a smaller or "
            "different sample may well not."
        )
    signals = analysis.selection.signals[:_MOST_MAPPED]
    each = min(_MOST_MAPPED // len(signals), _MAPPED_OF_A_SET)
    mapped = [signal.members[:each] for signal in signals]
    heatmap = plots.heatmap(analysis.rows, mapped, analysis.names(np.concatenate(mapped)))
    return [Listing("Every discovery.", listed), meaning, heatmap]


def _effect_sizes(analysis: Analysis, features: pd.DataFrame) -> list[str | Plot | Listing]:
    shown = features[features["set"].isna() | ~features["set"].duplicated()]
    shown = shown.head(min(len(analysis.discoveries) + _NAMED, _MOST_SHOWN))
    headings = {
        "feature": "Feature",
        "measure": "Measure",
        "estimate": "Estimate",
        "low": "Low",
        "high": "High",
        "fold_change": "Fold change",
        "q_value_alone": "q-value alone",
        "proportional_hazards_p": "p, proportional hazards",
    }
    given = _given(analysis)
    parts: list[str | Plot | Listing] = [
        plots.volcano_plot(features, analysis.effect_sizes.contrasts[0], analysis.settings.fdr),
        Listing(
            f"The leading features, each on its own{f' but adjusted for {given}' * bool(given)}, "
            "with 95% intervals. Those chosen for being strongest tend to look stronger than they "
            "are. A feature that separates the outcomes completely has no estimate. Every feature "
            "is in tables/estimates.csv.",
            shown[[name for name in headings if name in shown]].rename(columns=headings),
        ),
    ]
    if "proportional_hazards_p" in shown:
        doubted = shown["feature"][shown["proportional_hazards_p"] < 0.05 / len(shown)].tolist()
        parts += [
            f"The effect of {some_of(doubted or [''], _NAMED)} changes with time, so the hazard "
            "ratio is an average over this follow-up."
        ] * bool(doubted)
    return parts


def methods_paragraph(analysis: Analysis) -> str:
    settings, rows, given = analysis.settings, analysis.rows, _given(analysis)
    assert settings.jobs
    rounds = len(list(design_of(rows, settings).rounds(settings.jobs)))
    paired, count = pairs.paired_features(rows.width), len(analysis.selection.finalists)
    chain_rows, contrasts = finalists.chain_rows(len(rows), count), analysis.effect_sizes.contrasts
    sentences = [
        f"Predictors of {rows.outcome.phrase} were sought among "
        f"{counted(rows.width, 'feature')} in {len(rows):,} rows, by adaptive compressive big data "
        "analytics (after Marino et al. 2018).",
        f"Every test and estimate was conditional on {given}, with restricted cubic splines for "
        "those that were numeric." * bool(given),
        f"In {counted(rounds, 'round')}, {settings.jobs:,} subsamples of the features, each fitted "
        f"to up to {BAGS} bags of the rows, credited each feature with the fall in out-of-bag "
        "error from its linear and nonlinear terms, each round adjusting for the last one's "
        "leaders.",
        "Products of pairs were screened among "
        f"{'all features' if paired == rows.width else f'the best {paired:,}'}.",
        f"{counted(count, 'finalist')} entered a spike-and-slab regression, sampled by "
        f"{finalists.JOBS * finalists.CHAINS_PER_JOB} or more Markov chains, in which a blank "
        "could be missing at random, below a limit of detection or informative in itself; features "
        f"that correlated at {settings.copy_correlation:g} or more and could not be told apart "
        "were tested as a group.",
        f"Each chain used {chain_rows:,} rows, drawn afresh." * (chain_rows < len(rows)),
        f"{_error_control(analysis)}. Features with q ≤ {settings.fdr:g} were selected.",
        "Other signals were reported as sets of correlated features of which at least one matters, "
        "under the same false discovery rate." * (settings.error_control == "posterior"),
        "Each feature's own association was tested by permuting residuals, with the "
        "Benjamini–Hochberg correction.",
        *(
            f"Each {c.measure} came from an unpenalised regression on one feature."
            for c in contrasts[:1]
        ),
        "Rows of one group were averaged if they shared an outcome; otherwise random effects were "
        "removed and variances were cluster-robust. Splits moved whole groups."
        * (rows.subjects < len(rows)),
        prediction_methods(analysis),
    ]
    return " ".join(filter(None, sentences))


def _error_control(analysis: Analysis) -> str:
    if analysis.settings.error_control == "posterior":
        return (
            "Each q-value was the largest of the posterior false discovery rate, its estimate from "
            f"{analysis.settings.permutations} permutations of the outcome, and the square of the "
            "feature's own posterior probability of being false"
        )
    if uses_fixed_x(analysis.rows):
        return "The q-values came from the fixed-X knockoff+ filter (Barber and Candès 2015)"
    return "The q-values came from the second-order model-X knockoff+ filter (Candès et al. 2018)"
