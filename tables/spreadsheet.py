"""CSV text that a spreadsheet opens without running any of it."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fanfold.tables.names import encodable

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_CELLS_AT_ONCE = 500_000
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|\t")
_QUOTED = re.compile(r'[",\n]')
_NEEDS_CARE = r'[",\r\n]|^[^\w-]|^-.*[^\d.]'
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
    parts, start = [], 0
    for write, run in groupby(map(_writer, frame.dtypes)):
        stop = start + len(list(run))
        parts.append(write(frame.iloc[:, start:stop]))
        start = stop
    names = [[_field(str(name)) for name in frame.columns]] * header
    rows = chain(names, zip(*parts, strict=True))
    # A row of one blank cell is quoted, so that it is not taken for an empty line.
    return "".join((",".join(row) or '""') + "\n" for row in rows)


def _writer(dtype: Any) -> Callable[[pd.DataFrame], list[str]]:
    """What turns neighbouring columns of this type into a part of each line."""
    if getattr(dtype, "storage", "") == "pyarrow" and dtype.type is str:
        return _of_strings
    return _of_numbers if dtype.kind in "biuf" else _of_objects


def _of_numbers(frame: pd.DataFrame) -> list[str]:
    cells = frame.to_numpy(dtype=object, copy=True)
    for position in (frame.dtypes == "float32").to_numpy().nonzero()[0]:
        # Widened to 64 bits, 0.1 would be written as 0.10000000149011612.
        cells[:, position] = frame.iloc[:, position].to_numpy().astype(str).astype(float)
    cells[frame.isna().to_numpy()] = ""
    return [",".join(map(str, row)) for row in cells.tolist()]


def _of_objects(frame: pd.DataFrame) -> list[str]:
    cells = frame.to_numpy(dtype=object, copy=True)
    cells[frame.isna().to_numpy()] = ""
    fields = _fields([encodable(str(cell)) for cell in cells.ravel().tolist()])
    return [
        ",".join(row) for row in fields.to_numpy(zero_copy_only=False).reshape(cells.shape).tolist()
    ]


def _of_strings(frame: pd.DataFrame) -> list[str]:
    import pyarrow as pa
    import pyarrow.compute as pc

    columns = (_fields(column.array) for _, column in frame.items())
    return pc.binary_join_element_wise(*columns, pa.scalar(",", pa.large_string())).to_pylist()


def _fields(texts: Any) -> pa.Array:
    """Escaped and quoted where they need it, which few do."""
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = pa.array(texts, pa.large_string()).fill_null("")
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    chosen = pc.match_substring_regex(cells, _NEEDS_CARE)
    safe = pa.array(map(_field, cells.filter(chosen).to_pylist()), cells.type)
    return pc.replace_with_mask(cells, chosen, safe) if len(safe) else cells


def _field(text: str) -> str:
    text = escaped(text)
    return '"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text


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
