"""The ways in which features may act on an outcome, each a block of columns with a prior weight."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.basis import CURVE_SHARES, Basis, expand, normalised, orthonormal
from fanfold.methods.selection.basis_kernels import BLANK, FEWEST_BLANKS
from fanfold.methods.selection.imputation import filled_at_random, filled_below_limit
from fanfold.methods.selection.null_model import NullModel

# Below this correlation with its normal scores, a feature as measured is a shape of its own.
_SKEWED = 0.985
_MOST_PRODUCT_COLUMNS = 36
_ONE = np.ones(1)


class Shape(IntEnum):
    LINE = 0
    CENSORED_LINE = 1
    """A line on which blanks are the lowest values."""
    U = 2
    CURVE = 3
    CATEGORIES = 4
    PRODUCT = 5
    BLANK = 6
    FILLING = 7
    """A further slope for the values filled into the blanks. It takes up what the filling got
    wrong, and counts for no feature."""


@dataclass(frozen=True)
class Candidates:
    """Features that were picked from a table of `width`, and pairs of them that may interact."""

    features: Ints
    width: int
    pairs: Ints = field(default_factory=lambda: np.zeros((0, 2), dtype=int))
    """Pairs × 2, as positions in `features`."""
    pair_log_priors: Floats = field(default_factory=lambda: np.zeros(0))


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
    shape: Shape
    columns: Floats
    shares: Floats = _ONE
    log_prior: float = 0.0


def filled_basis(rows: Rows, features: Ints, orders: int) -> tuple[Basis, Mask]:
    """A basis whose lines, Us and contrasts are filled, and features × cases of where they were."""
    basis, blank = expand(rows, features, orders), np.isnan(rows.columns(features).T)
    for order in range(min(orders, 2)) if blank.any() else ():
        chosen = basis.order == order
        source, gaps = basis.source[chosen], blank[basis.source[chosen]]
        filled = filled_at_random(basis.columns[chosen], source, gaps)
        # An absent source must not be recognised by the level of what was filled in.
        levels = (filled * gaps).sum(axis=1) / np.maximum(gaps.sum(axis=1), 1)
        filled -= gaps * (levels * rows.neutral_blanks[features][source])[:, None]
        basis.columns[chosen] = normalised(filled - filled.mean(axis=1, keepdims=True))
    return basis, blank


def build_terms(null: NullModel, candidates: Candidates) -> Terms | None:
    """None if no feature varies, given the nuisances."""
    rows, everything = null.rows.only(candidates.features), np.arange(len(candidates.features))
    basis, blank = filled_basis(rows, everything, len(CURVE_SHARES) - 1)
    listed = [
        ((feature, feature), term._replace(log_prior=term.log_prior - np.log(candidates.width)))
        for feature, term in _single_terms(rows, basis, blank)
    ]
    for pair, prior in zip(candidates.pairs, candidates.pair_log_priors, strict=True):
        left, right = (basis.columns[(basis.source == f) & (basis.order == 0)] for f in pair)
        products = (left[:, None] * right).reshape(-1, len(rows))[:_MOST_PRODUCT_COLUMNS]
        products = orthonormal(products)
        listed.append((tuple(pair), _Term(Shape.PRODUCT, products, np.ones(len(products)), prior)))
    if not listed:
        return None
    features, terms = zip(*listed, strict=True)
    shapes, blocks, shares, log_priors = zip(*terms, strict=True)
    sizes = np.array([len(block) for block in blocks])
    columns, owners = null.adjusted(np.concatenate(blocks)), np.repeat(np.arange(len(sizes)), sizes)
    if blank.any() or null.independent.steps or len(null.nuisance):
        _orthogonalise(columns, sizes)
    kept = columns.any(axis=1)
    if not kept.any():
        return None
    weights = np.concatenate(shares)[kept]
    left, starts = np.unique(owners[kept], return_index=True)
    return Terms(
        columns[kept],
        np.append(starts, kept.sum()),
        weights / np.bincount(owners[kept], weights)[owners[kept]],
        np.array(log_priors, dtype=np.float64)[left],
        np.array(features)[left],
        np.array(shapes, dtype=np.intp)[left],
    )


def _orthogonalise(columns: Floats, sizes: Ints) -> None:
    """Gram–Schmidt within each term, in place. A redundant column becomes zeros."""
    starts = sizes.cumsum() - sizes
    for place in range(1, sizes.max()):
        firsts = starts[sizes > place]
        new = columns[firsts + place]
        for earlier in range(place):
            old = columns[firsts + earlier]
            new -= np.einsum("tn,tn->t", new, old)[:, None] * old
        columns[firsts + place] = normalised(new)


def _single_terms(rows: Rows, basis: Basis, blank: Mask) -> Iterator[tuple[int, _Term]]:
    numeric = rows.levels == 0
    censored = np.zeros(blank.shape, dtype=np.float32)
    if (blank.any(axis=1) & numeric & ~rows.neutral_blanks).any():
        censored[numeric] = filled_below_limit(rows.values.T[numeric])
    measured = _standardised(rows.values.T)
    lowest = _standardised(np.where(blank, np.fmin.reduce(rows.values)[:, None], rows.values.T))
    censored, lowest = _standardised(censored), lowest if blank.any() else measured
    ends = np.searchsorted(basis.source, np.arange(rows.width + 1))
    for feature in np.unique(basis.source):
        own = basis.only(slice(ends[feature], ends[feature + 1]))
        indicated, gaps = own.order[-1] == BLANK, blank[feature]
        count = len(own.order) - indicated
        block, orders = own.columns[:count], own.order[:count]
        lines, terms = block[orders == 0], []
        if len(block) > 1 and numeric[feature]:
            options = [(Shape.LINE, block[0], _filled_like(measured[feature], block[0], gaps))]
            if indicated:
                options.append((Shape.CENSORED_LINE, censored[feature], lowest[feature]))
            straight = [
                (shape, column[None])
                for shape, ranked, raw in options
                for column in ((ranked, raw) if ranked @ raw < _SKEWED else (ranked,))
            ]
            terms += [_Term(*line, log_prior=-np.log(len(straight))) for line in straight]
            terms += [_Term(Shape.U, block[1:2]), _Term(Shape.CURVE, block, CURVE_SHARES[orders])]
        elif len(block):
            shape = Shape.LINE if numeric[feature] else Shape.CATEGORIES
            terms.append(_Term(shape, block, np.ones(len(block))))
        if indicated:
            terms.append(_Term(Shape.BLANK, own.columns[-1:]))
        if gaps.sum() >= FEWEST_BLANKS:
            fillings = np.vstack([lines, censored[feature]]) if indicated else lines
            fillings = filling_columns(fillings, gaps)
            terms += [_Term(Shape.FILLING, fillings, np.ones(len(fillings)))] * bool(len(fillings))
        yield from ((feature, term) for term in terms)


def filling_columns(filled: Floats, gaps: Mask) -> Floats:
    """How the values filled into a feature's blanks vary. None if it had no neighbours."""
    columns = normalised(gaps * (filled - filled[:, gaps].mean(axis=1, keepdims=True)), 1e-5)
    return columns[columns.any(axis=1)]


def _filled_like(measured: Floats, ranked: Floats, gaps: Mask) -> Floats:
    """Values as measured, with the blanks filled in proportion to those of their normal scores."""
    if not gaps.any():
        return measured
    centred = ranked - ranked[~gaps].mean()
    slope = measured @ centred / (centred[~gaps] ** 2).sum()
    filled = np.where(gaps, slope * centred, measured)
    return normalised(filled - filled.mean())


def _standardised(series: Floats) -> Floats:
    """Centred, of unit length and zero where blank, whatever the magnitude of the values."""
    present = ~np.isnan(series)
    series = np.where(present, series, 0)
    series = series / np.maximum(np.abs(series).max(axis=1, keepdims=True), 1e-30)
    means = series.sum(axis=1, keepdims=True) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    return normalised(present * (series - means), 1e-24).astype(np.float32)
