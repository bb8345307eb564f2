"""Several files as one table: cohorts are stacked, and further tables joined on the id."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables import limits
from fanfold.tables.formats.cells import Cells, stacked
from fanfold.tables.formats.spelling import means_unknown
from fanfold.tables.joins.staged import StagedFile
from fanfold.tables.names import folded, quoted
from fanfold.tables.settings import Data
from fanfold.tables.types.columns import Column, as_labels
from fanfold.tables.types.roles import COLUMN_LISTS, no_column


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
        return {(name, key) for key in COLUMN_LISTS for name in getattr(self.data, key)}

    @cached_property
    def annotations(self) -> set[str]:
        return {name for file in self.files for name in file.source.annotations}

    @cached_property
    def dates(self) -> set[str]:
        return {name for file in self.files for name in file.source.dates}

    @cached_property
    def unknown_codes(self) -> dict[str, list[float]]:
        """By column, the codes that a file labels `Don't know` or the like."""
        return {
            name: [code for code, label in labels.items() if means_unknown(label)]
            for file in self.files
            for name, labels in file.source.value_labels.items()
        }

    @property
    def title(self) -> str:
        return " + ".join(file.title for file in self.files)

    def qualified(self, name: str) -> str:
        return f"{self.key}:{name}" if self.key else name

    def is_listed(self, name: str, setting: str) -> bool:
        listed = self._listed
        return bool(listed) and not listed.isdisjoint(
            {(name, setting), (self.qualified(name), setting)}
        )

    def select(self, rows: NDArray[np.intp]) -> AlignedTable:
        return replace(self, rows=self.rows[rows])

    def where(self, row: int) -> str:
        cohort = self.cohorts[row]
        return self.files[cohort].where(self.rows[row] - self.starts[cohort])

    def place(self, row: int, name: str) -> str:
        return f"{self.where(row)}, {self.files[0].column_word} {quoted(name)}"

    def read(self, names: Sequence[str]) -> Cells:
        cells = stacked([file.read(names, self.data, self.key) for file in self.files])
        return cells.take(self.rows)

    @property
    def batch(self) -> int:
        """How many columns to read at once."""
        return max(1, limits.BATCH_CELLS // max(len(self.rows), int(self.starts[-1])))

    def column(self, name: str) -> Column:
        return self.column_of(self.read([name]), 0, name)

    def column_of(self, cells: Cells, number: int, name: str) -> Column:
        declared = self.is_listed(name, "categorical") or number in cells.categorical
        return Column(
            name,
            cells.numbers[number],
            cells.words.get(number),
            self.place,
            declared,
            self.data.zero,
        )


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


def named_column(views: Sequence[AlignedTable], name: str) -> Column:
    """A column that a setting names. Tables that also have it must agree."""
    first, *others = (view.column(name) for view in views if name in view.names)
    for other in others:
        ours, theirs = as_labels(first), as_labels(other)
        for row in np.flatnonzero(pd.notna(ours) & pd.notna(theirs) & (ours != theirs)):
            if folded(ours[row]) != folded(theirs[row]):
                raise InputError(
                    f"{first.at(row)} is {quoted(ours[row])}, but for the same id {other.at(row)} "
                    f"is {quoted(theirs[row])}. Correct one, or remove the column from one table."
                )
    return first
