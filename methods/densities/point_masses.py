"""Values that no smooth curve can describe: heaps, and the few that lie far from all others."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fanfold.methods.common.arrays import Floats

LEAST_HEAP = 0.01
"""As a share of the people."""
FEWEST_FOR_FAR = 30


def heaps(values: Floats) -> Floats:
    """Values, such as zero drinks, that clearly more than twice as many have as any beside it."""
    distinct, counts = np.unique(values, return_counts=True)
    around = sliding_window_view(np.pad(counts, 2), 5)[:, [0, 1, 3, 4]].max(axis=1)
    clear = counts - 2 * around > 2 * np.sqrt(counts + 4 * around)
    return distinct[clear & (counts >= LEAST_HEAP * len(values))]


def far_values(values: Floats) -> Floats:
    """Up to 1% at each end, if they are further from the rest than the rest are from each other.

    One such value would otherwise set the SD, and with it the whole curve.
    """
    if len(values) < FEWEST_FOR_FAR:
        return np.empty(0)
    ordered, most = np.sort(values), 1 + len(values) // 100
    found = []
    for side in (ordered, ordered[::-1]):
        gaps, rest = np.abs(np.diff(side[: most + 1])), np.abs(side[1 : most + 1] - side[-1 - most])
        found.append(side[: 1 + max(np.flatnonzero((gaps > rest) & (rest > 0)), default=-1)])
    return np.unique(np.concatenate(found))
