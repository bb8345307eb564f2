"""Which rows may be used for what, and fitting and scoring on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fanfold.jobs.cbda.association import FOLDS
from fanfold.jobs.cbda.rows import Rows
from fanfold.methods.arrays import Ints
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.outcomes import coded
from fanfold.tables.study import Study

FIXED_SHARE = 0.2
# Steps that run once may use this many times the rows of a job.
CHECK_ROWS, FINAL_ROWS = 2, 10


@dataclass(frozen=True)
class Training:
    """The rows that are not test rows."""

    rows: Rows
    checked: Rows
    """Those of them that the association test and the nested models use: all, up to a bound."""
    folds: Ints
    """For each checked row, its fold in the nested models."""
    enough: int
    """The rows that one job needs, however many there are."""


def split_study(
    study: Study, test_share: float, generator: np.random.Generator
) -> tuple[Training, Rows]:
    """The training rows, and the test rows."""
    every = Rows.of(study)
    rows, test = every.divided(1 - test_share, generator)
    enough = enough_rows(every)
    checked = rows.thinned(CHECK_ROWS * enough, generator)
    folds = assign_folds(coded(checked.outcome, checked.classes), checked.groups, FOLDS, generator)
    return Training(rows, checked, folds, enough), test


def enough_rows(rows: Rows) -> int:
    """2,000, or up to ten times that if it takes more to hold 50 of the rarest class."""
    rarest = np.bincount(rows.outcome).min() if rows.classes else len(rows)
    return int(np.clip(50 * len(rows) / max(rarest, 1), 2000, 20_000))
