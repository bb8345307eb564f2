"""The one container in which rows travel: values, outcome, groups, covariates and batch."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.evaluation.resampling import assign_folds, dense_codes, draw_rows
from fanfold.methods.outcomes import Outcome
from fanfold.methods.preparation.blanks import BLANK_ROWS, plainly_low

if TYPE_CHECKING:
    from fanfold.methods.learners.baseline import Baseline

_BY_FEATURE = ("levels", "neutral_blanks", "count_tables", "low_blanks", "tables", "witnesses")
# A batch with fewer subjects than this, and at most a tenth of them all, is never divided.
_SMALL_BATCH = 10


class Table(Protocol):
    def take(self, columns: Any, rows: Any) -> Floats:
        """A new array of rows × columns."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Indexing gives some of the rows. Values in a stored table are read only when asked for."""

    table: Floats | Table
    positions: Ints
    """Of these rows in `table`."""
    levels: Ints
    """Each feature's number of categories, 0 for a numeric one."""
    neutral_blanks: Mask
    """The features whose blanks come from an absent source, and so say nothing of a subject."""
    outcome: Outcome
    groups: Ints
    """Numbered from 0 with no gaps. Rows of one group never straddle a split."""
    covariates: Floats
    """Rows × known predictors, coded as features are."""
    covariate_levels: Ints
    batch: Ints | None
    """A code for each row. Not every code need occur."""
    depth: Floats
    """Rows × tables of counts: the logarithm of each row's total."""
    baseline: Baseline | None = None
    """The regression on covariates, batch and depth to which learners add, once it is fitted."""
    count_tables: Ints | None = None
    """For each feature, its column of `depth`, or −1 if it is no count."""
    low_blanks: Mask | None = None
    """The features of tables whose blanks plainly lie below a limit of detection."""
    tables: Ints | None = None
    """A number for each feature's table."""
    witnesses: Mask | None = None
    """The features from which `judging_blanks` tells where their table's blanks lie."""

    @classmethod
    def of(
        cls, table: Floats | Table, outcome: Outcome, groups: Ints | None = None, **given: Any
    ) -> Rows:
        """By default features are numeric, rows are independent and nothing is adjusted for."""
        given = {name: value for name, value in given.items() if value is not None}
        levels = given.pop("levels", None)
        if levels is None:
            levels = np.zeros(np.shape(table)[1], dtype=np.int64)  # type: ignore[arg-type]
        positions, nothing = np.arange(len(outcome)), np.zeros((len(outcome), 0))
        covariates = given.pop("covariates", nothing)
        defaults = {
            "neutral_blanks": np.zeros(len(levels), dtype=bool),
            "covariate_levels": np.zeros(covariates.shape[1], dtype=np.int64),
            "batch": None,
            "depth": nothing,
        }
        groups = positions if groups is None else dense_codes(groups)
        fields: dict[str, Any] = {**defaults, **given, "covariates": covariates}
        return cls(table, positions, levels, outcome=outcome, groups=groups, **fields)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, chosen: Numbers | slice) -> Rows:
        return replace(
            self,
            positions=self.positions[chosen],
            outcome=self.outcome[chosen],
            groups=dense_codes(self.groups[chosen]),
            covariates=self.covariates[chosen],
            batch=None if self.batch is None else self.batch[chosen],
            depth=self.depth[chosen],
        )

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def subjects(self) -> int:
        return int(self.groups.max(initial=-1)) + 1

    @property
    def adjusted(self) -> bool:
        """Whether there is anything to allow for beside the features."""
        return bool(self.covariates.shape[1] or self.depth.shape[1] or self.batch is not None)

    def columns(self, features: Ints) -> Floats:
        """A new array of rows × these features: NaN where blank, codes for categories."""
        if isinstance(self.table, np.ndarray):
            return self.table[np.ix_(self.positions, features)]
        return self.table.take(features, self.positions)

    @cached_property
    def values(self) -> Floats:
        """Every feature. It is shared, and must not be changed."""
        if not isinstance(self.table, np.ndarray):
            return self.columns(np.arange(self.width))
        whole = np.array_equal(self.positions, np.arange(len(self.table)))
        return self.table if whole else self.table[self.positions]

    @property
    def inputs(self) -> Floats:
        """What a fitted model predicts from: the features, the covariates, then the depths."""
        extras = self.covariates.shape[1] + self.depth.shape[1]
        return np.hstack([self.values, self.covariates, self.depth]) if extras else self.values

    def only(self, features: Ints) -> Rows:
        """These features, held in memory."""
        return self.with_values(self.columns(features), features)

    def with_values(self, values: Floats, features: Ints) -> Rows:
        """These features, holding other values."""
        known = {name: getattr(self, name) for name in _BY_FEATURE}
        kept = {name: None if each is None else each[features] for name, each in known.items()}
        return replace(self.holding(values), **kept)  # type: ignore[arg-type]

    def holding(self, values: Floats) -> Rows:
        """The same rows with other features, all numeric."""
        return replace(
            self,
            table=values,
            positions=np.arange(len(values)),
            levels=np.zeros(values.shape[1], dtype=np.int64),
            neutral_blanks=np.zeros(values.shape[1], dtype=bool),
            count_tables=None,
            low_blanks=None,
            tables=None,
            witnesses=None,
        )

    def judging_blanks(self) -> Rows:
        """With `low_blanks` as these rows alone show them. Training rows are judged anew."""
        if self.tables is None or self.witnesses is None:
            return self
        sample, low = self[:: len(self) // BLANK_ROWS + 1], np.zeros(self.width, dtype=bool)
        for table in np.unique(self.tables[self.witnesses]):
            own = self.tables == table
            low[own] = plainly_low(sample.columns(np.flatnonzero(own & self.witnesses)))
        return replace(self, low_blanks=low)

    def without_covariates(self) -> Rows:
        return replace(
            self,
            covariates=self.covariates[:, :0],
            covariate_levels=self.covariate_levels[:0],
            baseline=None,
        )

    def folds(self, count: int, generator: np.random.Generator) -> Ints:
        """A fold for each row, in whole groups, balanced by outcome and by batch."""
        return assign_folds(self.outcome, self._undivided(count), count, generator, self.batch)

    def divided(self, share: float, generator: np.random.Generator) -> tuple[Rows, Rows]:
        """About `share` of the rows, and the rest, in whole groups. The first has every class."""
        drawn = draw_rows(self.outcome, self._undivided(5), share, generator, self.batch)
        return self[drawn], self[~drawn]

    def _undivided(self, fewest: int) -> Ints:
        """The groups, with those of a small batch joined if that leaves `fewest` of each class.

        Rows are scored against others of their batch, so a matched pair must be held out together.
        """
        if self.batch is None:
            return self.groups
        batch = np.zeros(self.subjects, dtype=np.intp)
        batch[self.groups] = self.batch
        sizes = np.bincount(batch)
        small = (sizes < _SMALL_BATCH) & (sizes <= self.subjects / 10)
        joined = np.where(small[batch], self.subjects + batch, np.arange(self.subjects))[
            self.groups
        ]
        needed = [joined, *(joined[rows] for rows in self.outcome.needed().values())]
        return joined if all(len(np.unique(each)) >= fewest for each in needed) else self.groups

    def thinned(self, most: int, generator: np.random.Generator) -> Rows:
        """No more than about `most` rows. The rest go unused, so groups need not stay whole."""
        if len(self) <= most:
            return self
        return self[draw_rows(self.outcome, np.arange(len(self)), most / len(self), generator)]
