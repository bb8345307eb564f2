"""Years in which a count is far from the years on both sides of it."""

import numpy as np
from scipy.stats import nbinom

from fanfold.methods.common.arrays import Floats, Ints

NEIGHBOURS = 3
AT_AN_END = 2.5
"""A drifting rate is this much less certain, in variance, from one side than from both."""
LEAST_RATIO = 1.15
FALSE_ALARMS = 0.01
"""The chance of marking any year of a table whose counts are negative binomial."""
LEAST_EXTRA_SD = 0.03
"""Of the yearly variation beyond Poisson, on the log scale."""


def unusual_years(counts: Floats, exposure: Floats) -> tuple[Ints, Floats]:
    """1 for a peak, −1 for a trough and otherwise 0; and the count that the neighbours suggest.

    Arrays are units × years, and `exposure` is 0 where there is no count. A steady trend or a
    lasting step is no peak, since the years on one side agree with it.
    """
    known = exposure > 0
    logs = np.log((counts + 0.5) / np.where(known, exposure, np.nan))
    before, after = _side(logs, -1), _side(logs, 1)
    is_end = np.isnan(before + after)
    # At the end of a series, the trend of the one side stands in for the other.
    before, after = (
        np.where(np.isnan(near), _continued(logs, side), near)
        for near, side in ((before, 1), (after, -1))
    )
    bounds = np.sort([before, after], axis=0)
    tested = known & ~np.isnan(bounds[1])
    lower, upper = (exposure[tested] * np.exp(bound[tested]) for bound in bounds)
    usual, direction = np.full(counts.shape, np.nan), np.zeros(counts.shape, dtype=np.int64)
    usual[tested], seen = np.sqrt(lower * upper), counts[tested]
    extra = _extra_sd(seen, usual[tested]) ** 2 * np.where(is_end[tested], AT_AN_END, 1)
    level = FALSE_ALARMS / max(tested.sum(), 1)

    def parameters(mean: Floats) -> tuple[Floats, Floats]:
        # The neighbours are counts too, so their own chance error is added.
        size = 1 / (extra + 0.5 / mean)
        return size, size / (size + mean)

    high = (seen > LEAST_RATIO * upper) & (nbinom.sf(seen - 1, *parameters(upper)) < level)
    low = (seen < lower / LEAST_RATIO) & (nbinom.cdf(seen, *parameters(lower)) < level)
    direction[tested] = high.astype(np.int64) - low
    return direction, usual


def _side(logs: Floats, side: int, skipped: int = 0) -> Floats:
    """The median of the nearest years before (−1) or after (1); NaN if fewer than two have data."""
    margin, years = skipped + NEIGHBOURS, logs.shape[1]
    padded = np.pad(logs, [(0, 0), (margin, margin)], constant_values=np.nan)
    starts = margin + side * np.arange(skipped + 1, margin + 1)
    near = np.sort([padded[:, start : start + years] for start in starts], axis=0)
    return np.where(np.isnan(near[2]), (near[0] + near[1]) / 2, near[1])


def _continued(logs: Floats, side: int) -> Floats:
    near, far = _side(logs, side), _side(logs, side, skipped=2)
    return near + np.nan_to_num(near - far)


def _extra_sd(counts: Floats, usual: Floats) -> float:
    """The least that puts nine tenths of the counts in their 90% intervals."""
    counts, usual = counts[usual >= 5], usual[usual >= 5]
    if len(counts) < 5:
        return 0.15
    squares = np.log((counts + 0.5) / usual) ** 2
    needed = np.quantile(squares / 1.645**2 - 1.3 / usual, 0.9, method="lower")
    return float(np.sqrt(max(needed, LEAST_EXTRA_SD**2)))
