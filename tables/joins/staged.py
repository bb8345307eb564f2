"""One source once it is staged: its columns by name, whichever way round the file has them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables import limits
from fanfold.tables.formats.cells import TEXT, Cells
from fanfold.tables.formats.opened import OpenTable
from fanfold.tables.joins.tiles import Tile, read_tiles, stage
from fanfold.tables.names import ROW_NAMES, as_written, distinct_names, folded, quoted
from fanfold.tables.settings import Data
from fanfold.tables.types.missing_codes import blank_declared

_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average", "median"}
_FOOT_ROWS = 6


@dataclass(frozen=True)
class Wanted:
    id: str | None
    verbatim: Collection[str] = ()
    """Columns whose text is kept as it is, leading zeros and all."""
    only: Collection[str] | None = None


@dataclass(frozen=True)
class StagedFile:
    title: str
    source: OpenTable
    names: list[str]
    positions: dict[str, int]
    """Of the names that can be read."""
    row_numbers: NDArray[np.int64]
    read_positions: Callable[[Sequence[int]], Cells]
    transposed: bool = False

    @cached_property
    def declared(self) -> set[str]:
        return set(self.source.categorical)

    def read(self, names: Sequence[str], data: Data, table: str = "") -> Cells:
        """A column that this file lacks is all missing."""
        cells = self.read_positions([self.positions.get(name, -1) for name in names])
        tables = [table] * len(names)
        blank_declared(cells, names, tables, data)
        for number, name in enumerate(names):
            if name in self.declared:
                cells.categorical.add(number)
            if labels := self.source.value_labels.get(name):
                cells.label(number, labels, partly=False)
        if self.source.value_labels:
            # A missing value may be declared by its code or by its label.
            blank_declared(cells, names, tables, data)
        return cells

    @property
    def row_word(self) -> str:
        return "column" if self.transposed else "row"

    @property
    def column_word(self) -> str:
        return "row" if self.transposed else "column"

    def where(self, row: int) -> str:
        return f"{self.title}, {self.row_word} {self.row_numbers[row]}"

    def place(self, row: int, name: str) -> str:
        return f"{self.where(row)}, {self.column_word} {quoted(name)}"


def stage_file(
    source: OpenTable, title: str, wanted: Wanted, folder: Path, progress: Callable[[int], None]
) -> StagedFile:
    names = list(source.names)
    borrowed = _borrows_row_names(names, wanted.id)
    if wanted.id is not None and borrowed:
        names[0] = wanted.id
    columns = [
        n for n, name in enumerate(names) if not n or wanted.only is None or name in wanted.only
    ]
    as_text = set(wanted.verbatim) - source.value_labels.keys()
    verbatim = {column for column in columns if names[column] in as_text}
    if not (tiles := stage(source, columns, verbatim, folder, progress)):
        raise no_rows(title)
    positions = {names[column]: position for position, column in enumerate(columns)}
    rows = np.concatenate([tile.rows for tile in tiles])
    file = StagedFile(title, source, names, positions, rows, partial(read_tiles, tiles))
    if (first := read_tiles(tiles, [0]).words.get(0)) is not None:
        _refuse_totals(first, file)
        if borrowed:
            _refuse_row_numbers(first, file)
            source.notes.append(f"{title}: the unnamed first column was taken as the id.")
    return file


def stage_transposed(
    source: OpenTable, title: str, wanted: Wanted, folder: Path, progress: Callable[[int], None]
) -> StagedFile:
    """The first column names the features, and the header the samples."""
    samples = source.names[1:]
    if not samples:
        raise InputError(
            f"{title} has only one column. With features in rows, each sample needs one."
        )
    if not (tiles := stage(source, range(len(source.names)), {0}, folder, progress)):
        raise no_rows(title)
    limits.check_columns(sum(len(tile.rows) for tile in tiles), f"{title}, turned on its side,")
    features = read_tiles(tiles, [0]).words[0].fill_null("").to_pylist()
    names = distinct_names([wanted.id or ROW_NAMES, *features])
    # A repeated sample must stay repeated, although its column got a distinct name.
    ids = list(map(partial(as_written, names=set(samples)), samples))
    read = partial(_read_across, tiles, pa.array(ids, TEXT))
    positions = {name: position for position, name in enumerate(names)}
    return StagedFile(
        title, source, names, positions, np.arange(len(samples)) + 2, read, transposed=True
    )


def _read_across(tiles: Sequence[Tile], ids: pa.Array, lines: Sequence[int]) -> Cells:
    """The given lines of the file as columns. Line 0 is its header, and line −1 is all missing."""
    rows = np.array(lines, dtype=np.intp) - 1
    cells = Cells(np.full((len(rows), len(ids)), np.nan))
    cells.words = dict.fromkeys(np.flatnonzero(rows == -1).tolist(), ids)
    for tile in tiles:
        if len(chosen := np.flatnonzero((rows >= 0) & (rows < len(tile.rows)))):
            block = read_tiles([tile], range(1, len(ids) + 1)).take(rows[chosen])
            cells.numbers[chosen] = block.numbers.T
            cells.words |= {int(chosen[row]): words for row, words in _words_by_row(block).items()}
        rows -= len(tile.rows)
    return cells


def _words_by_row(block: Cells) -> dict[int, pa.Array]:
    if not block.words:
        return {}
    columns, rows = block.numbers.shape
    blank = pa.nulls(rows, TEXT)
    text = pa.concat_arrays([block.words.get(column, blank) for column in range(columns)])
    wordy = text.is_valid().to_numpy(zero_copy_only=False).reshape(columns, rows).any(axis=0)
    return {
        row: text.take(np.arange(row, len(text), rows)) for row in np.flatnonzero(wordy).tolist()
    }


def no_rows(title: str) -> InputError:
    return InputError(f"{title} has a header but no rows. It may be cut off: export it again.")


def _borrows_row_names(names: Sequence[str], id_name: str | None) -> bool:
    """R and pandas write ids without a name. A near miss among the names is a typing error."""
    if id_name is None or names[:1] != [ROW_NAMES] or id_name in names:
        return False
    return not get_close_matches(folded(id_name), map(folded, names), n=1, cutoff=0.85)


def _refuse_row_numbers(ids: pa.Array, file: StagedFile) -> None:
    if set(ids.drop_null().to_pylist()) <= set(map(str, range(2 * len(ids)))):
        raise InputError(
            f"data.id: {file.title} has no column {quoted(file.names[0])}, and its unnamed first "
            "column only numbers the rows. Correct data.id, or give that column its name."
        )


def _refuse_totals(first: pa.Array, file: StagedFile) -> None:
    """Other statistics and footnotes may follow the row of totals, so it need not be the last."""
    foot = max(0, len(first) - _FOOT_ROWS)
    for row, word in enumerate(first[foot:].to_pylist(), foot):
        if word and folded(word).rstrip(":") in _TOTALS and pc.equal(first, word).true_count == 1:
            raise InputError(
                f"{file.place(row, file.names[0])}: {quoted(word)} looks like a summary of the "
                "other rows, not a case. Remove that row, and any like it."
            )
