"""Whether each feature is related to the outcome, given the nuisances but no other feature."""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.selection.basis import Basis, Ranks, expand, sums_by
from fanfold.methods.selection.basis_kernels import BLANK
from fanfold.methods.selection.null_model import NullModel

_FEWEST_PERMUTATIONS, _MOST_PERMUTATIONS, _AT_ONCE = 200, 1000, 100
_POOLED = 400_000
# Beyond this many of the largest permuted statistics, the tail is taken to be exponential.
_TAIL = 100
# A trend, a U, being blank, and a trend with blanks lowest. The rarer shapes must lead by this
# many standard deviations to count.
_HANDICAPS = np.array([0, 0.5, 0.3, 0.1], dtype=np.float32)


def association_p_values(null: NullModel, features: Ints, generator: np.random.Generator) -> Floats:
    """For a trend or a U in a feature's ranks, a difference between its categories, or its blanks.

    The permuted statistics of all the features are pooled, which reaches the small p-values that a
    wide table needs. They are then valid on average over the features, as an FDR requires.
    """
    basis = null.adjusted_basis(_tested_columns(Ranks.of(null.rows, features)))
    if not basis.columns.any() or not len(null.residuals):
        return np.ones(len(features))
    count = np.clip(_POOLED // len(features), _FEWEST_PERMUTATIONS, _MOST_PERMUTATIONS)
    observed = _explained(basis, null.residuals[None]) / null.understatement(basis.columns)[:, None]
    if effects := null.design_effects(basis.columns, basis.order):
        contrasts = len(null.residuals)
        wald = observed[:, 0] * null.freedom / np.maximum(contrasts - observed[:, 0], 1e-6)
        corrected = -contrasts * np.expm1(-effects.corrected(wald) / null.freedom)
        observed = np.minimum(observed, corrected[:, None].astype(np.float32))
    explained = [observed] + [
        _explained(basis, null.permuted_residuals(null.permutations(_AT_ONCE, generator)))
        for _ in range(count // _AT_ONCE)
    ]
    scores = _feature_scores(np.hstack(explained), basis, len(features), null)
    return _pooled_p_values(scores[:, 0], scores[:, 1:])


def excess_association(null: NullModel, features: Ints) -> Floats:
    """Each feature's χ² for a line, a U and its blanks, less what chance would give."""
    basis = null.adjusted_basis(expand(null.rows, features, orders=2))
    excess = (null.freedom * (basis.columns @ null.residuals.T) ** 2 - 1).sum(axis=1)
    return np.bincount(basis.source, excess * basis.columns.any(axis=1), len(features)).astype(
        float
    )


def association_seconds(rows: float, features: float) -> float:
    """Roughly what `association_p_values` costs."""
    return 0.02 + rows * (2e-5 + 6e-8 * features)


def _tested_columns(ranks: Ranks) -> Basis:
    """Its `order` is a position in `_HANDICAPS`."""
    basis, censorable = ranks.basis(orders=2), ranks.censorable
    orders = np.where(basis.order == BLANK, 2, basis.order)
    if not len(censorable):
        return Basis(basis.columns, basis.source, orders)
    lowest = ranks.with_blanks_lowest(censorable).basis(orders=1)
    return Basis(
        np.vstack([basis.columns, lowest.columns]),
        np.append(basis.source, censorable[lowest.source]),
        np.append(orders, lowest.order + 3),
    )


def _explained(basis: Basis, outcomes: Floats) -> Floats:
    """Columns × outcomes of squared correlations, summed over an outcome's contrasts."""
    return sum((basis.columns @ contrast.T) ** 2 for contrast in outcomes.swapaxes(0, 1))  # type: ignore[return-value]


def _feature_scores(explained: Floats, basis: Basis, width: int, null: NullModel) -> Floats:
    """Features × outcomes: the strongest of a feature's shapes, on a scale that all share."""
    scores = np.full((width, explained.shape[1]), -9, dtype=np.float32)
    for shape in np.unique(basis.order):
        chosen = (basis.order == shape) & basis.columns.any(axis=1)
        totals = sums_by(explained[chosen], basis.source[chosen], width)
        counts = np.bincount(basis.source[chosen], minlength=width)[:, None]
        freedom = (len(null.residuals) * np.maximum(counts, 1)).astype(np.float32)
        expected = freedom / null.freedom
        if null.strata.any():
            # A feature may vary most in the strata where the outcome does.
            expected = np.maximum(totals[:, 1:].mean(axis=1, keepdims=True), 1e-12)
        # Wilson and Hilferty's cube root makes a χ² of any degrees of freedom nearly normal.
        variance = 2 / (9 * freedom)
        normal = (np.cbrt(totals / expected) - (1 - variance)) / np.sqrt(variance)
        np.maximum(scores, normal - _HANDICAPS[shape], out=scores, where=counts > 0)
    return scores


def _pooled_p_values(observed: Floats, permuted: Floats) -> Floats:
    """With an exponential tail (Knijnenburg et al. 2009), which is heavier than a normal one."""
    tested = observed > -9
    pooled = np.sort(permuted[tested], axis=None)
    # The margin keeps rounding from splitting the ties of a discrete feature in its favour.
    above = len(pooled) - np.searchsorted(pooled, observed - 1e-4)
    tail = pooled[-min(_TAIL, len(pooled) // 20) :].astype(np.float64)
    # No lighter than a normal tail, which falls by about a factor of e in 1 / z.
    scale = max((tail - tail[0]).mean(), 1 / (max(tail[0], 0) + 1))
    beyond = len(tail) * np.exp(-np.maximum(observed - tail[0], 0) / scale)
    counts = np.where(above < len(tail), np.maximum(beyond, above), above)
    # Two standard errors are added for the luck of the permutations.
    return np.clip(counts * (1 + 2 / np.sqrt(np.maximum(counts, 16))) / len(pooled), 1e-300, 1)
