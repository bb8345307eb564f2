"""A table as the kinds see it, once it has been read and cleaned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Index = NDArray[np.integer[Any]] | Sequence[int] | None


@dataclass(frozen=True)
class Feature:
    name: str
    levels: tuple[str, ...] = ()
    """The categories, in the order of their codes. Empty for a numeric feature."""
    table: str = ""
    """Its key in `[data.tables]`. Empty for the main table."""
    optional: bool = False
    """For `predict`: a table may lack this column, which then reads as missing."""
    counts: bool = False
    """A sequencing count or a relative abundance of its `table`. Values are stored raw."""


@dataclass(frozen=True)
class OutcomeColumn:
    name: str
    values: NDArray[Any]
    """Class codes, or floats. Of two classes, 1 is the positive one."""
    classes: tuple[str, ...] = ()
    """Empty for a continuous outcome."""
    time: NDArray[np.float64] | None = None
    """Follow-up, for a time to event. `values` is then 0 if censored, 1 for the event and 2 for any
    competing event, and `classes` has a label for each of those that the settings allow."""
    time_name: str = ""
    horizons: tuple[float, ...] = ()
    """The times at which the user wants risks. If empty, the kind chooses them."""


@dataclass(frozen=True)
class BatchColumn:
    """The site, plate or run: a nuisance from which nothing may be learned."""

    name: str
    codes: NDArray[np.int64]
    """For each row, from 0."""
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Caution:
    """Something suspicious, which does not stop the run and is shown beside its answer."""

    text: str
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class SetAside:
    """An input column that is no feature."""

    name: str
    reason: str
    copy_of: str | None = None


class Matrix(Protocol):
    def take(self, columns: Index, rows: Index) -> NDArray[np.float64]: ...


@dataclass(frozen=True)
class MemoryMatrix:
    array: NDArray[np.float64]

    def take(self, columns: Index, rows: Index) -> NDArray[np.float64]:
        chosen = self.array if columns is None else self.array[:, columns]
        return np.array(chosen if rows is None else chosen[rows], order="C")


class Origin(Protocol):
    """Where a study came from. Each part is read only when it is asked for."""

    def where(self, row: int) -> str: ...

    def ids(self) -> NDArray[np.object_]: ...

    def subjects(self) -> NDArray[np.object_] | None: ...

    def rows_read(self) -> tuple[list[tuple[str, int]], int]: ...

    def notes(self) -> list[str]: ...

    def columns(self) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False)
class Study:
    features: tuple[Feature, ...]
    """Sorted by name, so that no draw depends on the order of the columns."""
    matrix: Matrix
    groups: NDArray[np.int64]
    """A code per row, from 0. Rows that share one never straddle a split."""
    outcome: OutcomeColumn | None = None
    named: pd.DataFrame | None = None
    """The columns that `Needs` names, a row per study row."""
    present: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """For each of `[data.tables]`, the rows that it has."""
    set_aside: tuple[SetAside, ...] = ()
    """What the reader ruled out. Columns that the settings name or drop are not among them."""
    origin: Origin | None = None
    covariates: tuple[Feature, ...] = ()
    """Known predictors, which are always in the model. They are not among `features`."""
    covariate_values: NDArray[np.float64] | None = None
    """Rows × covariates: NaN where missing, codes for categories."""
    batch: BatchColumn | None = None
    cautions: tuple[Caution, ...] = ()

    @property
    def rows(self) -> int:
        return len(self.groups)

    @cached_property
    def levels(self) -> NDArray[np.int64]:
        return np.array([len(feature.levels) for feature in self.features], dtype=np.int64)

    def values(self, columns: Index = None, rows: Index = None) -> NDArray[np.float64]:
        """A new rows × features array: NaN where missing, codes for categories."""
        return self.matrix.take(columns, rows)

    def where(self, row: int) -> str:
        """A row as an error message names it: `study.csv, row 212`."""
        return self.origin.where(row) if self.origin else f"row {row + 1}"

    @property
    def ids(self) -> NDArray[np.object_]:
        """Text for each row: its `id` (blank if it has none), or without `id` its number from 1."""
        if self.origin:
            return self.origin.ids()
        return np.arange(1, self.rows + 1).astype(str).astype(object)


def study_from_arrays(
    values: NDArray[Any],
    outcome: NDArray[Any],
    classes: int,
    groups: NDArray[Any] | None = None,
) -> Study:
    """Numeric features named `x00000` and up, and class codes (or numbers, if `classes` is 0)."""
    codes = np.arange(len(values)) if groups is None else np.unique(groups, return_inverse=True)[1]
    return Study(
        features=tuple(Feature(f"x{column:05d}") for column in range(values.shape[1])),
        matrix=MemoryMatrix(np.asarray(values, dtype=np.float64)),
        groups=codes,
        outcome=OutcomeColumn("outcome", outcome, tuple(map(str, range(classes)))),
    )
