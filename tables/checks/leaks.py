"""Columns that give the outcome away."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fanfold.tables.names import listed
from fanfold.tables.questions import Remarks
from fanfold.tables.study import OutcomeColumn

_PROBES = 48
_CLASS_ROWS = 1000
# With these, one column of noise in three million sets a class apart.
_FEWEST_ROWS, _FEWEST_IN_CLASS = 30, 8

_BY_THRESHOLD = "a threshold sets one class apart from all other rows"
_BY_GAPS = "one class has no values, so that having one tells the class"
_BY_CATEGORY = "its categories tell the class in all rows, or nearly all"


class Recodings:
    """Finds the columns that are the outcome under another name or on another scale."""

    def __init__(self, outcome: OutcomeColumn) -> None:
        self.outcome = outcome
        self.order = np.argsort(outcome.values, kind="stable")
        tied = np.diff(outcome.values[self.order]) == 0
        self.tied = self.order[_spread(np.flatnonzero(tied))[:, None] + (0, 1)]
        self.rising = self.order[_spread(np.flatnonzero(np.append(True, ~tied)))]

    def among(self, numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For each of columns × rows. A few rows rule out nearly all, and the rest are checked."""
        first, second = numbers[:, self.tied[:, 0]], numbers[:, self.tied[:, 1]]
        found = np.count_nonzero((first < second) | (first > second), axis=1) == 0
        if len(self.tied) < min(_PROBES, len(self.order) // 4):
            steps = np.diff(numbers[:, self.rising], axis=1)
            found &= ~((steps > 0).any(axis=1) & (steps < 0).any(axis=1))
        for column in np.flatnonzero(found):
            found[column] = self._is_recoding(numbers[column][self.order])
        return found

    def _is_recoding(self, values: NDArray[np.float64]) -> bool:
        seen = ~np.isnan(values)
        if seen.sum() < min(20, len(values) / 2):
            return False
        values, outcome = values[seen], self.outcome.values[self.order][seen]
        steps, changes = np.diff(values), np.diff(outcome) != 0
        kinds, outcomes = len(np.unique(values)), int(changes.sum()) + 1
        if steps[~changes].any() or kinds < 2:
            return False
        # Any two all-distinct columns match one to one, so that counts only among repeats.
        if kinds == outcomes and kinds <= len(values) / 2:
            return True
        # A change of units or a logarithm, perhaps rounded a little.
        monotone = (steps >= 0).all() or (steps <= 0).all()
        return bool(monotone and not self.outcome.classes and kinds >= max(8, 0.8 * outcomes))


def _spread(positions: NDArray[np.intp]) -> NDArray[np.intp]:
    return positions[:: max(1, len(positions) // _PROBES)]


class Giveaways:
    """Finds the columns that settle the class without being a recoding of it.

    They may be true markers, so they are only pointed out.
    """

    def __init__(self, outcome: OutcomeColumn) -> None:
        classes = (np.flatnonzero(outcome.values == code) for code in range(len(outcome.classes)))
        self.classes = [rows[:: 1 + len(rows) // _CLASS_ROWS] for rows in classes if len(rows)]

    def among(self, numbers: NDArray[np.float64], categorical: Sequence[bool]) -> list[str]:
        """For each of columns × rows, how it settles the class. Empty if it does not."""
        if len(self.classes) < 2:
            return [""] * len(numbers)
        found = np.full(len(numbers), "", dtype=object)
        blocks = [numbers[:, rows] for rows in self.classes]
        seen = np.array([np.count_nonzero(~np.isnan(block), axis=1) for block in blocks])
        lows = np.array([np.fmin.reduce(block, axis=1) for block in blocks])
        highs = np.array([np.fmax.reduce(block, axis=1) for block in blocks])
        total, all_rows = seen.sum(axis=0), sum(map(len, self.classes))
        for own, rows in enumerate(map(len, self.classes)):
            rest = np.arange(len(blocks)) != own
            below = highs[own] < np.fmin.reduce(lows[rest])
            above = lows[own] > np.fmax.reduce(highs[rest])
            enough = np.minimum(seen[own], total - seen[own]) >= _FEWEST_IN_CLASS
            found[(below | above) & enough & (total >= _FEWEST_ROWS)] = _BY_THRESHOLD
            # Two upper bounds of the chance that none of the values falls in this class.
            chance = np.minimum((1 - total / all_rows) ** rows, (1 - rows / all_rows) ** total)
            found[(seen[own] == 0) & (chance < 1e-5)] = _BY_GAPS
        for column in np.flatnonzero(np.array(categorical) & (total >= _FEWEST_ROWS)):
            if _all_but_settles([block[column] for block in blocks]):
                found[column] = _BY_CATEGORY
        return found.tolist()


def _all_but_settles(classes: Sequence[NDArray[np.float64]]) -> bool:
    """Whether a column, given class by class, saves nine in ten of the errors of a blind guess."""
    values = np.concatenate(classes)
    categories = np.unique(values[~np.isnan(values)])
    counts = np.array([(own[:, None] == categories).sum(axis=0) for own in classes])
    rows = counts.sum()
    blind, informed = rows - counts.sum(axis=1).max(), rows - counts.max(axis=0).sum()
    return bool(blind and informed <= blind / 10 and rows >= 5 * np.count_nonzero(counts))


def caution_giveaways(giveaways: Mapping[str, str], remarks: Remarks) -> None:
    """`giveaways` says of each feature how it settles the class."""
    for how in sorted(set(giveaways.values()) - {""}):
        names = [name for name, own in giveaways.items() if own == how]
        remarks.caution(
            f"Check {listed(names)}: {how}. If such a column defines the outcome or was recorded "
            "after it, add it to data.drop, or the results will look too good.",
            names[:20],
        )
