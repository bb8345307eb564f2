"""Statistics of many columns at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class ColumnSummary(NamedTuple):
    observed: int = 0
    distinct: int = 0
    minimum: float = np.nan
    maximum: float = np.nan
    mean: float = np.nan
    variance: float = np.nan
    whole: bool = False
    coincidence: float = 1.0
    """The chance that two rows have the same value, or both have none."""
    remote_zeros: bool = False
    """It has zeros, and the next value is further from them than its quartiles are apart."""


def summaries(numbers: NDArray[np.float64]) -> list[ColumnSummary]:
    """One for each of columns × rows."""
    ordered, columns = np.sort(numbers, axis=1), np.arange(len(numbers))
    missing = np.isnan(ordered)
    observed = numbers.shape[1] - np.count_nonzero(missing, axis=1)
    distinct = np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1) + (observed > 0)
    minimum, maximum = ordered[:, 0].copy(), ordered[columns, observed - 1]
    # Where hardly any value repeats, all are about equally common.
    coincidence, tied = 1 / np.maximum(distinct, 1), distinct < 0.9 * numbers.shape[1]
    coincidence[tied] = _coincidence(ordered[tied, :: 1 + numbers.shape[1] // 2000])
    zeros = np.count_nonzero(ordered == 0, axis=1)
    least, lower, upper = (
        ordered[columns, np.minimum(zeros + (observed - zeros) * quarter // 4, observed - 1)]
        for quarter in (0, 1, 3)
    )
    ordered[missing] = 0
    whole = (ordered == np.floor(ordered)).all(axis=1)
    with np.errstate(all="ignore"):
        remote = (
            (minimum == 0) & (distinct > 15) & ((least > 1.5 * (upper - lower)) | (least > 1e4))
        )
        mean = ordered.sum(axis=1) / observed
        variance = np.einsum("ij,ij->i", ordered, ordered) / observed - mean**2
    parts = (observed, distinct, minimum, maximum, mean, variance, whole, coincidence, remote)
    return list(map(ColumnSummary, *(part.tolist() for part in parts)))


def _coincidence(ordered: NDArray[np.float64]) -> NDArray[np.float64]:
    rows = ordered.shape[1]
    positions = np.arange(1, rows, dtype=np.int32)
    same = (ordered[:, 1:] == ordered[:, :-1]) | np.isnan(ordered[:, :-1])
    # Each row pairs with those before it in its run of equal values.
    pairs = (positions - np.maximum.accumulate(np.where(same, 0, positions), axis=1)).sum(axis=1)
    return (2 * pairs + rows) / rows**2
