"""The one pass over a source. Each piece is parsed and kept as a tile, a file of its own.

A tile is whole or absent, so an interrupted pass goes on with those that are absent.
"""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fanfold.durable import read_json, write_durably, write_json
from fanfold.tables.formats.cells import TEXT, Cells
from fanfold.tables.formats.opened import OpenTable


class Tile:
    """An Arrow record of row numbers and words, and then the numbers, column after column.

    The numbers are outside the record since a long table opens each tile hundreds of times, and a
    plain read costs a tenth of mapping the file.
    """

    def __init__(self, path: Path, width: int) -> None:
        record = _record(path)
        self.path = path
        self.rows: NDArray[np.int64] = np.array(record["rows"].values)
        self._wordy = {column: n for n, column in enumerate(record["wordy"].values.to_pylist())}
        self._padded = set(record["padded"].values.to_pylist())
        self._numbers_at = path.stat().st_size - 8 * width * len(self.rows)

    def read(self, columns: Sequence[int]) -> Cells:
        """Column −1 is all missing."""
        rows = len(self.rows)
        cells = Cells(np.full((len(columns), rows), np.nan))
        with self.path.open("rb") as file:
            for column, into in zip(columns, cells.numbers, strict=True):
                if column >= 0:
                    file.seek(self._numbers_at + 8 * rows * column)
                    file.readinto(into)
        cells.padded = {n for n, column in enumerate(columns) if column in self._padded}
        if wordy := {n: self._wordy[c] for n, c in enumerate(columns) if c in self._wordy}:
            words = _record(self.path)["words"].values
            # Copied, so that the file does not stay mapped.
            cells.words = {
                n: pa.concat_arrays([words.slice(at * rows, rows)]) for n, at in wordy.items()
            }
        return cells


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
    lists = {
        "rows": pa.array(rows),
        "padded": pa.array(sorted(cells.padded), pa.int64()),
        "wordy": pa.array(list(cells.words), pa.int64()),
        "words": pa.concat_arrays([pa.array([], TEXT), *cells.words.values()]),
    }
    record = pa.record_batch(
        {name: pa.ListArray.from_arrays([0, len(items)], items) for name, items in lists.items()}
    )
    return b"".join([record.schema.serialize(), record.serialize(), cells.numbers.data])


def _record(path: Path) -> pa.RecordBatch:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_stream(file).read_next_batch()
