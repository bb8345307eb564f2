"""Turning the rows of repeated subjects into rows that a likelihood may treat as independent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.resampling import dense_codes
from fanfold.methods.selection.basis import outcome_contrasts

# With this share of rows in groups of one outcome, the outcome belongs to the subject.
_SETTLED = 0.8
# So does a measured outcome with an intraclass correlation above this.
_HIGHEST_CORRELATION = 0.9
# Groups whose mean outcomes vary less than this share of what chance gives were matched by design.
_MATCHED = 0.25


@dataclass(frozen=True)
class IndependentRows:
    apply: Callable[[Numbers], Numbers] | None
    """A linear map of the last axis. None if the rows are independent as they are."""
    keeps_classes: bool
    """Whether each new row still has one class."""


def independent_rows(outcome: Numbers, classes: int, groups: Ints) -> IndependentRows:
    """One of three maps, by how the outcome varies within groups.

    If it belongs to the subject, a subject's rows are averaged. In matched sets, only differences
    within a set are kept. Otherwise a random intercept is removed (Fuller and Battese 1973).
    """
    codes = dense_codes(groups)
    sizes = np.bincount(codes)
    if len(sizes) == len(codes):
        return IndependentRows(None, keeps_classes=True)
    kinds = np.unique(outcome, return_inverse=True)[1]
    _, first, cells = np.unique(codes * len(codes) + kinds, return_index=True, return_inverse=True)
    settled = np.bincount(codes[first])[codes] == 1
    contrasts = outcome_contrasts(outcome, classes)
    sums = [(np.bincount(codes, contrast) ** 2 / sizes).sum() for contrast in contrasts]
    between = sum(sums) / max(len(sums), 1)
    correlation = 1 - (1 - between) * (len(codes) - 1) / (len(codes) - len(sizes))
    # A rare class leaves most groups with one outcome by chance, which is no reason to average.
    if settled.mean() >= _SETTLED and (correlation > 0.5 or settled[sizes[codes] > 1].all()):
        return IndependentRows(partial(_means, cells), keeps_classes=True)
    if not classes and correlation > _HIGHEST_CORRELATION:
        return IndependentRows(partial(_means, codes), keeps_classes=False)
    if between < _MATCHED * (len(sizes) - 1) / (len(codes) - 1):
        return IndependentRows(partial(_differences, codes, kinds), keeps_classes=False)
    correlation = np.clip(correlation, 0, _HIGHEST_CORRELATION)
    discounts = 1 - np.sqrt((1 - correlation) / (1 + (sizes - 1) * correlation))
    return IndependentRows(partial(_discounted, codes, discounts), keeps_classes=False)


def _means(cells: Ints, series: Numbers) -> Floats:
    sizes = np.bincount(cells)
    ordered = series[..., np.argsort(cells, kind="stable")]
    return np.add.reduceat(ordered, np.cumsum(sizes) - sizes, axis=-1) / sizes


def _discounted(codes: Ints, discounts: Floats, series: Numbers) -> Floats:
    return series - (discounts * _means(codes, series))[..., codes]


def _differences(codes: Ints, kinds: Ints, series: Numbers) -> Floats:
    """Helmert contrasts: each row against those before it in its group.

    Signs alternate, or a difference that all sets share would pass for an intercept.
    """
    order = np.lexsort((kinds, codes))
    ordered = series[..., order].astype(np.float64)
    starts = np.searchsorted(codes[order], codes[order])
    before = np.cumsum(ordered, axis=-1) - ordered
    counts = np.arange(len(order)) - starts
    differences = (before - before[..., starts] - counts * ordered)[..., counts > 0]
    counts = counts[counts > 0]
    return differences / np.sqrt(counts * (counts + 1)) * (-1.0) ** np.arange(len(counts))
