"""The ways in which features may act on an outcome, each a block of columns with a prior weight."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.selection.basis import CURVE_SHARES, Basis, centred, expand, orthonormal
from fanfold.methods.selection.independent_rows import IndependentRows

SHAPES = ("line", "line", "U", "curve", "categories", "interaction")
RANK_LINE, MEASURED_LINE, BOWL, CURVE, CATEGORIES, PRODUCT = range(len(SHAPES))

# Below this correlation with its normal scores, a feature as measured is a shape of its own.
_SKEWED = 0.985
_MOST_PRODUCT_COLUMNS = 36


@dataclass(frozen=True)
class Terms:
    columns: Floats
    """Columns × cases, centred, and orthonormal within each term."""
    starts: Ints
    """Term t has the columns from `starts[t]` up to `starts[t + 1]`."""
    shares: Floats
    """Each column's part of its term's prior variance."""
    log_priors: Floats
    """Each term's share of the prior among all terms of its kind in the whole table."""
    features: Ints
    """Terms × 2: the two features of a product, or one feature twice."""
    shapes: Ints


class _Term(NamedTuple):
    columns: Floats
    shares: Floats
    log_prior: float
    features: tuple[int, int]
    shape: int


def build_terms(
    values: Floats, levels: Ints, rows: IndependentRows, width: int, pairs: Ints, priors: Floats
) -> Terms | None:
    """Terms for features that come from a table of `width`. None if every feature is constant.

    `pairs` lists the products to offer, and `priors` the log of each one's share among all pairs.
    """
    basis = expand(values, levels)
    terms = [*_single_terms(basis, values, levels, width), *_product_terms(basis, pairs, priors)]
    if rows.apply:
        terms = [_reduced(term, rows.apply(term.columns)) for term in terms]
    terms = [term for term in terms if len(term.columns)]
    if not terms:
        return None
    columns, shares, log_priors, features, shapes = zip(*terms, strict=True)
    return Terms(
        np.concatenate(columns),
        np.cumsum([0, *map(len, columns)]),
        np.concatenate(shares).astype(np.float64),
        np.array(log_priors, dtype=np.float64),
        np.array(features),
        np.array(shapes),
    )


def _single_terms(basis: Basis, values: Floats, levels: Ints, width: int) -> Iterator[_Term]:
    measured = orthonormal(_unit_range(centred(values.T))[:, None])
    for feature, start, count in zip(
        *np.unique(basis.source, return_index=True, return_counts=True), strict=True
    ):
        block, order = basis.columns[start : start + count], basis.order[start : start + count]
        if levels[feature] or count == 1:
            options = [(CATEGORIES if levels[feature] else RANK_LINE, block, np.ones(count), 1.0)]
        else:
            lines = [(RANK_LINE, block[:1])]
            if measured[feature, 0] @ block[0] < _SKEWED:
                lines.append((MEASURED_LINE, measured[feature]))
            options = [
                *((shape, line, np.ones(1), 1 / len(lines)) for shape, line in lines),
                (BOWL, block[1:2], np.ones(1), 1.0),
                (CURVE, block, CURVE_SHARES[order], 1.0),
            ]
        for shape, columns, shares, weight in options:
            yield _Term(
                columns, shares / shares.sum(), np.log(weight / width), (feature, feature), shape
            )


def _product_terms(basis: Basis, pairs: Ints, priors: Floats) -> Iterator[_Term]:
    for (one, other), prior in zip(pairs, priors, strict=True):
        left, right = (
            basis.columns[(basis.source == f) & (basis.order == 0)] for f in (one, other)
        )
        products = (left[:, None] * right).reshape(-1, left.shape[1])[:_MOST_PRODUCT_COLUMNS]
        shares = np.ones(len(products))
        term = _Term(products, shares, prior, (one, other), PRODUCT)
        yield _reduced(term, products)


def _reduced(term: _Term, columns: Floats) -> _Term:
    """The term on new columns, made orthonormal and rid of the redundant ones."""
    [columns] = orthonormal(columns[None])
    kept = columns.any(axis=1)
    return term._replace(columns=columns[kept], shares=term.shares[kept] / term.shares[kept].sum())


def _unit_range(series: Floats) -> Floats:
    """Scaled so that single precision holds values of any magnitude."""
    return series / np.maximum(np.abs(series).max(axis=1, keepdims=True), 1e-300)
