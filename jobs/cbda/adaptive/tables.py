"""The adaptive protocol's tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive.effects import Effect, effects_table
from fanfold.jobs.cbda.adaptive.prediction_findings import prediction_tables
from fanfold.jobs.cbda.adaptive.selection import CORRELATED_ROWS
from fanfold.jobs.cbda.adaptive.steps import at_most
from fanfold.jobs.cbda.adaptive.validation import Analysis
from fanfold.jobs.cbda.features import feature_table
from fanfold.methods.common.arrays import Numbers
from fanfold.methods.selection.explanation import NONE, TOGETHER, explaining_discoveries
from fanfold.methods.selection.null_model import null_model

ALL_TOGETHER = "(the discoveries together)"
_MOST_EXPLAINED = 2000
_OWN_TO_A_COPY = [
    "frequency",
    "in_model",
    "set_aside",
    "effect",
    "linear_credit",
    "nonlinear_credit",
]
_SET_COLUMNS = ["set", "feature", "probability", "q_value", "set_probability", "size", "stability"]


def all_tables(
    analysis: Analysis, effects: Sequence[Effect], generator: np.random.Generator
) -> dict[str, pd.DataFrame]:
    estimates = _estimates(analysis)
    features = _features(analysis, effects, estimates, _explanations(analysis, generator))
    return {
        "features": _with_exact_copies(features, analysis),
        "sets": _sets(analysis),
        "estimates": estimates.drop(columns="strength"),
        "effects": effects_table(effects),
        **prediction_tables(analysis),
    }


def _features(
    analysis: Analysis, effects: Sequence[Effect], estimates: pd.DataFrame, explained_by: Numbers
) -> pd.DataFrame:
    selection, width = analysis.selection, analysis.rows.width
    groups, credit = selection.representatives, selection.screening.credit
    # Taken alone, a member of a set may move the opposite way to its representative.
    descriptions, sets = np.full(width, "", dtype=object), np.full(width, np.nan)
    descriptions[selection.discoveries] = [effect.description for effect in effects]
    for number, signal in enumerate(selection.signals, 1):
        sets[signal.members] = number
    clearest = estimates.sort_values("strength", ascending=False, kind="stable")
    clearest = clearest[~clearest.index.duplicated()].reindex(range(width))
    columns = {
        "score": selection.probabilities,
        "frequency": selection.screening.frequency,
        "q_value": selection.q_values,
        "selected": selection.q_values <= analysis.settings.fdr,
        "in_model": np.isin(np.arange(width), analysis.panel),
        "stability": analysis.stability,
        "group": np.where(np.bincount(groups)[groups] > 1, analysis.names(groups), ""),
        "effect": descriptions,
        "q_value_alone": analysis.q_values_alone,
        "linear_credit": credit[:, 0],
        "nonlinear_credit": credit[:, 1],
        "set": pd.array(sets, dtype="Int64"),
        "p_value_alone": analysis.p_values_alone,
        "explained_by": explained_by,
        **{name: clearest[name].array for name in clearest.drop(columns=["feature", "strength"])},
    }
    return feature_table(analysis.study, analysis.ranking, columns)


def _with_exact_copies(table: pd.DataFrame, analysis: Analysis) -> pd.DataFrame:
    """Columns that were set aside as exact copies share their original's results, and follow it."""
    texts = ["group", "effect", "explained_by", "direction", "measure"]
    table = table.set_index("feature")
    table[texts] = table[texts].astype(object).fillna("")
    copies = _exact_copies(analysis)
    if copies:
        originals = list(copies.values())
        lone = table.index.isin(originals) & (table["group"] == "")
        table.loc[lone, "group"] = table.index[lone]
        for column in table.columns.difference(_OWN_TO_A_COPY):
            table.loc[list(copies), column] = table.loc[originals, column].to_numpy()
    table = table.sort_values("rank", kind="stable").reset_index()
    return table.assign(rank=np.arange(1, len(table) + 1))


def _exact_copies(analysis: Analysis) -> dict[str, str]:
    mined = {feature.name for feature in analysis.study.features}
    return {c.name: c.copy_of for c in analysis.study.set_aside if c.copy_of and c.copy_of in mined}


def _sets(analysis: Analysis) -> pd.DataFrame:
    selection, stability, records = analysis.selection, analysis.stability, []
    copies: dict[str, list[str]] = {}
    for copy, original in sorted(_exact_copies(analysis).items()):
        copies.setdefault(original, []).append(copy)
    for number, signal in enumerate(selection.signals, 1):
        members = [
            (name, selection.own_probabilities[member])
            for member, original in zip(signal.members, analysis.names(signal.members), strict=True)
            for name in (original, *copies.get(original, ()))
        ]
        shared = (signal.q_value, signal.probability, len(members), stability[signal.members[0]])
        records += [(number, *member, *shared) for member in members]
    return pd.DataFrame(records, columns=_SET_COLUMNS)


def _estimates(analysis: Analysis) -> pd.DataFrame:
    """A row for each term and contrast, indexed by the feature's position."""
    sizes, features = analysis.effect_sizes, analysis.study.features
    names = analysis.names(sizes.features)
    units = np.full(len(names), "per SD", dtype=object)
    for term in np.flatnonzero(sizes.categories):
        levels = features[sizes.features[term]].levels
        units[term] = f"of {levels[sizes.categories[term]]} against {levels[0]}"
    parts = {name: part.ravel() for name, part in sizes.parts.items()}
    slopes, margins = parts["slope"], parts["margin"]
    bounds = np.array([slopes, slopes - margins, slopes + margins])
    ratios = np.tile([not each.regression.is_linear for each in sizes.contrasts], len(names))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        bounds, strengths = np.where(ratios, np.exp(bounds), bounds), np.abs(slopes) / margins
    bounds[:, np.isinf(slopes)] = np.nan
    measures = [
        f"{each.measure} {unit}{', ' * bool(each.label)}{each.label}"
        for unit in units
        for each in sizes.contrasts
    ]
    table = pd.DataFrame(
        {
            "feature": np.repeat(np.array(names, dtype=object), len(sizes.contrasts)),
            "direction": np.select([slopes > 0, slopes < 0], ["up", "down"], ""),
            "measure": measures,
            **dict(zip(("estimate", "low", "high"), bounds, strict=True)),
            "sd": parts["sd"],
            "difference": parts["difference"],
            "fold_change": np.exp2(parts["log2_fold_change"]),
            "proportional_hazards_p": parts["proportional_hazards_p"],
            "strength": np.where(np.isinf(slopes), np.inf, strengths),
        },
        index=np.repeat(sizes.features, len(sizes.contrasts)),
    )
    optional = ["difference", "fold_change", "proportional_hazards_p"]
    return table.drop(columns=[name for name in optional if table[name].isna().all()])


def _explanations(analysis: Analysis, generator: np.random.Generator) -> Numbers:
    """For the features that are associated but in no set."""
    selection, ranking = analysis.selection, analysis.ranking
    associated = (analysis.q_values_alone <= analysis.settings.fdr) & ~selection.discovered
    features = ranking[associated[ranking]][:_MOST_EXPLAINED]
    null = null_model(at_most(analysis.rows, CORRELATED_ROWS, generator))
    found = explaining_discoveries(null, features, selection.discoveries)
    words = {NONE: "", TOGETHER: ALL_TOGETHER}
    explanations = np.full(len(ranking), "", dtype=object)
    explanations[features] = [words[f] if f < 0 else analysis.study.features[f].name for f in found]
    return explanations
