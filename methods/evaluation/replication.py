"""Whether a feature goes with the outcome in a second cohort as it did in the first."""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import ndtri

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.baseline import outcome_residuals, with_baseline
from fanfold.methods.preparation.adjustment import adjustment_columns

# A U is tested in place of a trend if its χ² in training is greater by this much.
_U_HANDICAP = 4.0
_FEWEST_GROUPS = 5
_SHAPES = {"trend": ("higher", "lower"), "curve": ("U", "inverted U")}


class Replication(NamedTuple):
    direction: str
    """In training: how the outcome goes as the feature rises. Else `differs`."""
    training_correlation: float
    correlation: float
    """Of the same sign as training's if it goes the same way."""
    rows: int
    p_value: float
    """Two-sided."""


class Adjusted:
    """A cohort's outcome and features, less what covariates, batch and depth explain."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.residuals = outcome_residuals(with_baseline(rows))[: len(rows.outcome.working)].T
        self.known = np.column_stack([np.ones(len(rows)), adjustment_columns(rows)])

    def parts(self, feature: int) -> tuple[Floats, Floats, Ints, int]:
        """Where it is known: its columns, the residuals, the groups, and the freedom that is used.

        A number's columns are its normal scores and their squares, so its units do not matter.
        """
        values = self.rows.columns(np.array([feature]))[:, 0]
        seen, levels = ~np.isnan(values), self.rows.levels[feature]
        if levels:
            columns = (values[seen, None] == np.arange(levels)).astype(float)
        else:
            scores = ndtri(stats.rankdata(values[seen]) / (seen.sum() + 1))
            columns = np.column_stack([scores, scores**2])
        both = np.hstack([columns, self.residuals[seen]])
        slopes, _, rank, _ = np.linalg.lstsq(self.known[seen], both, rcond=1e-8)
        left = both - self.known[seen] @ slopes
        left[np.abs(left) < 1e-9] = 0
        return *np.hsplit(left, [columns.shape[1]]), self.rows.groups[seen], int(rank)  # type: ignore[return-value]


def replication(training: Adjusted, new: Adjusted, feature: int) -> Replication:
    """Training fixes the shape of the effect, so the new cohort makes a single test of it."""
    columns, residuals, _, _ = training.parts(feature)
    shape = columns.T @ residuals / np.maximum((columns**2).sum(axis=0), 1e-12)[:, None]
    direction, sign = "differs", 1.0
    if not training.rows.levels[feature]:
        trend, curve = (_correlation(columns[:, [n]] @ shape[[n]], residuals) for n in (0, 1))
        curved = len(columns) * (curve**2 - trend**2) > _U_HANDICAP
        shape[int(not curved)] = 0
        if residuals.shape[1] == 1:
            sign = 1.0 if shape.sum() >= 0 else -1.0
            direction = _SHAPES["curve" if curved else "trend"][sign < 0]
    before = sign * _correlation(columns @ shape, residuals)

    columns, residuals, groups, used = new.parts(feature)
    totals = np.bincount(
        np.unique(groups, return_inverse=True)[1], (columns @ shape * residuals).sum(axis=1)
    )
    if len(totals) < used + _FEWEST_GROUPS or not totals.any():
        return Replication(direction, before, np.nan, len(groups), np.nan)
    # A score test whose variance is that between groups, allowing for the terms that were fitted.
    statistic = totals.sum() / np.sqrt(totals @ totals * len(totals) / (len(totals) - used))
    after = sign * _correlation(columns @ shape, residuals)
    return Replication(direction, before, after, len(groups), 2 * stats.norm.sf(abs(statistic)))


def _correlation(fitted: Floats, residuals: Floats) -> float:
    lengths = np.linalg.norm(fitted) * np.linalg.norm(residuals)
    return float((fitted * residuals).sum() / max(lengths, 1e-300))
