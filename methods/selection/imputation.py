"""Filling a feature's blanks from the features most like it, without a look at the outcome.

Where a true feature is blank, a correlated one tells something about the outcome, and would be
discovered for that alone. Everything here is columns × cases.
"""

from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtri

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.selection.basis import rank_shares

_NEIGHBOURS = 8
_LEAST_CORRELATION = 0.2
_FEWEST_SHARED_ROWS = 10
_RIDGE = 0.01
_PASSES = 8


def filled_at_random(columns: Floats, source: Ints, blank: Mask) -> Floats:
    """Each blank at its Gaussian conditional mean, as if it were missing at random.

    `columns` is centred, and zero where `blank`. `source` is the feature behind each column.
    """
    if not blank.any():
        return columns
    present = (~blank).astype(np.float32)
    spreads = np.sqrt((columns**2).sum(axis=1) / present.sum(axis=1))[:, None]
    scores = columns / spreads
    squares, shared = scores**2 @ present.T, present @ present.T
    correlations = scores @ scores.T / np.sqrt(squares * squares.T + 1e-12)
    slopes, _ = _regressions(correlations * (shared >= _FEWEST_SHARED_ROWS), source, shared)
    for _ in range(_PASSES):
        scores = np.where(blank, np.clip(slopes @ scores, -5, 5), scores)
    return (scores * spreads).astype(np.float32)


def filled_below_limit(values: Floats) -> Floats:
    """Normal scores, with each blank at its conditional mean given that it is below all others."""
    blank = np.isnan(values)
    below = blank.mean(axis=1, keepdims=True)
    limits = ndtri(np.clip(below, 1e-6, 1 - 1e-6))
    scores = ndtri(below + (1 - below) * np.array([rank_shares(series) for series in values]))
    scores = np.where(blank, -_mills(limits), scores)
    column, case = np.nonzero(blank)
    for _ in range(2):
        scaled = scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-6)
        slopes, spreads = _regressions(scaled @ scaled.T, np.arange(len(scores)), blank.shape[1])
        for _ in range(2):
            means, spread = (slopes @ scores)[blank], spreads[column]
            scores[column, case] = means - spread * _mills((limits[column, 0] - means) / spread)
    return scores.astype(np.float32)


def _mills(bounds: Floats) -> Floats:
    """Minus the mean of a standard normal below each bound."""
    return np.exp(-(bounds**2) / 2 - log_ndtr(bounds)) / np.sqrt(2 * np.pi)


def _regressions(correlations: Floats, source: Ints, rows: Floats | int) -> tuple[Any, Floats]:
    """Each column on its nearest from other features: sparse slopes, and the residual spreads."""
    from scipy.sparse import csr_array

    size, count = len(source), min(_NEIGHBOURS, len(source))
    # A correlation that chance would give among this many columns is no reason to fill.
    least = np.maximum(_LEAST_CORRELATION, np.sqrt(2 * np.log(size + 1) / np.maximum(rows, 1)))
    closeness = np.abs(correlations) * (source[:, None] != source)
    closeness[closeness < np.minimum(least, 0.6)] = 0
    nearest = np.argpartition(-closeness, count - 1, axis=1)[:, :count]
    used = np.take_along_axis(closeness, nearest, axis=1) > 0
    members = np.column_stack([np.arange(size), nearest])
    used = np.column_stack([np.ones(size, dtype=bool), used])
    among = correlations[members[:, :, None], members[:, None]] * (used[:, :, None] & used[:, None])
    among[:, np.arange(count + 1), np.arange(count + 1)] = 1
    # Correlations taken from different rows need not be those of any one distribution.
    variances, axes = np.linalg.eigh(among)
    precision = np.einsum("ck,cjk->cj", axes[:, 0] / np.maximum(variances, _RIDGE), axes)
    slopes = (-precision[:, 1:] / precision[:, :1] * used[:, 1:]).astype(np.float32)
    matrix = csr_array((slopes.ravel(), nearest.ravel(), count * np.arange(size + 1)), (size, size))
    return matrix, 1 / np.sqrt(precision[:, 0])
