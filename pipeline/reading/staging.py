"""The one pass over a source. Each piece is parsed and kept as a tile, an Arrow file of its own.

A tile is whole or absent, so an interrupted pass goes on with those that are absent.
"""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fanfold.pipeline.durable import write_durably
from fanfold.pipeline.reading.cells import TEXT, Cells
from fanfold.pipeline.reading.source import Source


def stage(
    source: Source,
    columns: Sequence[int],
    verbatim: Collection[int],
    folder: Path,
    progress: Callable[[int], None],
) -> list[Path]:
    """The tiles of the given columns, in order. Those already in `folder` are not made again."""
    finished = folder / "finished"
    if not finished.exists():
        for number, make in enumerate(source.pieces):
            tile = folder / f"{number:09d}.arrow"
            if not tile.exists() and (piece := make()):
                _write_tile(tile, piece.rows, piece.cells(columns, verbatim))
                progress(piece.rows[-1])
        write_durably(finished, b"")
    return sorted(folder.glob("*.arrow"))


def read_tile(tile: Path, columns: Sequence[int]) -> Cells:
    """The file is mapped, so only the pages of these columns are read."""
    with pa.memory_map(str(tile)) as file:
        records = pa.ipc.open_file(file).get_batch(0).take(np.asarray(columns, dtype=np.intp))
    numbers, words, padded = records.columns
    wordy = np.flatnonzero(np.diff(words.offsets)).tolist()
    values = numbers.values.to_numpy(zero_copy_only=False, writable=True)
    return Cells(
        values.reshape(len(columns), numbers.type.list_size),
        {column: words[column].values for column in wordy},
        set(np.flatnonzero(padded).tolist()),
    )


def row_numbers(tile: Path) -> NDArray[np.int64]:
    with pa.memory_map(str(tile)) as file:
        return pa.ipc.open_file(file).get_batch(1)["numbers"].values.to_numpy().astype(np.int64)


def _write_tile(tile: Path, rows: NDArray[np.int64], cells: Cells) -> None:
    batches = [_records(cells), _records(Cells(rows[None].astype(float)))]
    content = pa.BufferOutputStream()
    with pa.ipc.new_file(content, batches[0].schema) as writer:
        for batch in batches:
            writer.write(batch)
    write_durably(tile, content.getvalue())


def _records(cells: Cells) -> pa.RecordBatch:
    """A record for each column, since Arrow's own columns cost too much by the ten thousand."""
    width, rows = cells.numbers.shape
    wordy = sorted(cells.words)
    words = pa.concat_arrays([pa.array([], TEXT), *(cells.words[column] for column in wordy)])
    starts = rows * np.searchsorted(wordy, np.arange(width + 1))
    return pa.record_batch(
        {
            "numbers": pa.FixedSizeListArray.from_arrays(cells.numbers.ravel(), rows),
            "words": pa.LargeListArray.from_arrays(starts, words),
            "padded": np.isin(np.arange(width), list(cells.padded)),
        }
    )
