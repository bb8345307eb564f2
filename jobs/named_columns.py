"""Checks on the columns that a kind names in its settings."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fanfold.errors import InputError
from fanfold.tables.study import Study


def named_table(study: Study) -> pd.DataFrame:
    assert study.named is not None, "the kind's Needs name columns"
    return study.named


def refuse_rows(
    study: Study, column: str, wrong: ArrayLike, problem: str, remedy: str = "Correct it"
) -> None:
    """Names the first wrong row, if there is one. `problem` follows its value: "is negative"."""
    rows = np.flatnonzero(wrong)
    if len(rows):
        value = named_table(study)[column].iloc[rows[0]]
        shown = "the cell" if pd.isna(value) else f"{value:.10g}"
        others = f" So it is in {len(rows) - 1:,} more of the rows." if len(rows) > 1 else ""
        raise InputError(
            f'{study.where(int(rows[0]))}, column "{column}": {shown} {problem}.{others}\n'
            f"{remedy}, or remove the row."
        )


def refuse_empty(study: Study, columns: Iterable[str]) -> None:
    for column in columns:
        refuse_rows(study, column, named_table(study)[column].isna(), "is empty", "Fill it in")
