"""Splits that keep the outcome's balance and never divide a group."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fanfold.methods.common.arrays import Ints, Mask

if TYPE_CHECKING:
    from fanfold.methods.outcomes import Outcome

# A continuous outcome is stratified in runs of this many neighbouring values. Much shorter runs
# would leave little to chance, and every draw would be one of a few.
_RUN = 10


def assign_folds(
    outcome: Outcome,
    groups: Ints,
    count: int,
    generator: np.random.Generator,
    batch: Ints | None = None,
) -> Ints:
    """A fold for each row, from 0. With fewer groups than `count`, each group is a fold."""
    codes = dense_codes(groups)
    order, _ = _dealing_order(outcome, batch, codes, count, generator)
    count = min(count, len(order))
    folds = np.empty(len(order), dtype=np.int64)
    folds[order] = generator.permutation(count)[np.arange(len(order)) % count]
    return folds[codes]


def draw_rows(
    outcome: Outcome,
    groups: Ints,
    share: float,
    generator: np.random.Generator,
    batch: Ints | None = None,
) -> Mask:
    """About `share` of the groups of each class, without replacement.

    Each class has at least one group drawn and, if it has two or more, one left.
    """
    codes = dense_codes(groups)
    order, strata = _dealing_order(outcome, batch, codes, _RUN, generator)
    drawn = np.zeros(len(order), dtype=bool)
    for members in np.split(order, np.flatnonzero(np.diff(strata)) + 1):
        size = len(members)
        count = max(1, min(round(share * size), size - 1))
        # Even steps through the order draw large and small groups in proportion.
        drawn[members[(np.arange(count) * size + generator.integers(size)) // count]] = True
    return drawn[codes]


def dense_codes(groups: Ints) -> Ints:
    """The same groups, numbered from 0 with no gaps."""
    if np.all(groups[1:] > groups[:-1]):
        return np.arange(len(groups))
    return np.unique(groups, return_inverse=True)[1]


def _dealing_order(
    outcome: Outcome, batch: Ints | None, codes: Ints, run: int, generator: np.random.Generator
) -> tuple[Ints, Ints]:
    """The groups in a random order that keeps like with like, and the class of each in turn."""
    sizes = np.bincount(codes)
    order = generator.permutation(len(sizes))
    size_class = np.log2(sizes).astype(np.int8)
    if batch is not None:
        # Groups are dealt batch by batch. One that spans batches counts in the last of them.
        size_class = size_class.astype(np.intp)
        size_class[codes] += 64 * batch
    if outcome.ordering is None:
        strata = _rarest_class(outcome.strata, codes, len(sizes))
        order = order[np.lexsort((size_class[order], strata[order]))]
        return order, strata[order]
    means = np.bincount(codes, outcome.ordering) / sizes
    order = order[np.lexsort((means[order], size_class[order]))]
    runs = np.arange(len(order)) // run
    return order[np.argsort(runs + generator.random(len(order)))], np.zeros_like(order)


def _rarest_class(outcome: Ints, codes: Ints, count: int) -> Ints:
    """For each group, its rarest class's place in order of rarity: what every side needs most."""
    rarity = np.argsort(np.argsort(np.bincount(outcome), kind="stable")).astype(np.int16)
    strata = np.full(count, len(rarity), dtype=np.int16)
    np.minimum.at(strata, codes, rarity[outcome])
    return strata
