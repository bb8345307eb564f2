"""The model's scores within each batch, and within any subgroups that the user names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.supervised.external.calibration import calibration_measures, calibrations
from fanfold.jobs.supervised.scores import Scores
from fanfold.phrases import with_interval
from fanfold.pipeline.findings import Listing, Section
from fanfold.tables.names import quoted

MOST_SUBGROUPS = 100


def subgroup_table(scores: Scores, columns: Mapping[str, Any]) -> pd.DataFrame:
    """`columns` holds a label for each row, by the column's name."""
    lines = []
    for name, labels in columns.items():
        if len(distinct := np.unique(labels)) > MOST_SUBGROUPS:
            raise InputError(
                f"--by: {quoted(name)} has {len(distinct):,} values, and at most {MOST_SUBGROUPS} "
                "subgroups are scored. Add a column that puts them into bands, and name that."
            )
        for label in distinct:
            own = scores[labels == label]
            keys = {"column": name, "value": label or "(blank)", "rows": len(own.outcome)}
            score = own.score(own.recommended)
            lines.append({**keys, "measure": own.outcome.headline, "class": "", **score})
            for risk, each in calibrations(own).items():
                for measure, score in calibration_measures(each).items():
                    lines.append({**keys, "measure": measure, "class": risk, **score})
    return pd.DataFrame(lines)


def subgroup_section(scores: Scores, table: pd.DataFrame) -> Section:
    titles = {scores.outcome.headline: scores.headline_title}
    titles |= {"observed_to_expected": "Observed ÷ predicted"}
    titles |= {} if scores.outcome.statuses else {"in_the_large": "Observed less predicted"}
    lines: dict[tuple[str, str], dict[str, Any]] = {}
    for row in table[table["measure"].isin(titles)].to_dict("records"):
        keys = {"Column": row["column"], "Value": row["value"], "Rows": row["rows"]}
        of = f" ({row['class']})" * (len(scores.outcome.risks()) > 1 and bool(row["class"]))
        figures = with_interval(row["estimate"], row["low"], row["high"], 2)
        line = lines.setdefault((row["column"], row["value"]), keys)
        line[titles[row["measure"]] + of] = "undefined" if np.isnan(row["estimate"]) else figures
    caption = (
        "Each subgroup alone, with 95% intervals. Small subgroups differ by chance, and one of "
        "similar subjects has a lower score than the whole. tables/subgroups.csv adds calibration."
    )
    return Section("By subgroup", [Listing(caption, pd.DataFrame(lines.values()).fillna(""))])
