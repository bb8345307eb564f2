"""The adaptive protocol's tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive.effects import Effect, effects_table
from fanfold.jobs.cbda.adaptive.prediction_findings import prediction_tables
from fanfold.jobs.cbda.adaptive.validation import Analysis
from fanfold.jobs.cbda.features import feature_table

_SHARED_WITH_COPIES = ["score", "q_value", "selected", "stability", "group", "q_value_alone"]


def all_tables(analysis: Analysis, effects: Sequence[Effect]) -> dict[str, pd.DataFrame]:
    return {
        "features": _with_exact_copies(_features(analysis, effects), analysis),
        "effects": effects_table(effects),
        **prediction_tables(analysis),
    }


def _features(analysis: Analysis, effects: Sequence[Effect]) -> pd.DataFrame:
    selection = analysis.selection
    heads, everything = selection.heads, np.arange(len(selection.heads))
    # Taken alone, a feature may move the opposite way to its head, so only heads are described.
    descriptions = np.full(len(heads), "", dtype=object)
    descriptions[analysis.discoveries] = [effect.description for effect in effects]
    columns = {
        "score": selection.probabilities,
        "frequency": selection.ledger.frequency,
        "q_value": selection.q_values,
        "selected": selection.q_values <= analysis.settings.fdr,
        "in_model": np.isin(everything, analysis.panel),
        "stability": analysis.stability,
        "group": np.where(np.bincount(heads)[heads] > 1, analysis.names(heads), ""),
        "effect": descriptions,
        "q_value_alone": analysis.q_values_alone,
        "linear_credit": selection.ledger.credit[:, 0],
        "nonlinear_credit": selection.ledger.credit[:, 1],
    }
    return feature_table(analysis.study, selection.order, columns)


def _with_exact_copies(table: pd.DataFrame, analysis: Analysis) -> pd.DataFrame:
    """Columns that were set aside as exact copies share their original's verdict, and follow it."""
    table = table.set_index("feature").fillna({"group": "", "effect": ""})
    mined = set(table.index[: len(analysis.study.features)])
    copies = {c.name: c.copy_of for c in analysis.study.set_aside if c.copy_of in mined}
    originals = list(copies.values())
    lone = table.index.isin(originals) & (table["group"] == "")
    table.loc[lone, "group"] = table.index[lone]
    for column in [*_SHARED_WITH_COPIES, "rank"]:
        table.loc[list(copies), column] = table.loc[originals, column].to_numpy()
    table = table.sort_values("rank", kind="stable").reset_index()
    return table.assign(rank=np.arange(1, len(table) + 1))
