"""The one pass over a source. Each piece is parsed and appended to a scratch file.

A journal names the pieces that are safely on disk, so an interrupted pass goes on from there.
"""

import json
import os
import zlib
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fanfold.pipeline.reading.cells import TEXT, Cells, buffers_of, stacked, text_from
from fanfold.pipeline.reading.source import Piece, Source

_FINISHED = "finished"


@dataclass(frozen=True)
class Tile:
    """A piece on disk: row numbers, numbers by column, where each word starts, and the words."""

    piece: int
    start: int
    size: int
    checksum: int
    rows: int
    wordy: list[int]
    padded: list[int]


@dataclass(frozen=True)
class Staged:
    path: Path
    width: int
    tiles: list[Tile]

    @cached_property
    def row_numbers(self) -> NDArray[np.int64]:
        with self.path.open("rb") as file:
            parts = [_read(file, tile.start, tile.rows, np.int64) for tile in self.tiles]
        return np.concatenate(parts)

    def read(self, columns: Sequence[int], tiles: Sequence[Tile] | None = None) -> Cells:
        """The given columns, of every tile or of some."""
        runs = list(_runs(columns))
        with self.path.open("rb") as file:
            return stacked([self._of_tile(file, tile, runs) for tile in tiles or self.tiles])

    def _of_tile(self, file: BinaryIO, tile: Tile, runs: list[tuple[int, range]]) -> Cells:
        rows = tile.rows
        cells = Cells(np.empty((sum(len(run) for _, run in runs), rows)))
        starts_at = tile.start + 8 * rows * (1 + self.width)
        content_at = starts_at + 8 * (len(tile.wordy) * rows + 1)
        for first, run in runs:
            numbers = _read(file, tile.start + 8 * rows * (1 + run.start), len(run) * rows, float)
            cells.numbers[first : first + len(run)] = numbers.reshape(-1, rows)
            shift = first - run.start
            cells.padded.update(column + shift for column in tile.padded[_within(tile.padded, run)])
            chosen = _within(tile.wordy, run)
            if wordy := tile.wordy[chosen]:
                at = starts_at + 8 * rows * chosen.start
                starts = _read(file, at, len(wordy) * rows + 1, np.int64)
                content = _read(file, content_at + starts[0], starts[-1] - starts[0], np.uint8)
                text = text_from(starts - starts[0], content, np.diff(starts) > 0)
                for number, column in enumerate(wordy):
                    cells.words[column + shift] = text.slice(number * rows, rows)
        return cells


def stage(
    source: Source,
    columns: Sequence[int],
    verbatim: Collection[int],
    path: Path,
    progress: Callable[[int], None],
) -> Staged:
    """Parse the given columns into `path`, after whatever an earlier attempt left there."""
    journal_path = path.with_suffix(".journal")
    with path.open("a+b") as file, journal_path.open("a+b") as journal:
        tiles, finished = _recover(file, journal)
        done = tiles[-1].piece + 1 if tiles else 0
        rows = sum(tile.rows for tile in tiles)
        for number, make in islice(enumerate(() if finished else source.pieces), done, None):
            if piece := make():
                tiles.append(_append(file, number, piece, piece.cells(columns, verbatim)))
                _record(journal, asdict(tiles[-1]))
                rows += len(piece.rows)
                progress(rows)
        _record(journal, _FINISHED)
    return Staged(path, len(columns), tiles)


def _recover(file: BinaryIO, journal: BinaryIO) -> tuple[list[Tile], bool]:
    """Cut both files back to the last piece that is whole."""
    tiles: list[Tile] = []
    length, finished = 0, False
    journal.seek(0)
    for line in journal.readlines():
        with suppress(ValueError, TypeError):
            entry = json.loads(line)
            finished = entry == _FINISHED
            if line.endswith(b"\n") and not finished and _is_whole(file, tile := Tile(**entry)):
                tiles.append(tile)
                length += len(line)
                continue
        break
    journal.truncate(length)
    file.truncate(tiles[-1].start + tiles[-1].size if tiles else 0)
    return tiles, finished


def _is_whole(file: BinaryIO, tile: Tile) -> bool:
    file.seek(tile.start)
    return zlib.crc32(file.read(tile.size)) == tile.checksum


def _append(file: BinaryIO, number: int, piece: Piece, cells: Cells) -> Tile:
    wordy = sorted(cells.words)
    text = pa.concat_arrays([pa.array([], TEXT), *(cells.words[column] for column in wordy)])
    start, checksum = file.seek(0, os.SEEK_END), 0
    parts: list[Any] = [piece.rows.astype(np.int64), cells.numbers, *buffers_of(text.fill_null(""))]
    for part in parts:
        file.write(part)
        checksum = zlib.crc32(part, checksum)
    file.flush()
    os.fsync(file.fileno())
    size = file.tell() - start
    return Tile(number, start, size, checksum, len(piece.rows), wordy, sorted(cells.padded))


def _record(journal: BinaryIO, entry: object) -> None:
    journal.write(json.dumps(entry).encode() + b"\n")
    journal.flush()


def _read(file: BinaryIO, start: int, count: int, dtype: Any) -> NDArray[Any]:
    file.seek(start)
    return np.frombuffer(file.read(count * np.dtype(dtype).itemsize), dtype, count)


def _within(columns: list[int], run: range) -> slice:
    return slice(bisect_left(columns, run.start), bisect_left(columns, run.stop))


def _runs(columns: Sequence[int]) -> Iterator[tuple[int, range]]:
    """Each stretch of consecutive columns, and its position among those asked for."""
    first = 0
    for stop in [*(np.flatnonzero(np.diff(columns) != 1) + 1).tolist(), len(columns)]:
        if stop > first:
            yield first, range(columns[first], columns[stop - 1] + 1)
        first = stop
