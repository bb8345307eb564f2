"""How many rows there were at each step, from the files to the scores."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fanfold.methods.common.arrays import Mask
from fanfold.methods.outcomes import Outcome
from fanfold.tables.study import Study


def flow_table(study: Study, outcome: Outcome, uses: Mapping[str, Mask]) -> pd.DataFrame:
    """`uses` names the rows that served each purpose."""
    read, joined = study.origin.rows_read() if study.origin else ([], 0)
    lines: list[tuple[str, int, int | None]] = [(f"In {name}", rows, None) for name, rows in read]
    if unmatched := sum(rows for _, rows in read) - joined:
        lines.append(("Left out: no match in a joined table", unmatched, None))
    if read:
        lacked = "no outcome or no follow-up time" if outcome.follow_up() else "no outcome"
        lines.append((f"Left out: {lacked}", joined - study.rows, None))
    kept = {"Analysed": np.ones(study.rows, dtype=bool)}
    for code, label in enumerate(outcome.statuses):
        kept[f"With {outcome.name} = {label}"] = outcome.strata == code
    kept |= {f"With a row in {table}": present for table, present in study.present.items()}
    for step, rows in (kept | dict(uses)).items():
        lines.append((step, int(rows.sum()), len(np.unique(study.groups[rows]))))
    return pd.DataFrame(lines, columns=["step", "rows", "groups"]).astype({"groups": "Int64"})
