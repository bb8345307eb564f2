"""Long tables, with a row for each sample and assay or each record and event, made wide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables import limits
from fanfold.tables.formats.cells import Cells
from fanfold.tables.formats.opened import OpenTable
from fanfold.tables.joins.staged import StagedFile
from fanfold.tables.names import distinct_names, listed, matching, quoted, tidy
from fanfold.tables.settings import Data
from fanfold.tables.types.columns import Column, as_labels
from fanfold.tables.types.roles import no_column

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class LongTable:
    """A staged file's columns, with its rows coded by their id."""

    file: StagedFile
    data: Data
    key: str
    """Its name in `[data.tables]`."""

    def column(self, name: str) -> Column:
        cells = self.file.read([name], self.data, self.key)
        return Column(name, cells.numbers[0], cells.words.get(0), self.file.place)

    def codes(self, name: str) -> Rows:
        """A code for each of a column's values, and −1 where it has none."""
        column = self.column(name)
        numbers = pd.factorize(column.numbers)[0]
        return np.where(numbers < 0, column.words.codes, numbers + len(column.words.texts))


def first_rows(sets: Rows, values: Rows, count: int) -> Rows:
    """For each of `count` sets of rows, the first that has a value; −1 if none has."""
    rows = np.flatnonzero((sets >= 0) & (values >= 0))[::-1]
    first = np.full(count, -1)
    first[sets[rows]] = rows
    return first


def varies_within(sets: Rows, values: Rows) -> NDArray[np.bool_]:
    """The rows whose value differs from the first in their set."""
    first = first_rows(sets, values, sets.max() + 1)
    return (sets >= 0) & (values >= 0) & (values != values[first[sets]])


def is_long(names: Sequence[str], data: Data) -> bool:
    return bool(data.names_from) and {*map(tidy, data.names_from or ())} <= {*names}


def widened(table: LongTable, keep: Sequence[str] = (), both_ways: bool = False) -> StagedFile:
    """One row for each id. A column that varies within ids is spread over `data.names_from`.

    The columns in `keep` must not vary. With `both_ways`, those that do not are spread as well,
    since a few new rows cannot show what varied in training.
    """
    file, data = table.file, table.data
    id_name, keys = data.column("id"), [tidy(name) for name in data.names_from or ()]
    if id_name not in file.positions:
        raise no_column("data.id", id_name, file.title, file.names)
    ids = table.codes(id_name)
    if (ids < 0).any():
        raise InputError(
            f"{file.place(int(ids.argmin()), id_name)} is blank, and a long table needs an id in "
            "every row. Fill it in, or remove the row."
        )
    slots, parts = pd.MultiIndex.from_arrays([as_labels(table.column(k)) for k in keys]).factorize()
    labels = ["_".join(part for part in own if isinstance(part, str)) for own in parts]
    count = int(ids.max()) + 1
    limits.check_spread(count, len(labels), file.title)
    _refuse_repeats(file, ids.astype(np.int64) * len(labels) + slots, id_name, keys)
    grid = np.full((len(labels), count), -1)
    grid[slots, ids] = np.arange(len(ids))

    measured = [name for pattern in data.values_from for name in _values(pattern, file)]
    sources: list[tuple[str, str, Rows]] = []
    left_out = []
    for name in (name for name in file.positions if name not in keys):
        values = table.codes(name)
        varying = varies_within(ids, values)
        if varying.any() and name in keep:
            raise InputError(
                f"{file.place(int(varying.argmax()), name)} differs from an earlier row with the "
                f"same {quoted(id_name)}, and the reshaped table has one row for both. Correct "
                "it, or leave it blank in the rows that do not count."
            )
        if not (varying.any() or name in measured):
            sources.append((name, name, first_rows(ids, values, count)))
        elif measured and name not in measured:
            left_out.append(name)
        if name in measured or (not measured and name != id_name and (varying.any() or both_ways)):
            for slot in np.unique(slots if name in measured or both_ways else slots[values >= 0]):
                label = labels[slot] if len(measured) == 1 else f"{name}_{labels[slot]}"
                sources.append((label.removesuffix("_"), name, grid[slot]))
    note = (
        f"{file.title} was reshaped by {listed(keys)}, from {counted(len(ids), 'row')} to "
        f"{count:,}, one for each {quoted(id_name)}."
        + f" Left out, since they vary within an id: {listed(left_out, 10)}."
        * bool(left_out)
    )
    return _as_file(table, sources, first_rows(ids, ids, count), note)


def _values(pattern: str, file: StagedFile) -> list[str]:
    if found := matching(pattern, file.positions):
        return found
    raise no_column("data.values_from", pattern, file.title, file.names)


def _refuse_repeats(
    file: StagedFile, places: NDArray[np.int64], id_name: str, keys: list[str]
) -> None:
    if (again := pd.Index(places).duplicated()).any():
        row = int(again.argmax())
        raise InputError(
            f"{file.where(row)} has the same {listed([id_name, *keys])} as "
            f"{file.where(int((places == places[row]).argmax()))}, so its values have no column of "
            "their own. Keep one of the rows, or add what tells them apart to data.names_from."
        )


def _as_file(
    table: LongTable, sources: Sequence[tuple[str, str, Rows]], first: Rows, note: str
) -> StagedFile:
    """Each of `sources` is a new column's name, the column it comes from, and its rows there."""
    file = table.file
    names = distinct_names(name for name, _, _ in sources)
    original = lru_cache(maxsize=2)(lambda name: file.read([name], table.data, table.key))

    def read(positions: Sequence[int]) -> Cells:
        cells = Cells(np.full((len(positions), len(first)), np.nan))
        for number, position in enumerate(positions):
            if position >= 0:
                _, name, rows = sources[position]
                taken = original(name).take(rows)
                cells.numbers[number] = taken.numbers[0]
                if taken.words and taken.words[0].null_count < len(rows):
                    cells.words[number] = taken.words[0]
                if taken.categorical:
                    cells.categorical.add(number)
        return cells

    return replace(
        file,
        source=OpenTable(names, iter(()), [*file.source.notes, note]),
        names=names,
        positions={name: position for position, name in enumerate(names)},
        row_numbers=file.row_numbers[first],
        read_positions=read,
    )
