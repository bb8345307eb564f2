"""Which of a campaign's discoveries a second cohort bears out."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from fanfold.jobs.supervised.cohort import study_rows
from fanfold.jobs.supervised.external.validation import Validation
from fanfold.jobs.supervised.performance import LEVEL
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.replication import Adjusted, replication
from fanfold.methods.evaluation.significance import holm
from fanfold.phrases import p_text
from fanfold.pipeline.findings import Listing, Section
from fanfold.tables.study import Study

_MOST_ROWS, _SHOWN = 20_000, 60
# A feature whose z-score in training is below this may be tested beside a few of the strongest.
_CLEAR, _MOST_GIVEN = 3.0, 3


def replication_table(study: Study, validation: Validation, discovered: bool) -> pd.DataFrame:
    """Unless they were `discovered`, only those that clearly went with the outcome in training."""
    names, generator = validation.discoveries, np.random.default_rng(0)
    sides = (
        (study_rows(study).thinned(_MOST_ROWS, generator), study.features),
        (validation.rows, validation.features),
    )
    cohorts = []
    for rows, features in sides:
        places = {feature.name: place for place, feature in enumerate(features)}
        cohorts.append(rows.only(np.array([places[name] for name in names])))
    table, root = _tests(cohorts, range(len(names)), []), np.sqrt(cohorts[0].subjects)
    # A treatment may show its effect only among patients who are equally ill.
    strength = table["training_correlation"].abs() * root
    leaders = strength[(strength > _CLEAR) & table["p_value"].notna()].nlargest(_MOST_GIVEN).index
    table["given"] = ""
    if len(leaders) and len(faint := table.index[strength <= _CLEAR]):
        again = _tests(cohorts, faint, list(leaders))
        again = again[again["training_correlation"].abs() * root > strength[faint]]
        table.loc[again.index] = again.assign(given="; ".join(names[n] for n in leaders))
    table.insert(0, "feature", names)
    if not discovered:
        table = table[table["training_correlation"].abs() * root > 2].reset_index(drop=True)
    tested = table["p_value"].notna()
    table[["p_holm", "q_value"]] = np.nan
    if tested.any():
        p_values = table["p_value"][tested].to_numpy()
        table.loc[tested, "p_holm"] = holm(p_values)
        table.loc[tested, "q_value"] = false_discovery_control(p_values)
    table["same_direction"] = table["correlation"] * table["training_correlation"] > 0
    table["replicated"] = table["same_direction"] & (table["q_value"] <= LEVEL)
    return table


def _tests(cohorts: Sequence[Rows], features: Collection[int], given: list[int]) -> pd.DataFrame:
    training, new = (
        Adjusted(
            replace(
                rows,
                covariates=np.hstack([rows.covariates, rows.values[:, given]]),
                covariate_levels=np.append(rows.covariate_levels, rows.levels[given]),
            )
        )
        for rows in cohorts
    )
    return pd.DataFrame([replication(training, new, each) for each in features], list(features))


def replication_sentence(table: pd.DataFrame, noun: str) -> str:
    tested, same = table["p_value"].notna().sum(), table["same_direction"].sum()
    if not tested:
        return f"None of the {noun} could be tested here."
    return (
        f"Of the {noun}, {tested} could be tested: {same} went the same way as in training, and "
        f"{table['replicated'].sum()} replicated at a false discovery rate of {LEVEL:.0%}."
    )


def replication_section(table: pd.DataFrame, noun: str) -> Section:
    shown = table.head(_SHOWN)
    verdicts = np.select(
        [shown["p_value"].isna(), shown["replicated"], shown["q_value"] <= LEVEL],
        ["not tested", "yes", "reversed"],
        "not shown",
    )
    listing = {
        "Feature": shown["feature"] + np.where(shown["given"] != "", " *", ""),
        "Direction in training": shown["direction"],
        "Correlation in training": shown["training_correlation"],
        "Here": shown["correlation"],
        "q-value": shown["q_value"].map(p_text),
        "Holm's p": shown["p_holm"].map(p_text),
        "Replicated?": verdicts,
    }
    caption = (
        f"{replication_sentence(table, noun)} Each is tested alone, by its ranks, beside any "
        "covariates and batch, or (*) beside the strongest others if training showed it only so. "
        "Correlations in training are too large, since they were picked for "
        "their size. A small cohort fails to show real effects, and this test misses a feature "
        "that matters only in an interaction."
    )
    return Section("Replication", [Listing(caption, pd.DataFrame(listing))])
