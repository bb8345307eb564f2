"""Statistics of many columns at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class ColumnSummary:
    observed: int
    distinct: int
    minimum: float
    maximum: float
    whole: bool
    coincidence: float
    """The chance that two rows have the same value, or both have none."""


def summaries(numbers: NDArray[np.float64]) -> list[ColumnSummary]:
    """One for each of columns × rows."""
    ordered = np.sort(numbers, axis=1)
    missing = np.isnan(ordered)
    observed = numbers.shape[1] - np.count_nonzero(missing, axis=1)
    distinct = np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1) + (observed > 0)
    maximum = ordered[np.arange(len(ordered)), observed - 1]
    whole = ((ordered == np.floor(ordered)) | missing).all(axis=1)
    coincidence = _coincidence(ordered[:, :: 1 + numbers.shape[1] // 2000])
    statistics = (observed, distinct, ordered[:, 0], maximum, whole, coincidence)
    return [
        ColumnSummary(*row) for row in zip(*(part.tolist() for part in statistics), strict=True)
    ]


def _coincidence(ordered: NDArray[np.float64]) -> NDArray[np.float64]:
    rows = ordered.shape[1]
    positions = np.arange(1, rows, dtype=np.int32)
    same = (ordered[:, 1:] == ordered[:, :-1]) | np.isnan(ordered[:, :-1])
    # Each row pairs with those before it in its run of equal values.
    pairs = (positions - np.maximum.accumulate(np.where(same, 0, positions), axis=1)).sum(axis=1)
    return (2 * pairs + rows) / rows**2
