"""Features as small sets of orthonormal columns, built on ranks so that units and skew drop out.

Columns are stored as rows (columns × cases) in single precision, which halves the time of the
products that dominate every use.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from fanfold.methods.common.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.basis_kernels import BLANK, REDUNDANT, fill_columns

ORDERS = 8
_PIECE = 100_000
# The share of a curved effect expected along each column: a line, a U, six ever faster waves, and
# the indicator of a blank.
CURVE_SHARES = np.array([0.2, 0.25, 0.08, 0.1, 0.13, 0.12, 0.07, 0.05, 0.2], dtype=np.float32)
_GRID = (np.arange(4096) + 0.5) / 4096
_CURVES = np.array(
    [ndtri(_GRID), ndtri(_GRID) ** 2, *np.cos(np.pi * np.outer(np.arange(1, 7), _GRID))],
    dtype=np.float32,
)


@dataclass(frozen=True)
class Basis:
    """Centred columns, orthonormal within each feature. A constant feature has none."""

    columns: Floats
    source: Ints
    """The feature behind each column. They are in the features' order."""
    order: Ints
    """0 for a line and for the contrasts of a category, 1 for a U, 2 to 7 for waves, or `BLANK`."""

    @property
    def shares(self) -> Floats:
        """The share of its feature's effect that each column is expected to carry."""
        lines = np.bincount(self.source, self.order == 0)[self.source]
        shares = CURVE_SHARES[self.order] / np.maximum(lines, 1)
        return (shares / np.bincount(self.source, shares)[self.source]).astype(np.float32)

    @property
    def simple(self) -> Mask:
        """The columns that are no waves."""
        return (self.order <= 1) | (self.order == BLANK)

    def only(self, kept: Numbers | slice) -> "Basis":
        return Basis(self.columns[kept], self.source[kept], self.order[kept])


@dataclass(frozen=True)
class Ranks:
    """Features sorted once. A subset of the rows gets the basis that it would have on its own."""

    dense: Ints
    """Features × rows: 1 for the lowest value, 2 for the next, and 0 for a blank."""
    levels: Ints
    neutral_blanks: Mask

    @classmethod
    def of(cls, rows: Rows, features: Ints) -> "Ranks":
        dense = dense_ranks(rows.columns(features).T)
        return cls(dense, rows.levels[features], rows.neutral_blanks[features])

    def basis(self, orders: int = ORDERS, rows: Ints | None = None) -> Basis:
        """Each feature's columns up to `orders`. A blank sits at the centre of all but `BLANK`."""
        length = self.dense.shape[1]
        rows = np.arange(length) if rows is None else rows
        most = np.where(self.levels > 0, self.levels, orders + 1)
        columns = np.empty((most.sum(), len(rows)), dtype=np.float32)
        labels = np.empty((2, len(columns)), dtype=np.intp)
        count = fill_columns(
            self.dense,
            rows.astype(np.uint32),
            self.levels.astype(np.int64),
            self.neutral_blanks.copy(),
            _CURVES[:orders],
            np.zeros((5, length + ORDERS), dtype=np.uint32),
            np.zeros((most.max(initial=0) + 1, len(rows) + 1), dtype=np.float32),
            columns,
            labels,
        )
        return Basis(columns[:count], *labels[:, :count])

    @property
    def censorable(self) -> Ints:
        """The numeric features whose blanks may be values below a limit of detection."""
        return np.flatnonzero((self.levels == 0) & ~self.neutral_blanks & ~self.dense.all(axis=1))

    def with_blanks_lowest(self, features: Ints) -> "Ranks":
        dense = self.dense[features]
        dense += ~dense.all(axis=1, keepdims=True)
        return Ranks(dense, self.levels[features], self.neutral_blanks[features])


def expand(rows: Rows, features: Ints, orders: int = ORDERS) -> Basis:
    """The basis of some features. Its `source` holds positions in `features`."""
    return Ranks.of(rows, features).basis(orders)


def dense_ranks(series: Floats) -> Ints:
    # Sorting is several times slower if it meets a NaN.
    series = np.fmax(series, -np.inf, order="C")
    # Positions in the flattened array, which index faster than positions along an axis.
    order = series.argsort(axis=1)
    order += series.shape[1] * np.arange(len(series))[:, None]
    ordered = series.take(order)
    steps = np.empty(series.shape, dtype=bool)
    steps[:, :1], steps[:, 1:] = ordered[:, :1] > -np.inf, ordered[:, 1:] != ordered[:, :-1]
    ranks = np.empty(series.shape, dtype=np.uint32)
    ranks.ravel()[order.ravel()] = steps.cumsum(axis=1, dtype=np.uint32).ravel()
    return ranks


def rank_shares(series: Floats) -> Floats:
    """The ranks of one series, as shares between 0 and 1. Ties share one; NaN stays NaN."""
    [ranks] = dense_ranks(series[None])
    sizes = np.bincount(ranks, minlength=1)[1:]
    return np.append(np.nan, (sizes.cumsum() - sizes / 2) / max(sizes.sum(), 1))[ranks]


def orthonormal(columns: Floats) -> Floats:
    """Centring and Gram–Schmidt, in order. A redundant column becomes zeros."""
    means = columns.mean(axis=1, keepdims=True, dtype=np.float64)
    result = columns - means
    # The second part keeps the rounding error of a constant column from passing as variance.
    least = 1e-7 * (result**2).sum(axis=1) + 1e-12 * columns.shape[1] * means[:, 0] ** 2
    for position, column in enumerate(result):
        column -= result[:position] @ column @ result[:position]
        norm = column @ column
        column /= np.sqrt(norm) if norm > least[position] else np.inf
    return result.astype(np.float32)


def spanning(columns: Floats) -> Floats:
    """Orthonormal columns with the same span, once centred."""
    columns = orthonormal(columns)
    return columns[columns.any(axis=1)]


def normalised(columns: Floats, least: Floats | float = REDUNDANT) -> Floats:
    """Unit length along the last axis, or zeros where the squared length is under `least`."""
    squares = np.einsum("...n,...n->...", columns, columns)
    return columns / np.sqrt(np.where(squares > least, squares, np.inf))[..., None]


def sums_by(values: Floats, codes: Ints, count: int) -> Floats:
    """Sums along the first axis, for each code up to `count`."""
    from scipy.sparse import csr_array

    ones = np.ones(len(codes), dtype=values.dtype)
    return csr_array((ones, codes, np.arange(len(codes) + 1)), (len(codes), count)).T @ values


def in_pieces(features: int, rows: int) -> list[Ints]:
    """Positions of features, in runs whose basis stays in the processor's cache."""
    return np.array_split(np.arange(features), min(features * rows // _PIECE + 1, max(features, 1)))
