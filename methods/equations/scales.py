"""The range to which each number is clipped, and whether its logarithm is taken."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask

# This share of the training rows is clipped at each end, so that no outlier sets a slope.
_TAIL = 0.01
# The scale on which a column is less skewed is kept unless the other fits better by this χ².
_HEAD_START = 4.0


@dataclass(frozen=True)
class Scales:
    low: Floats
    high: Floats
    logged: Mask

    def __call__(self, values: Floats) -> Floats:
        scaled = np.clip(values, self.low, self.high)
        scaled[:, self.logged] = np.log(scaled[:, self.logged])
        return scaled


def fit_scales(values: Floats, levels: Ints, residuals: Floats) -> Scales:
    """`residuals` are responses × rows, centred. Categories are left as they are."""
    ascending, columns = np.sort(values, axis=0), np.arange(len(levels))
    last = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    cut = (_TAIL * last).astype(np.intp)
    cut[ascending[cut, columns] == ascending[last - cut, columns]] = 0
    low, high = np.nan_to_num([ascending[cut, columns], ascending[last - cut, columns]])

    # Zeros have no logarithm, and are raised to half of the least values that were measured.
    zeros = np.minimum((ascending <= 0).sum(axis=0), last)
    measured = ascending[zeros + (_TAIL * (last - zeros)).astype(np.intp), columns]
    possible = (levels == 0) & (ascending[0] >= 0) & (measured > 0) & (measured < high)
    floor = np.where(low > 0, low, measured / 2)[possible]
    floor = _rounded(floor, np.minimum(floor, high[possible] - floor), np.floor)
    low, high = _rounded(low, high - low, np.floor), _rounded(high, high - low, np.ceil)

    logged, own = np.zeros(len(levels), dtype=bool), values[:, possible]
    plain_skew, plain_fit = _skew_and_fit(np.clip(own, low[possible], high[possible]), residuals)
    log_skew, log_fit = _skew_and_fit(np.log(np.clip(own, floor, high[possible])), residuals)
    straightens = (plain_skew > 0.5) & (np.abs(log_skew) < plain_skew)
    logged[possible] = log_fit - plain_fit > np.where(straightens, -_HEAD_START, _HEAD_START)
    low[logged] = floor[logged[possible]]
    return Scales(np.where(levels, -np.inf, low), np.where(levels, np.inf, high), logged)


def _rounded(values: Floats, size: Floats, direction: np.ufunc) -> Floats:
    """To the third significant digit of `size`."""
    unit = 10.0 ** (np.floor(np.log10(np.where(size > 0, size, 1))) - 2)
    return direction((values / unit).round(6)) * unit


def _skew_and_fit(values: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """Each column's skewness, and the χ² of its correlation with the residuals."""
    known = ~np.isnan(values)
    counts = np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, values - np.where(known, values, 0).sum(axis=0) / counts, 0)
    units = centred / np.maximum(np.sqrt((centred * centred).sum(axis=0)), 1e-300)
    lengths = np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-300)
    explained = np.minimum((residuals / lengths @ units) ** 2, 1 - 1e-12)
    skew = (units * units * units).sum(axis=0) * np.sqrt(counts)
    return skew, -len(values) * np.log1p(-explained).sum(axis=0)
