"""Tables as text."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from fanfold.phrases import number_text
from fanfold.tables.study import Caution


def column_texts(column: pd.Series) -> list[str]:
    """Numbers keep their trailing zeros, so that a column can be read downwards."""
    if not is_float_dtype(column):
        return [_cell_text(value) for value in column.astype(object)]
    values = column.to_numpy(dtype=float, na_value=np.nan)
    sizes = np.abs(values[np.isfinite(values)])
    if (sizes % 1 == 0).all() and (sizes < 1e15).all():
        return ["" if np.isnan(value) else f"{value:z,.0f}" for value in values]
    text = _share_text if 0.1 <= sizes.max() <= 1 else number_text
    return ["" if np.isnan(value) else text(value) for value in values]


def holds_numbers(column: pd.Series) -> bool:
    return is_numeric_dtype(column) and not is_bool_dtype(column)


def _share_text(value: float) -> str:
    """Rounding must not make a p-value zero, or a score perfect."""
    return "<0.001" if 0 < value < 0.0005 else ">0.999" if 0.9995 <= value < 1 else f"{value:z.3f}"


def _cell_text(value: object) -> str:
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number_text(value) if isinstance(value, float) else printable(str(value))


def printable(text: str) -> str:
    """Without control characters, which would command a terminal or break an SVG file."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "\ufffd", text)


def caution_lines(cautions: Iterable[Caution]) -> list[str]:
    return [f"Caution: {printable(caution.text)}" for caution in cautions]


def table_text(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "(none)"
    columns = []
    for name, column in rows.items():
        cells = [" ".join(cell.split()) for cell in (printable(str(name)), *column_texts(column))]
        align, width = str.rjust if holds_numbers(column) else str.ljust, max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
