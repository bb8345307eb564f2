"""The predictors' values on disk, one whole column after another. Jobs import this: keep it light.

A column's slot is its place among the doubles or, if it is negative, `~slot` among the bytes.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanfold.tables.study import Index

DOUBLES = "values.f64"
BYTES = "values.i8"
MAPPED_BYTES = 200_000_000
"""Pages count against a process while they are mapped, so it maps no more than this at a time."""

_BLANK_BYTE = -128
_PAGES_AROUND = 1 << 17
"""What the system may map beside each column that is touched."""


def to_bytes(values: NDArray[np.float64]) -> NDArray[np.int8]:
    """Exact for NaN and for whole numbers within ±127."""
    with np.errstate(invalid="ignore"):
        codes = values.astype(np.int8)
    codes[np.isnan(values)] = _BLANK_BYTE
    return codes


def from_bytes(codes: NDArray[np.int8]) -> NDArray[np.float64]:
    values = codes.astype(np.float64, order="C")
    values[codes == _BLANK_BYTE] = np.nan
    return values


class MatrixWriter(ExitStack):
    def __init__(self, folder: Path, compact: bool) -> None:
        """If `compact`, a column of small whole numbers takes a byte for each row."""
        super().__init__()
        self.doubles = self.enter_context((folder / DOUBLES).open("wb", 1 << 20))
        self.bytes = self.enter_context((folder / BYTES).open("wb", 1 << 20)) if compact else None
        self.double_columns = self.byte_columns = 0

    def write(self, values: NDArray[np.float64], small: bool) -> int:
        """Returns the column's slot. It is `small` if it has only whole numbers within ±127."""
        if small and self.bytes:
            self.bytes.write(to_bytes(values).data)
            self.byte_columns += 1
            return -self.byte_columns
        self.doubles.write(values.data)
        self.double_columns += 1
        return self.double_columns - 1


@dataclass(frozen=True)
class StoredMatrix:
    folder: Path
    rows: int
    slots: NDArray[np.intp]
    """Of each feature."""

    @cached_property
    def _maps(self) -> dict[str, NDArray[Any]]:
        """The files that are small enough to stay mapped."""
        return {}

    def take(self, columns: Index, rows: Index) -> NDArray[np.float64]:
        slots = self.slots if columns is None else self.slots[_positions(columns)]
        chosen = None if rows is None else _positions(rows)
        if not (small := slots < 0).any():
            return np.ascontiguousarray(self._read(DOUBLES, "<f8", slots, chosen))
        values = from_bytes(self._read(BYTES, "i1", ~slots[small], chosen))
        if small.all():
            return values
        mixed = np.empty((len(values), len(slots)))
        mixed[:, small], mixed[:, ~small] = (
            values,
            self._read(DOUBLES, "<f8", slots[~small], chosen),
        )
        return mixed

    def _read(
        self, name: str, dtype: str, slots: NDArray[np.intp], rows: NDArray[np.intp] | None
    ) -> NDArray[Any]:
        """Rows × columns."""
        if not len(slots):
            return np.empty((self.rows if rows is None else len(rows), 0), dtype)
        step = max(1, MAPPED_BYTES // 4 // (self.rows * np.dtype(dtype).itemsize + _PAGES_AROUND))
        if name not in self._maps and (self.folder / name).stat().st_size <= MAPPED_BYTES:
            self._maps[name] = self._mapped(name, dtype)
        if name in self._maps:
            return _taken(self._maps[name], slots, rows)
        parts = (slots[start : start + step] for start in range(0, len(slots), step))
        return np.hstack([_taken(self._mapped(name, dtype), part, rows) for part in parts])

    def _mapped(self, name: str, dtype: str) -> NDArray[Any]:
        return np.asarray(np.memmap(self.folder / name, dtype, "r")).reshape(-1, self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredMatrix, (self.folder, self.rows, self.slots)


def _taken(
    whole: NDArray[Any], slots: NDArray[np.intp], rows: NDArray[np.intp] | None
) -> NDArray[Any]:
    if rows is None:
        return whole[slots].T
    if len(rows) < whole.shape[1] // 8:
        return whole[slots[:, None], rows].T
    return whole[slots].T[rows]


def _positions(index: Index) -> NDArray[np.intp]:
    array = np.asarray(index)
    return np.flatnonzero(array) if array.dtype == bool else array.astype(np.intp, copy=False)
