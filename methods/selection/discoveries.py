"""From the draws of a joint model to groups of near-copies and q-values."""

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.selection.basis import expand
from fanfold.methods.selection.stand_ins import filled_from_neighbours

# No data could tell features as alike as this apart, whatever a chain makes of them.
_INTERCHANGEABLE = 0.99
# Otherwise a member is ruled out when it is this many times less probable than the best one.
_RULED_OUT = 10


def likeness(values: Floats, levels: Ints) -> Floats:
    """Features × features: the absolute correlation of normal scores.

    For categories it is the root mean square of the canonical correlations.
    """
    basis = expand(filled_from_neighbours(values, levels), levels, orders=1)
    features, starts, sizes = np.unique(basis.source, return_index=True, return_counts=True)
    shared = (basis.columns @ basis.columns.T) ** 2
    shared = np.add.reduceat(np.add.reduceat(shared, starts, axis=0), starts, axis=1)
    alike = np.zeros((len(levels), len(levels)))
    alike[np.ix_(features, features)] = np.sqrt(shared / np.maximum.outer(sizes, sizes))
    # Or single precision would keep exact copies from reaching 1.
    return alike.round(5)


def near_copies(alike: Floats, probabilities: Floats, threshold: float) -> Ints:
    """For each feature, the most probable of the near-copies that it cannot be told from.

    Every member is close to the head of its group, so no chain of neighbours forms one.
    """
    heads = np.full(len(alike), -1)
    for head in np.argsort(-probabilities, kind="stable"):
        if heads[head] < 0:
            plausible = probabilities * _RULED_OUT >= probabilities[head]
            close = (alike[head] >= threshold) & (plausible | (alike[head] >= _INTERCHANGEABLE))
            heads[close & (heads < 0)] = head
            heads[head] = head
    return heads


def group_probabilities(draws: Mask, heads: Ints) -> Floats:
    """For each feature, the share of draws that hold any member of its group."""
    probabilities = draws.mean(axis=0)
    for head in np.flatnonzero(np.bincount(heads) > 1):
        probabilities[heads == head] = draws[:, heads == head].any(axis=1).mean()
    return probabilities


def q_values(probabilities: Floats, shuffled: Floats) -> Floats:
    """For each hypothesis, the lowest false discovery rate at which it is a discovery.

    It is the larger of two estimates for the list that ends with it: the mean posterior chance of
    being false, and the count as probable under a shuffled outcome over the count observed.
    `shuffled` is permutations × the probabilities that each gave.
    """
    doubts = np.sort(1 - probabilities)
    listed = np.searchsorted(doubts, doubts, side="right")
    posterior = np.cumsum(doubts)[listed - 1] / listed
    by_chance = np.searchsorted(np.sort(1 - shuffled.ravel()), doubts, side="right")
    permutation = (by_chance + 1) / (len(shuffled) + 1) / listed
    # Nine certain features would otherwise carry a tenth that is certainly false.
    rates = np.minimum(np.maximum.reduce([posterior, permutation, doubts**2]), 1)
    rates = np.minimum.accumulate(rates[::-1])[::-1]
    return rates[np.searchsorted(doubts, 1 - probabilities)]
