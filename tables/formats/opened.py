"""What every file format is turned into: a name, and pieces of rows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables.formats.cells import Cells, parse
from fanfold.tables.formats.spelling import Notation
from fanfold.tables.names import listed, quoted, respellings
from fanfold.tables.settings import Data


@dataclass(frozen=True)
class Request:
    """What is known of a table before it is opened."""

    title: str
    """How messages name it."""
    data: Data
    sought: Collection[str] = ()
    """Columns that it should have, which help to find its sheet and its header."""
    header: int | None = None
    """The number of its header row, if the settings give one."""
    transposed: bool = False
    """Its features may be in rows, so that a row of words under the header is data."""
    lenient: bool = False
    """Whether to pass over a `data.sheet` that it lacks, as a table of new rows may."""

    def part(self, held: Collection[str]) -> str | None:
        """The sheet, R object or layer that the settings choose among those it holds."""
        wanted = self.data.sheet
        if wanted is None or wanted in held:
            return wanted
        # The setting may be meant for another of the campaign's files.
        if self.lenient or len(held) == 1:
            return None
        raise InputError(
            f"data.sheet: {self.title} has no {quoted(wanted)}. Choose from {listed([*held], 10)}."
        )


class Piece(Protocol):
    """Some whole rows of a table."""

    @property
    def rows(self) -> NDArray[np.int64]:
        """Their numbers, as a spreadsheet or a statistics package shows them."""

    def cells(self, columns: Sequence[int], verbatim: Collection[int]) -> Cells:
        """The given columns. Those that are also in `verbatim` stay text."""

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        """The rows as the user gave them."""


@dataclass(frozen=True)
class TextPiece:
    rows: NDArray[np.int64]
    text: pa.Array
    """Row by row."""
    notation: Notation

    def cells(self, columns: Sequence[int], verbatim: Collection[int]) -> Cells:
        text, width = self.text, len(self.text) // len(self.rows)
        if not columns:
            return Cells(np.empty((0, len(self.rows))))
        if list(columns) != list(range(width)):
            text = text.take(np.add.outer(np.arange(0, len(text), width), columns).ravel())
        kept = [position for position, column in enumerate(columns) if column in verbatim]
        return parse(text, len(columns), kept, self.notation)

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        if len(names) <= len(self.rows) // 100:
            # Left in Arrow's hands, a tall piece is written out again several times faster.
            places = (np.arange(n, len(self.text), len(names)) for n in range(len(names)))
            columns = [self.text.take(own) for own in places]
            return pa.table(columns, names=list(names)).to_pandas()
        cells = self.text.to_numpy(zero_copy_only=False).reshape(len(self.rows), -1)
        return pd.DataFrame(cells, columns=list(names), dtype=object)


@dataclass
class OpenTable:
    names: list[str]
    pieces: Iterator[Callable[[], Piece | None]]
    """Each is made on demand, so that a resume passes cheaply over those that it has. A piece of
    only empty rows is None."""
    notes: list[str] = field(default_factory=list)
    """Choices that were made in reading, for the report."""
    value_labels: dict[str, dict[float, str]] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    """The variable labels of SPSS, Stata and SAS."""
    categorical: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    """Columns that the file declares to be dates."""
    annotations: list[str] = field(default_factory=list)
    """Columns that describe the samples of a matrix, and are not among its measurements."""
    oriented: bool = False
    """Its format says which way round it is, so `features_in_rows` does not apply."""

    def spell_as(self, known: Collection[str]) -> None:
        """Give `AGE` the name `age`, if that is known and no column has it."""
        new = respellings(self.names, known)
        self.names = [new.get(name, name) for name in self.names]
        self.categorical = [new.get(name, name) for name in self.categorical]
        self.dates = [new.get(name, name) for name in self.dates]
        self.annotations = [new.get(name, name) for name in self.annotations]
        self.value_labels = {new.get(name, name): v for name, v in self.value_labels.items()}
        self.descriptions = {new.get(name, name): v for name, v in self.descriptions.items()}
