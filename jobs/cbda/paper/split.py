"""Which rows may be used for what."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fanfold.jobs.cbda.association import FOLDS
from fanfold.methods.common.arrays import Ints
from fanfold.methods.common.rows import Rows

FIXED_SHARE = 0.2
# Steps that run once may use this many times the rows of a job.
CHECK_ROWS, FINAL_ROWS = 2, 10


@dataclass(frozen=True)
class Split:
    """The training rows, and the parts of them that each step uses."""

    rows: Rows
    checked: Rows
    """Those of them that the association test and the nested models use: all, up to a bound."""
    folds: Ints
    """For each checked row, its fold in the nested models."""
    enough: int
    """The rows that one job needs, however many there are."""


def split_rows(
    every: Rows, test_share: float, generator: np.random.Generator
) -> tuple[Split, Rows]:
    """The training rows, and the test rows."""
    rows, test = every.divided(1 - test_share, generator)
    rows = rows.judging_blanks()
    enough = enough_rows(every)
    checked = rows.thinned(CHECK_ROWS * enough, generator)
    folds = checked.folds(FOLDS, generator)
    return Split(rows, checked, folds, enough), test


def enough_rows(rows: Rows) -> int:
    """2,000, or up to ten times that if it takes more to hold 50 of the rarest class."""
    rarest = min(map(np.count_nonzero, rows.outcome.needed().values()), default=len(rows))
    return int(np.clip(50 * len(rows) / max(rarest, 1), 2000, 20_000))
