"""Statistics of many columns at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fanfold.pipeline.study import Outcome

_PROBES = 48


@dataclass(frozen=True)
class Profile:
    observed: int
    distinct: int
    minimum: float
    maximum: float
    whole: bool
    coincidence: float
    """The chance that two rows have the same value, or both have none."""


def profiles(numbers: NDArray[np.float64]) -> list[Profile]:
    """One for each of columns × rows."""
    ordered = np.sort(numbers, axis=1)
    missing = np.isnan(ordered)
    observed = numbers.shape[1] - np.count_nonzero(missing, axis=1)
    distinct = np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1) + (observed > 0)
    maximum = ordered[np.arange(len(ordered)), observed - 1]
    whole = ((ordered == np.floor(ordered)) | missing).all(axis=1)
    coincidence = _coincidence(ordered[:, :: 1 + numbers.shape[1] // 2000])
    statistics = (observed, distinct, ordered[:, 0], maximum, whole, coincidence)
    return [Profile(*row) for row in zip(*(part.tolist() for part in statistics), strict=True)]


def _coincidence(ordered: NDArray[np.float64]) -> NDArray[np.float64]:
    rows = ordered.shape[1]
    positions = np.arange(1, rows, dtype=np.int32)
    same = (ordered[:, 1:] == ordered[:, :-1]) | np.isnan(ordered[:, :-1])
    # Each row pairs with those before it in its run of equal values.
    pairs = (positions - np.maximum.accumulate(np.where(same, 0, positions), axis=1)).sum(axis=1)
    return (2 * pairs + rows) / rows**2


class Recodings:
    """Finds the columns that are the outcome under another name or on another scale."""

    def __init__(self, outcome: Outcome) -> None:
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
