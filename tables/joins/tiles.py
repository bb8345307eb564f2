"""The one pass over a source. Each piece is parsed and kept as a tile, a file of its own.

A tile is whole or absent, so an interrupted pass goes on with those that are absent.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fanfold.durable import read_json, write_durably, write_json
from fanfold.tables.formats.cells import TEXT, Cells, stacked
from fanfold.tables.formats.opened import OpenTable
from fanfold.tables.matrix import from_bytes, to_bytes


class Tile:
    """An Arrow record of row numbers and words, and then the numbers, column after column.

    The numbers are outside the record since a long table opens each tile hundreds of times, and a
    plain read costs a tenth of mapping the file. Where nearly all columns hold small whole numbers,
    each number takes a byte, and the few other columns are in the record.
    """

    def __init__(self, path: Path, width: int) -> None:
        record = _record(path)
        self.path = path
        self.rows: NDArray[np.int64] = np.array(record["rows"].values)
        self._wordy, self._padded, self._large = (
            np.array(record[name].values) for name in ("wordy", "padded", "large")
        )
        self._dtype = np.dtype(np.int8 if record["compact"][0].values[0].as_py() else np.float64)
        self._numbers_at = path.stat().st_size - self._dtype.itemsize * width * len(self.rows)

    def read(self, runs: "Runs") -> Cells:
        rows = len(self.rows)
        stored = np.zeros((len(runs.columns), rows), self._dtype)
        with self.path.open("rb") as file:
            for start, stop, column in runs.parts:
                file.seek(self._numbers_at + self._dtype.itemsize * rows * column)
                file.readinto(stored[start:stop].data)
        cells = Cells(from_bytes(stored) if self._dtype == np.int8 else stored)
        cells.numbers[runs.absent] = np.nan
        cells.padded = set(runs.places(self._padded))
        if large := runs.places(self._large):
            doubles = _record(self.path)["doubles"].values.to_numpy().reshape(-1, rows)
            cells.numbers[list(large)] = doubles[list(large.values())]
        if wordy := runs.places(self._wordy):
            words = _record(self.path)["words"].values
            # Copied, so that the file does not stay mapped.
            cells.words = {
                n: pa.concat_arrays([words.slice(at * rows, rows)]) for n, at in wordy.items()
            }
        return cells


class Runs:
    """The columns to read from each tile, in runs of neighbours. Column −1 is all missing."""

    def __init__(self, columns: Sequence[int]) -> None:
        self.columns = np.array(columns, dtype=np.intp)
        self.absent = np.flatnonzero(self.columns < 0)
        breaks = np.flatnonzero((np.diff(self.columns) != 1) | (self.columns[:-1] < 0)) + 1
        edges = pairwise([0, *breaks.tolist(), len(columns)] if len(columns) else [])
        self.parts = [(start, stop, columns[start]) for start, stop in edges if columns[start] >= 0]
        self._extent = self.columns.min(initial=1 << 30), self.columns.max(initial=-1)

    def places(self, ascending: NDArray[np.int64]) -> dict[int, int]:
        """For each of the columns that is in `ascending`, its own place and its place there."""
        if not len(ascending) or ascending[-1] < self._extent[0] or ascending[0] > self._extent[1]:
            return {}
        there = np.searchsorted(ascending, self.columns).clip(max=len(ascending) - 1)
        own = np.flatnonzero(ascending[there] == self.columns)
        return dict(zip(own.tolist(), there[own].tolist(), strict=True))


def read_tiles(tiles: Sequence[Tile], columns: Sequence[int]) -> Cells:
    runs = Runs(columns)
    return stacked([tile.read(runs) for tile in tiles])


def stage(
    source: OpenTable,
    columns: Sequence[int],
    verbatim: Collection[int],
    folder: Path,
    progress: Callable[[int], None],
) -> list[Tile]:
    """The tiles of the given columns, in order. Those already in `folder` are not made again."""
    finished = folder / "finished"
    if not finished.exists():
        for number, make in enumerate(source.pieces):
            path = folder / f"{number:09d}.tile"
            if not path.exists() and (piece := make()):
                write_durably(path, _content(piece.rows, piece.cells(columns, verbatim)))
                progress(piece.rows[-1])
        write_json(finished, source.notes)
    # Some are known only at the end of the source, which a resumed pass does not reach.
    source.notes[:] = read_json(finished) or source.notes
    return [Tile(path, len(columns)) for path in sorted(folder.glob("*.tile"))]


def _content(rows: NDArray[np.int64], cells: Cells) -> bytes:
    numbers, large = cells.numbers, np.empty(0, np.int64)
    if compact := _are_small(numbers[:: 1 + len(numbers) // 50]).mean() > 0.9:
        large = np.flatnonzero(~_are_small(numbers))
    wordy = sorted(cells.words)
    lists = {
        "rows": pa.array(rows),
        "padded": pa.array(sorted(cells.padded), pa.int64()),
        "wordy": pa.array(wordy, pa.int64()),
        "words": pa.concat_arrays([pa.array([], TEXT), *(cells.words[n] for n in wordy)]),
        "compact": pa.array([bool(compact)]),
        "large": pa.array(large),
        "doubles": pa.array(numbers[large].ravel()),
    }
    record = pa.record_batch(
        {name: pa.ListArray.from_arrays([0, len(items)], items) for name, items in lists.items()}
    )
    stored = to_bytes(numbers) if compact else numbers
    return b"".join([record.schema.serialize(), record.serialize(), stored.data])


def _are_small(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each of columns × rows, whether bytes hold it."""
    wrong = (to_bytes(numbers) != numbers) & ~np.isnan(numbers) | (numbers < -127)
    return np.count_nonzero(wrong, axis=1) == 0


def _record(path: Path) -> pa.RecordBatch:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_stream(file).read_next_batch()
