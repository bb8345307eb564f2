"""Checks on the columns that a kind names in its settings."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fanfold.errors import InputError
from fanfold.phrases import some_of
from fanfold.tables.questions import Question, config_lines, toml_value
from fanfold.tables.study import Study
from fanfold.tables.types.missing_codes import suspected_codes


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


def rows_text(study: Study, rows: ArrayLike) -> str:
    """The first of the marked rows, as a message names them: `study.csv, row 4 and row 9`."""
    found = np.flatnonzero(rows)
    first, *others = (study.where(int(row)) for row in found[:6])
    file = first[: first.rfind("row ")]
    names = [first, *(other.removeprefix(file) for other in others)]
    return some_of(names + [""] * (len(found) - len(names)), 5)


def code_questions(
    study: Study, columns: Iterable[str], as_given: Iterable[str], kind: str
) -> Iterator[Question]:
    """About numbers such as −99 that stand apart. Columns in `as_given` have been answered for."""
    table, answered = named_table(study), list(as_given)
    for name in columns:
        if name not in answered and (codes := suspected_codes(table[name].to_numpy(float))):
            coded = table[name].isin(codes)
            others, quoted = table[name][~coded], toml_value(name)
            numbers = ", ".join(f"{code:g}" for code in codes)
            yield Question(
                f"Column {quoted} has {numbers} in {rows_text(study, coded)}. Its other values run "
                f"from {others.min():g} to {others.max():g}, so this may be a code for no data.\n"
                f"  If it is, under [data]: missing_in.{quoted} = [{numbers}]",
                {"If it is a real value": config_lines(as_given=[*answered, name])},
                kind,
            )
