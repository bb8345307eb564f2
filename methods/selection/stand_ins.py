"""Filling a feature's gaps from the features most like it, without a look at the outcome.

Where a true feature is missing, a correlated one tells something about the outcome, and would be
discovered for that alone.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.selection.basis import rank_shares

_NEIGHBOURS = 6
_LEAST_CORRELATION = 0.3
_FEWEST_SHARED_ROWS = 10
_RIDGE = 0.01


def filled_from_neighbours(values: Floats, levels: Ints) -> Floats:
    """Each gap at the feature's expected rank. A feature with no close neighbour keeps its gaps."""
    numeric = np.flatnonzero(levels == 0)
    present = ~np.isnan(values.T[numeric])
    if present.all():
        return values
    scores = np.nan_to_num(ndtri(rank_shares(values.T[numeric])))
    correlations = _pairwise_correlations(scores, present)
    filled = values.copy()
    for feature in np.flatnonzero(~present.all(axis=1)):
        closeness = np.abs(correlations[feature]) * (np.arange(len(numeric)) != feature)
        nearest = np.argsort(-closeness, kind="stable")[:_NEIGHBOURS]
        nearest = nearest[closeness[nearest] > _LEAST_CORRELATION]
        if not len(nearest):
            continue
        gaps = np.flatnonzero(~present[feature])
        among = correlations[np.ix_([feature, *nearest], [feature, *nearest])]
        expected = _expected(among, scores[nearest][:, gaps].T, present[nearest][:, gaps].T)
        known = np.sort(values[present[feature], numeric[feature]])
        shares = (np.arange(len(known)) + 0.5) / len(known)
        filled[gaps, numeric[feature]] = np.interp(ndtr(expected), shares, known)
    return filled


def _pairwise_correlations(scores: Floats, present: Mask) -> Floats:
    """Each from the rows that have both features, and zero if those are few."""
    weights = present.astype(np.float64)
    squares = scores**2 @ weights.T
    correlations = scores @ scores.T / np.sqrt(squares * squares.T + 1e-12)
    return np.where(weights @ weights.T >= _FEWEST_SHARED_ROWS, correlations, 0)


def _expected(correlations: Floats, neighbours: Floats, present: Mask) -> Floats:
    """The first variable's Gaussian conditional mean, given the neighbours that each row has."""
    # Correlations taken from different rows need not be those of any one distribution.
    spreads, axes = np.linalg.eigh(correlations)
    correlations = (axes * np.maximum(spreads, _RIDGE)) @ axes.T
    both = present[:, :, None] * present[:, None, :]
    systems = np.where(both, correlations[1:, 1:], np.eye(present.shape[1]))
    return (np.linalg.solve(systems, neighbours[:, :, None])[:, :, 0] * correlations[0, 1:]).sum(1)
