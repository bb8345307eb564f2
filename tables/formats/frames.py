"""Tables whose columns have types: DataFrames and arrays."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables import limits
from fanfold.tables.formats.cells import TEXT, Cells, parse
from fanfold.tables.formats.opened import OpenTable, Piece
from fanfold.tables.formats.spelling import Notation
from fanfold.tables.names import ROW_NAMES, distinct_names, encodable, number_label


@dataclass(frozen=True)
class FramePiece:
    rows: NDArray[np.int64]
    table: pd.DataFrame

    def cells(self, columns: Sequence[int], verbatim: Collection[int]) -> Cells:
        chosen = np.array(columns, dtype=np.intp)
        typed = np.array([dtype.kind in "iuf" for dtype in self.table.dtypes], dtype=bool)[chosen]
        typed &= ~np.isin(chosen, list(verbatim))
        cells = Cells(np.empty((len(chosen), len(self.rows))))
        cells.numbers[typed] = self.table.iloc[:, chosen[typed]].to_numpy(float, na_value=np.nan).T
        if others := np.flatnonzero(~typed).tolist():
            objects = self.table.iloc[:, chosen[others]].astype(object).to_numpy().ravel()
            objects = np.where(pd.isna(objects), "", objects)
            text = pa.array([cell_text(cell) for cell in objects], TEXT)
            kept = [n for n, position in enumerate(others) if columns[position] in verbatim]
            parsed = parse(text, len(others), kept, Notation())
            cells.numbers[others] = parsed.numbers
            cells.words = {others[n]: words for n, words in parsed.words.items()}
            cells.padded = {others[n] for n in parsed.padded}
        return cells

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        return self.table.set_axis(list(names), axis=1)


def cell_text(cell: object) -> str:
    return number_label(float(cell)) if isinstance(cell, float) else encodable(str(cell))


def as_frame(table: Any, title: str) -> pd.DataFrame:
    """An array's columns are named x0, x1 and so on. An index that holds names is a column."""
    if isinstance(table, pd.Series):
        table = table.to_frame()
    if not isinstance(table, pd.DataFrame):
        if not isinstance(table, np.ndarray) or table.ndim != (1 if table.dtype.names else 2):
            raise InputError(f"{title} must be a path, a pandas DataFrame or a 2-D NumPy array.")
        names = None if table.dtype.names else [f"x{n}" for n in range(table.shape[1])]
        return pd.DataFrame(table, columns=names, copy=False)
    index = table.index
    if index.names == [None] and index.dtype.kind in "iu":
        return table
    levels = pd.DataFrame({n: index.get_level_values(n) for n in range(index.nlevels)})
    levels.columns = [ROW_NAMES if name is None else name for name in index.names]
    new = [name not in table.columns for name in levels.columns]
    return pd.concat([levels.loc[:, new], table.reset_index(drop=True)], axis=1)


def frame_digest(table: Any, title: str) -> str:
    with open_frame(table, title) as source:
        digest = hashlib.sha256(repr((source.names, source.categorical)).encode())
    frame = as_frame(table, title)
    typed = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
    for part in slices(frame):
        digest.update(part.iloc[:, typed].to_numpy(float, na_value=np.nan).tobytes())
        digest.update(repr(part.iloc[:, ~typed].to_numpy(object).tolist()).encode())
    return digest.hexdigest()


def frame_source(
    header: Collection[object],
    frames: Iterable[pd.DataFrame],
    title: str,
    declared: Iterable[bool] = (),
) -> OpenTable:
    """`declared` says of each column whether its type is one of categories."""
    if not len(header):
        raise InputError(f"{title} is empty: it has no columns. Check how it was made.")
    limits.check_columns(len(header), title)
    names = distinct_names(header)
    return OpenTable(names, _pieces(frames), categorical=list(compress(names, declared)))


@contextmanager
def open_frame(table: Any, title: str) -> Iterator[OpenTable]:
    frame = as_frame(table, title)
    declared = (isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes)
    yield frame_source(frame.columns, slices(frame), title, declared)


def slices(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    step = limits.piece_rows(frame.shape[1])
    return (frame.iloc[start : start + step] for start in range(0, len(frame), step))


def _pieces(frames: Iterable[pd.DataFrame]) -> Iterator[Callable[[], Piece | None]]:
    first = 1
    for frame in frames:
        if len(frame):
            yield partial(FramePiece, np.arange(first, first + len(frame)), frame)
        first += len(frame)
