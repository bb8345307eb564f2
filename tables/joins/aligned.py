"""Several files as one table: cohorts are stacked, and further tables joined on the id."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables import limits
from fanfold.tables.formats.cells import Cells, stacked
from fanfold.tables.joins.staged import StagedFile
from fanfold.tables.names import listed, quoted, suggestion, tidy
from fanfold.tables.settings import Data
from fanfold.tables.types.columns import Column, as_labels
from fanfold.tables.types.missing_codes import blank_null, has_null_genotype


@dataclass(frozen=True, eq=False)
class AlignedTable:
    """Stacked files, with their rows arranged as the study's."""

    key: str
    """The name in `[data.tables]`. Empty for the main table."""
    files: Sequence[StagedFile]
    rows: NDArray[np.intp]
    """For each study row, its row among the files' rows; −1 if they have none."""
    data: Data

    @cached_property
    def names(self) -> dict[str, None]:
        """An ordered set."""
        return dict.fromkeys(name for file in self.files for name in file.names)

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        return np.cumsum([0, *(len(file.row_numbers) for file in self.files)])

    @cached_property
    def cohorts(self) -> NDArray[np.intp]:
        """For each study row, its file."""
        return np.searchsorted(self.starts, self.rows, side="right") - 1

    @cached_property
    def _listed(self) -> set[tuple[str, str]]:
        settings = ("drop", "numeric", "categorical")
        return {(tidy(name), key) for key in settings for name in getattr(self.data, key)}

    @property
    def title(self) -> str:
        return " + ".join(file.title for file in self.files)

    def qualified(self, name: str) -> str:
        return f"{self.key}:{name}" if self.key else name

    def is_listed(self, name: str, setting: str) -> bool:
        return (name, setting) in self._listed or (self.qualified(name), setting) in self._listed

    def select(self, rows: NDArray[np.intp]) -> AlignedTable:
        return replace(self, rows=self.rows[rows])

    def where(self, row: int) -> str:
        cohort = self.cohorts[row]
        return self.files[cohort].where(self.rows[row] - self.starts[cohort])

    def place(self, row: int, name: str) -> str:
        return f"{self.where(row)}, {self.files[0].column_word} {quoted(name)}"

    def read(self, names: Sequence[str]) -> Cells:
        cells = stacked([file.read(names, self.data, self.key) for file in self.files])
        blank_null(cells, lambda number: has_null_genotype(names[number], cells, number))
        return cells.take(self.rows)

    @property
    def batch(self) -> int:
        """How many columns to read at once."""
        return max(1, limits.BATCH_CELLS // max(len(self.rows), int(self.starts[-1])))

    def column(self, name: str) -> Column:
        return self.column_of(self.read([name]), 0, name)

    def column_of(self, cells: Cells, number: int, name: str) -> Column:
        declared = self.is_listed(name, "categorical") or number in cells.categorical
        return Column(name, cells.numbers[number], cells.words.get(number), self.place, declared)


def whole(key: str, files: Sequence[StagedFile], data: Data) -> AlignedTable:
    return AlignedTable(key, files, np.arange(sum(len(file.row_numbers) for file in files)), data)


def holder(views: Sequence[AlignedTable], name: str, setting: str) -> AlignedTable:
    """The first table that has a column which a setting names. Each of its cohorts must."""
    for view in views:
        if name in view.names:
            for file in view.files:
                if name not in file.positions:
                    raise no_column(setting, name, file.title, file.names)
            return view
    names = [name for view in views for name in view.names]
    raise no_column(setting, name, ", ".join(view.title for view in views), names)


def no_column(setting: str, name: str, title: str, names: Sequence[str]) -> InputError:
    if not name:
        return InputError(
            f"The setting {setting} is blank. Fill it in with a column of {title}: "
            f"{listed(names, 20)}."
        )
    return InputError(
        f"{title} has no column {quoted(name)}, which the setting {setting} names. "
        f"{suggestion(name, names)}"
    )


def joined(main: AlignedTable, table: AlignedTable, id_name: str, notes: list[str]) -> AlignedTable:
    """`table` with a row for each of `main`'s. Its rows are never multiplied."""
    ids = pd.Index(as_labels(holder([main], id_name, "data.id").column(id_name)), dtype="str")
    if id_name not in table.files[0].source.names and ids.isin(list(table.names)).mean() > 0.5:
        raise InputError(
            f"{table.title} has the ids in its header, so its features are in rows. "
            f"Add {quoted(table.key)} to the list data.features_in_rows."
        )
    own = pd.Index(as_labels(holder([table], id_name, "data.id").column(id_name)), dtype="str")
    known = np.flatnonzero(own.notna())
    if (again := own.duplicated() & own.notna()).any():
        row = int(again.argmax())
        first = table.where(int((own == own[row]).argmax()))
        raise InputError(
            f"{table.place(row, id_name)}: the id {quoted(own[row])} is also at {first} "
            f"({counted(int(again.sum()), 'repeat')} in all), so the join would multiply rows. "
            "Keep one row for each id, or join on a column that names the visit or the sample."
        )
    rows = np.append(known, -1)[own[known].get_indexer(ids)]
    lacking = ids[(rows < 0) & ids.notna()].unique().tolist()
    unused = own[known].difference(ids, sort=False).tolist()
    if (rows < 0).all():
        raise InputError(
            f"data.tables.{table.key}: no id in {table.title} ({listed(unused, 3)}) is in "
            f"{main.title} ({listed(lacking, 3)}). Write {quoted(id_name)} the same way in both; "
            "leading zeros and case count."
        )
    if absent := int((rows < 0).sum()):
        examples = f" ({listed(lacking)})" if lacking else ""
        notes.append(
            f"{table.title} has no match for {counted(absent, 'row')} of {main.title}{examples}. "
            "Its columns are missing there."
        )
    if unused or len(known) < len(own):
        examples = f" ({listed(unused)})" if unused else ""
        left = counted(len(unused) + len(own) - len(known), "row")
        notes.append(f"Left out of {table.title}, with no match in {main.title}: {left}{examples}.")
    if len(np.unique(rows[rows >= 0])) < len(rows) - absent:
        notes.append(f"Rows that share an id got the same row of {table.title}.")
    return replace(table, rows=rows)
