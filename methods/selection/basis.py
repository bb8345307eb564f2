"""Features as small sets of orthonormal columns, built on ranks so that units and skew drop out.

Columns are stored as rows (columns × cases) in single precision, which halves the time of the
products that dominate every use.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from fanfold.methods.arrays import Floats, Ints, Numbers

# The share of a curved effect expected along each column: a line, a U, then ever faster waves.
CURVE_SHARES = np.array([0.2, 0.25, 0.08, 0.1, 0.13, 0.12, 0.07, 0.05], dtype=np.float32)

_GRID = (np.arange(4096) + 0.5) / 4096
_CURVES = np.array(
    [ndtri(_GRID), ndtri(_GRID) ** 2, *np.cos(np.pi * np.outer(np.arange(1, 7), _GRID))],
    dtype=np.float32,
)
# A column is dropped when no more than this share of its variance is new.
_REDUNDANT = 1e-3


@dataclass(frozen=True)
class Basis:
    """Centred columns, orthonormal within each feature. A constant feature has none."""

    columns: Floats
    source: Ints
    """The feature behind each column. They are in the features' order."""
    order: Ints
    """0 for a line and for the contrasts of a category, 1 for a U, 2 and up for waves."""

    @property
    def shares(self) -> Floats:
        """The share of its feature's effect that each column is expected to carry."""
        lines = np.bincount(self.source, self.order == 0)[self.source]
        shares = CURVE_SHARES[self.order] / np.maximum(lines, 1)
        return shares / np.bincount(self.source, shares)[self.source]

    def only(self, kept: Numbers) -> "Basis":
        return Basis(self.columns[kept], self.source[kept], self.order[kept])


def expand(values: Floats, levels: Ints, orders: int = len(CURVE_SHARES)) -> Basis:
    """Each feature's columns up to `orders`. A missing value sits at the centre of all of them."""
    numeric = np.flatnonzero(levels <= 2)
    blocks = orthonormal(_curves(values.T[numeric], orders))
    feature, order = np.nonzero(blocks.any(axis=2))
    parts = [(blocks[feature, order], numeric[feature], order)]
    for column in np.flatnonzero(levels > 2):
        [block] = orthonormal(_dummies(values[:, column])[None])
        block = block[block.any(axis=1)]
        parts.append((block, np.full(len(block), column), np.zeros(len(block), dtype=int)))
    if len(parts) == 1:
        return Basis(*parts[0])
    basis = Basis(*map(np.concatenate, zip(*parts, strict=True)))
    return basis.only(np.argsort(basis.source, kind="stable"))


def orthonormal(blocks: Floats) -> Floats:
    """Gram–Schmidt within each of blocks × columns × cases. A redundant column becomes zeros."""
    means = blocks.mean(axis=2)
    blocks = (blocks - means[:, :, None]).astype(np.float32, copy=False)
    # The second part keeps the rounding error of a constant column from passing as variance.
    least = (
        _REDUNDANT * np.einsum("bcn,bcn->bc", blocks, blocks) + 1e-9 * blocks.shape[2] * means**2
    )
    for position in range(blocks.shape[1]):
        column, earlier = blocks[:, position], blocks[:, :position]
        if position:
            column -= ((earlier @ column[:, :, None]).transpose(0, 2, 1) @ earlier)[:, 0]
        norm = np.einsum("bn,bn->b", column, column)
        column /= np.sqrt(np.where(norm > least[:, position], norm, np.inf))[:, None]
    return blocks


def centred(series: Floats) -> Floats:
    """Zero mean along the last axis, and zero where a value is missing."""
    present = ~np.isnan(series)
    count = np.maximum(present.sum(axis=-1, keepdims=True), 1).astype(series.dtype)
    means = np.where(present, series, 0).sum(axis=-1, keepdims=True) / count
    return np.where(present, series - means, 0)


def rank_shares(series: Floats) -> Floats:
    """Ranks along the last axis, as shares between 0 and 1. Ties share one; NaN stays NaN."""
    rows = np.ascontiguousarray(series).reshape(-1, max(series.shape[-1], 1))
    # Positions in the flattened rows, which index faster than positions along an axis.
    order = (rows.argsort() + rows.shape[1] * np.arange(len(rows))[:, None]).ravel()
    ordered = rows.take(order).reshape(rows.shape)
    ranks = np.tile(np.arange(rows.shape[1]) + 0.5, len(rows))
    repeats = np.zeros(rows.shape, dtype=bool)
    repeats[:, 1:] = ordered[:, 1:] == ordered[:, :-1]
    if repeats.any():
        tied = np.flatnonzero(repeats.ravel() | np.roll(repeats.ravel(), -1))
        starts = np.flatnonzero(~repeats.take(tied))
        sizes = np.diff(starts, append=len(tied))
        ranks[tied] = np.repeat(ranks[tied[starts]] + (sizes - 1) / 2, sizes)
    shares = np.empty(series.shape)
    shares.reshape(-1)[order] = ranks
    missing = np.isnan(series)
    shares /= np.maximum(series.shape[-1] - missing.sum(axis=-1, keepdims=True), 1)
    shares[missing] = np.nan
    return shares


def outcome_contrasts(outcome: Numbers, classes: int) -> Floats:
    """The outcome as orthonormal columns: its normal scores, or contrasts between its classes."""
    return shuffled_contrasts([outcome], classes)[0]


def shuffled_contrasts(outcomes: Sequence[Numbers], classes: int) -> Floats:
    """Outcomes × contrasts × rows, for shuffles of one outcome."""
    values = np.array(outcomes, dtype=np.float64).T
    columns = expand(values, np.full(len(outcomes), classes), orders=1).columns
    return columns.reshape(len(outcomes), -1, len(values))


def _curves(series: Floats, orders: int) -> Floats:
    """Features × orders × cases."""
    shares = rank_shares(series)
    missing = np.isnan(shares)
    shares[missing] = 0
    curves = _CURVES[:orders].take((shares * len(_GRID)).astype(np.intp), axis=1)
    gaps = np.flatnonzero(missing.any(axis=1))
    if len(gaps):
        # Shifted to start from zero, so that a constant feature with gaps centres to exact zeros.
        present, gapped = ~missing[gaps], curves[:, gaps]
        gapped -= curves[:, gaps, present.argmax(axis=1)][:, :, None]
        gapped *= present
        means = gapped.sum(axis=2) / np.maximum(present.sum(axis=1, dtype=np.float32), 1)
        curves[:, gaps] = (gapped - means[:, :, None]) * present
    return curves.transpose(1, 0, 2)


def _dummies(codes: Floats) -> Floats:
    """Commonest category first, so that two codings of one feature start with the same column."""
    seen, first, counts = np.unique(codes[~np.isnan(codes)], return_index=True, return_counts=True)
    dummies = codes == seen[np.lexsort((first, -counts)), None]
    return centred(np.where(np.isnan(codes), np.nan, dummies))
