"""A study's rows as the methods take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows, Table
from fanfold.methods.outcomes import Continuous, Outcome, Survival, class_outcome
from fanfold.methods.preparation.blanks import BLANK_ROWS, WINDOW, in_absent_blocks
from fanfold.methods.preparation.counts import log_depth, log_per_million
from fanfold.tables.study import Feature, OutcomeColumn, Study

_CELLS_AT_ONCE = 4_000_000
# Making them reads the whole table, and both the plan and the analysis ask for them.
_MADE: WeakKeyDictionary[Study, Rows] = WeakKeyDictionary()


def outcome_of(column: OutcomeColumn) -> Outcome:
    if column.time is not None:
        names = {"name": column.name, "labels": column.classes, "time_name": column.time_name}
        return Survival.of(column.time, column.values, column.horizons, **names)
    if column.classes:
        return class_outcome(column.values, column.classes, column.name)
    return Continuous(column.values, name=column.name)


def study_rows(study: Study) -> Rows:
    """Every row. Counts become log counts per million, each row by its own total."""
    if study not in _MADE:
        _MADE[study] = _all_rows(study)
    return _MADE[study]


def _all_rows(study: Study) -> Rows:
    assert study.outcome is not None
    tables = count_tables(study.features)
    totals, (neutral, witnesses) = _totals(study, tables), _blanks(study)
    return Rows.of(
        _Normalised(study.matrix, tables, totals) if totals.size else study.matrix,
        outcome_of(study.outcome),
        study.groups,
        levels=study.levels,
        neutral_blanks=neutral,
        tables=np.unique([each.table for each in study.features], return_inverse=True)[1],
        witnesses=witnesses,
        covariates=study.covariate_values if study.covariates else None,
        covariate_levels=np.array([len(each.levels) for each in study.covariates], dtype=np.int64),
        batch=study.batch.codes if study.batch else None,
        depth=log_depth(totals),
        count_tables=tables,
    ).judging_blanks()


def count_tables(features: Sequence[Feature]) -> Ints:
    """For each feature, the number of its table among those of counts, or −1."""
    names = sorted({feature.table for feature in features if feature.counts})
    return np.array([names.index(each.table) if each.counts else -1 for each in features], int)


@dataclass(frozen=True)
class _Normalised:
    raw: Table
    tables: Ints
    totals: Floats

    def take(self, columns: Any, rows: Any) -> Floats:
        return log_per_million(
            self.raw.take(columns, rows), self.tables[columns], self.totals[rows]
        )


def _totals(study: Study, tables: Ints) -> Floats:
    totals = np.zeros((study.rows, tables.max(initial=-1) + 1))
    step = max(_CELLS_AT_ONCE // study.rows, 1)
    for table in range(totals.shape[1]):
        columns = np.flatnonzero(tables == table)
        for start in range(0, len(columns), step):
            totals[:, table] += np.nansum(study.values(columns[start : start + step]), axis=1)
    return totals


def _blanks(study: Study) -> tuple[Mask, Mask]:
    """The features whose blanks say nothing, and each table's stretch with most other blanks.

    Only the places of the blanks are read. A table that some rows lack altogether is an absent
    block, whatever its other blanks.
    """
    rows = np.linspace(0, study.rows - 1, min(study.rows, BLANK_ROWS)).astype(np.intp)
    tables = np.array([feature.table for feature in study.features])
    neutral, witnesses = np.zeros((2, len(tables)), dtype=bool)
    for table in np.unique(tables):
        own, most = np.flatnonzero(tables == table), 0
        for columns in np.array_split(own, len(own) // WINDOW + 1):
            missing = np.isnan(study.values(columns, rows))
            neutral[columns] = in_absent_blocks(missing)
            numeric = (study.levels[columns] == 0) & ~neutral[columns]
            if (gappy := (numeric & missing.any(axis=0)).sum()) > most:
                most, witnesses[own] = gappy, np.isin(own, columns[numeric])
        neutral[own] |= table in study.present and not study.present[table].all()
    return neutral, witnesses
