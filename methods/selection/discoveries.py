"""From the draws of a joint model to groups of near-copies and q-values."""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.basis import sums_by
from fanfold.methods.selection.basis_kernels import BLANK
from fanfold.methods.selection.terms import filled_basis

# No data could tell apart features that correlate this strongly, whatever a chain makes of them.
_INTERCHANGEABLE = 0.99
# Otherwise a member is ruled out when it is this many times less probable than the best one.
_RULED_OUT = 10


def feature_correlations(rows: Rows, features: Ints) -> Floats:
    """Features × features: the absolute correlation of normal scores, with blanks filled.

    For categories it is the root mean square of the canonical correlations. A feature that is
    either blank or constant is represented by its blanks.
    """
    basis, _ = filled_basis(rows, features, orders=1)
    basis = basis.only((basis.order != BLANK) | (np.bincount(basis.source)[basis.source] == 1))
    count, source = len(features), basis.source
    shared = sums_by(
        sums_by((basis.columns @ basis.columns.T) ** 2, source, count).T, source, count
    )
    own = np.maximum(np.diag(shared), 1)
    # Rounded, or single precision would keep exact copies from reaching 1.
    return np.sqrt(shared / np.maximum.outer(own, own), dtype=np.float64).round(5)


def near_copies(correlations: Floats, probabilities: Floats, threshold: float) -> Ints:
    """Each feature's representative: the most probable near-copy that it cannot be told from.

    Every member is close to its representative, so no chain of neighbours forms a group.
    """
    representatives = np.arange(len(correlations))
    free = (correlations >= threshold).sum(axis=1) > 1
    for best in np.argsort(-probabilities, kind="stable"):
        if free[best]:
            plausible = probabilities * _RULED_OUT >= probabilities[best]
            close = correlations[best] >= threshold
            members = free & close & (plausible | (correlations[best] >= _INTERCHANGEABLE))
            representatives[members], free[members] = best, False
    return representatives


def group_probabilities(draws: Mask, representatives: Ints) -> Floats:
    """For each feature, the share of draws that hold any member of its group."""
    probabilities = draws.mean(axis=0)
    for group in np.flatnonzero(np.bincount(representatives) > 1):
        members = representatives == group
        probabilities[members] = draws[:, members].any(axis=1).mean()
    return probabilities


def q_values(probabilities: Floats, permuted: Floats) -> Floats:
    """For each hypothesis, the lowest false discovery rate at which it is a discovery.

    It is the larger of two estimates for the list that ends with it: the mean posterior chance of
    being false, and the count as probable under a permuted outcome over the count observed.
    `permuted` is permutations × the probabilities that each gave.
    """
    errors = np.sort(1 - probabilities)
    listed = np.searchsorted(errors, errors, side="right")
    posterior = np.cumsum(errors)[listed - 1] / listed
    by_chance = np.searchsorted(np.sort(1 - permuted.ravel()), errors, side="right")
    permutation = (by_chance + 1) / (len(permuted) + 1) / listed
    # The FDR is a mean, so strong discoveries leave room for a clearly false one. Bound each
    # hypothesis's own error too.
    rates = np.minimum(np.maximum.reduce([posterior, permutation, errors**2]), 1)
    rates = np.minimum.accumulate(rates[::-1])[::-1]
    return rates[np.searchsorted(errors, 1 - probabilities)]
