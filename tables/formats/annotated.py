"""AnnData's .h5ad files, read by their published layout, a few rows at a time.

The anndata package would load a whole matrix, and on Python 3.11 it excludes pandas 3.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fanfold.errors import InputError
from fanfold.tables.formats.frames import chosen_layer, matrix_table
from fanfold.tables.formats.opened import OpenTable, Request


@contextmanager
def open_file(path: Path, request: Request) -> Iterator[OpenTable]:
    title = request.title
    with _explained(title):
        file = h5py.File(path)
    with file:
        with _explained(title):
            places = {"X": ("X", "var"), "raw": ("raw/X", "raw/var")}
            if "raw.X" in file:
                places["raw"] = ("raw.X", "raw.var")
            places |= {name: (f"layers/{name}", "var") for name in file.get("layers", ())}
            held = [name for name, (matrix, _) in places.items() if matrix in file]
            layer, notes = chosen_layer(held, request)
            matrix, genes = places[layer]
            samples, names = _frame(file["obs"]), list(_frame(file[genes]).index)
            values = _matrix(file[matrix], len(samples), len(names))
        table = matrix_table(samples, names, _Explained(values, title), title)
        table.notes += notes
        yield table


def _frame(node: Any) -> pd.DataFrame:
    if isinstance(node, h5py.Group):
        columns = {name: _column(node[name]) for name in node.attrs["column-order"]}
        return pd.DataFrame(columns, index=pd.Index(_column(node[node.attrs["_index"]])))
    # Before anndata 0.7: one record for each row, and the categories apart in `uns`.
    columns = {name: _decoded(node[name]) for name in node.dtype.names}
    for name, codes in columns.items():
        if (categories := node.file.get(f"uns/{name}_categories")) is not None:
            columns[name] = pd.Categorical.from_codes(codes, _column(categories))
    return pd.DataFrame(columns).set_index(node.dtype.names[0])


def _column(node: Any) -> Any:
    if isinstance(node, h5py.Dataset):
        if "categories" in node.attrs:
            return pd.Categorical.from_codes(node[()], _column(node.file[node.attrs["categories"]]))
        return _decoded(node[()])
    if "codes" in node:
        return pd.Categorical.from_codes(node["codes"][()], _column(node["categories"]))
    return np.where(node["mask"][()], None, _column(node["values"]))


def _decoded(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind not in "SO":
        return values
    return np.array([text.decode() for text in values.tolist()], dtype=object)


def _matrix(node: Any, rows: int, columns: int) -> Any:
    if isinstance(node, h5py.Dataset):
        return node
    if node.attrs.get("encoding-type", node.attrs.get("h5sparse_format")).startswith("csr"):
        return _StoredRows(node, columns)
    parts = (node["data"][()], node["indices"][()], node["indptr"][()])
    return sparse.csc_array(parts, shape=(rows, columns)).tocsr()


@dataclass(frozen=True)
class _StoredRows:
    """A matrix of compressed sparse rows that stays in its file."""

    node: Any
    columns: int

    def __getitem__(self, rows: slice) -> Any:
        starts = self.node["indptr"][rows.start : rows.stop + 1]
        data, indices = (self.node[name][starts[0] : starts[-1]] for name in ("data", "indices"))
        shape = (len(starts) - 1, self.columns)
        matrix = sparse.csr_array((data, indices, starts - starts[0]), shape=shape)
        matrix.check_format()
        return matrix


@dataclass(frozen=True)
class _Explained:
    """A matrix whose damage may show only when its rows are read."""

    matrix: Any
    title: str

    def __getitem__(self, rows: slice) -> Any:
        with _explained(self.title):
            return self.matrix[rows]


@contextmanager
def _explained(title: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, KeyError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"{title} is empty, cut off or not an AnnData file ({error}). Copy or write it again."
        ) from None
