"""Tables whose columns have types: DataFrames and arrays."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
from fanfold.tables.formats.opened import OpenTable, Piece, Request
from fanfold.tables.formats.spelling import Notation
from fanfold.tables.names import ROW_NAMES, distinct_names, encodable, listed, number_label, quoted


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
            raise InputError(
                f"{title} must be a path, a DataFrame, a 2-D NumPy array or an AnnData."
            )
        names = None if table.dtype.names else [f"x{n}" for n in range(table.shape[1])]
        return pd.DataFrame(table, columns=names, copy=False)
    index = table.index
    if index.names == [None] and index.dtype.kind in "iu":
        return table
    levels = pd.DataFrame({n: index.get_level_values(n) for n in range(index.nlevels)})
    levels.columns = [ROW_NAMES if name is None else name for name in index.names]
    new = [name not in table.columns for name in levels.columns]
    return pd.concat([levels.loc[:, new], table.reset_index(drop=True)], axis=1)


def frame_digest(table: Any, request: Request) -> str:
    source = frame_table(table, request)
    digest = hashlib.sha256(repr((source.names, source.categorical)).encode())
    for piece in filter(None, (make() for make in source.pieces)):
        part = piece.frame(source.names)
        typed = np.array([dtype.kind in "iuf" for dtype in part.dtypes], dtype=bool)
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


def frame_table(table: Any, request: Request) -> OpenTable:
    """Of a DataFrame, an array or an AnnData object."""
    if hasattr(table, "obs") and hasattr(table, "var_names"):
        layers = {"X": table.X, "raw": table.raw and table.raw.X, **table.layers}
        layer, notes = chosen_layer([n for n, m in layers.items() if n and m is not None], request)
        names, matrix = (table.raw if layer == "raw" else table).var_names, layers[layer]
        matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else matrix
        return replace(matrix_table(table.obs, list(names), matrix, request.title), notes=notes)
    frame = as_frame(table, request.title)
    return frame_source(frame.columns, slices(frame), request.title, _declared(frame))


def chosen_layer(held: Sequence[str], request: Request) -> tuple[str, list[str]]:
    """Of AnnData's matrices, the one that `data.sheet` names or else the first, and a note."""
    if not held:
        raise InputError(f"{request.title} holds no matrix. Write it again with its X.")
    layer = request.part(held) or held[0]
    others = listed([name for name in held if name != layer])
    note = f"{request.title}: the matrix {quoted(layer)} was read. For {others}, set data.sheet."
    return layer, [note] if others else []


def matrix_table(samples: pd.DataFrame, names: Sequence[str], matrix: Any, title: str) -> OpenTable:
    """A matrix with a row for each of `samples`. It may be sparse, and is sliced by its rows."""
    annotations = samples.rename_axis(ROW_NAMES).reset_index(allow_duplicates=True)
    step = limits.piece_rows(annotations.shape[1] + len(names))

    def part(start: int) -> pd.DataFrame:
        values = matrix[start : start + step]
        dense = pd.DataFrame(values.toarray() if hasattr(values, "toarray") else values)
        own = annotations.iloc[start : start + step].reset_index(drop=True)
        return pd.concat([own, dense], axis=1)

    parts = map(part, range(0, len(samples), step))
    table = frame_source([*annotations.columns, *names], parts, title, _declared(annotations))
    return replace(table, annotations=table.names[: annotations.shape[1]], oriented=True)


def _declared(frame: pd.DataFrame) -> list[bool]:
    return [isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes]


def slices(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    step = limits.piece_rows(frame.shape[1])
    return (frame.iloc[start : start + step] for start in range(0, len(frame), step))


def _pieces(frames: Iterable[pd.DataFrame]) -> Iterator[Callable[[], Piece | None]]:
    first = 1
    for frame in frames:
        if len(frame):
            yield partial(FramePiece, np.arange(first, first + len(frame)), frame)
        first += len(frame)
