"""CSV text that a spreadsheet opens without running any of it."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_CELLS_AT_ONCE = 500_000
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|\t")
_QUOTED = re.compile(r'[",\n]')
_NEEDS_CARE = re.compile(rb'[",\r]|\n[^\w\n]')
_HARMLESS = re.compile(r"\s*(?:[+-][\d.,]+(?:[eE][+-]?\d+)?|[+-]+)\s*")


def escaped(cell: Any) -> Any:
    """Text that would start a formula gets the apostrophe that spreadsheets use to mark text."""
    if not isinstance(cell, str):
        return cell
    # Before Python 3.13 a lone carriage return is written unquoted, and would start a new row.
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def csv_text(frame: pd.DataFrame, header: bool = True) -> str:
    """The frame without its index. Floats keep every digit, and a missing value is blank."""
    step = 1 + _CELLS_AT_ONCE // max(1, frame.shape[1])
    starts = range(0, max(1, len(frame)), step)
    return "".join(_text(frame.iloc[at : at + step], header and not at) for at in starts)


def _text(frame: pd.DataFrame, header: bool) -> str:
    cells, blank = frame.to_numpy(dtype=object).T, frame.isna().to_numpy().T
    columns = []
    for position, dtype in enumerate(frame.dtypes):
        column = cells[position]
        if dtype == "float32":
            # Widened to 64 bits, 0.1 would be written as 0.10000000149011612.
            column = column.astype("float32").astype(str).astype(float).astype(object)
        texts = list(map(str, column.tolist()))
        for row in blank[position].nonzero()[0].tolist():
            texts[row] = ""
        columns.append(texts if dtype.kind in "biuf" else _fields(texts))
    names = [_fields([str(name) for name in frame.columns])] * header
    # A row of one blank cell is quoted, so that it is not taken for an empty line.
    return "".join(
        (",".join(row) or '""') + "\n" for row in chain(names, zip(*columns, strict=True))
    )


def _fields(texts: list[str]) -> list[str]:
    """Escaped and quoted where they need it. Most columns are cleared at a glance."""
    whole = "\n".join(["", *texts]).encode(errors="replace")
    others = whole.translate(None, b"0123456789.\n")
    numbers = len(others) == whole.count(b"\n-")  # Digits and points, after at most a minus.
    if whole.count(b"\n") == len(texts) and (numbers or not _NEEDS_CARE.search(whole)):
        return texts
    safe = map(escaped, texts)
    return ['"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text for text in safe]


def read_own_csv(path: Path, text_columns: Sequence[int]) -> pd.DataFrame:
    """The frame that `csv_text` wrote. `text_columns` stay text, even "001" and "NA"."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    with path.open(encoding="utf-8", newline="") as file:
        names = next(csv.reader(file))
    texts = {names[position]: pa.string() for position in text_columns}
    frame = arrow.read_csv(
        path,
        arrow.ReadOptions(block_size=1 << 26),
        arrow.ParseOptions(newlines_in_values=True),
        arrow.ConvertOptions(column_types=texts, null_values=[""], strings_can_be_null=True),
    ).to_pandas()
    blank = [name for name in names if name not in texts and frame[name].isna().all()]
    frame[blank] = frame[blank].astype(float)
    for position in text_columns:
        frame.isetitem(position, frame.iloc[:, position].map(_unescaped).astype("str"))
    return frame.rename(columns=_unescaped)


def _unescaped(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and escaped(cell[1:]) == cell else cell
