"""Turning the rows of repeated subjects into rows that a likelihood may treat as independent."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.basis import outcome_contrasts
from fanfold.methods.resampling import dense_codes

# With this share of rows in groups of one outcome, the outcome belongs to the subject.
_SETTLED = 0.8
_HIGHEST_CORRELATION = 0.9


@dataclass(frozen=True)
class IndependentRows:
    """A linear map of the rows: the mean of each cell, or each row less part of its cell's mean."""

    cells: Ints
    discounts: Floats | None = None
    """How much of its cell's mean each row loses. With none, each cell becomes one row."""

    def apply(self, series: Floats) -> Floats:
        """Maps the last axis."""
        sizes = np.bincount(self.cells)
        if len(sizes) == len(self.cells):
            return series
        ordered = series[..., np.argsort(self.cells, kind="stable")]
        means = np.add.reduceat(ordered, np.cumsum(sizes) - sizes, axis=-1) / sizes
        return means if self.discounts is None else series - self.discounts * means[..., self.cells]


def independent_rows(outcome: Numbers, classes: int, groups: Ints) -> IndependentRows:
    """Averages a subject's rows if the outcome is the subject's, else removes a random intercept.

    The second is generalised least squares (Fuller and Battese 1973).
    """
    codes = dense_codes(groups)
    sizes = np.bincount(codes)
    if len(sizes) == len(codes):
        return IndependentRows(codes)
    kinds = np.unique(outcome, return_inverse=True)[1]
    _, first, cells = np.unique(codes * len(codes) + kinds, return_index=True, return_inverse=True)
    settled = np.bincount(codes[first])[codes] == 1
    correlation = _intraclass_correlation(outcome_contrasts(outcome, classes), codes)
    # A rare class leaves most groups with one outcome by chance, which is no reason to average.
    if settled.mean() >= _SETTLED and (correlation > 0.5 or settled[sizes[codes] > 1].all()):
        return IndependentRows(cells)
    correlation = min(correlation, _HIGHEST_CORRELATION)
    discounts = 1 - np.sqrt((1 - correlation) / (1 + (sizes - 1) * correlation))
    return IndependentRows(codes, discounts[codes])


def _intraclass_correlation(contrasts: Floats, codes: Ints) -> float:
    """One less the variance within groups over the whole variance, and no less than zero."""
    sizes = np.bincount(codes)
    within = sum(1 - (np.bincount(codes, column) ** 2 / sizes).sum() for column in contrasts)
    ratio = within / max(len(contrasts), 1) * (len(codes) - 1) / (len(codes) - len(sizes))
    return float(max(1 - ratio, 0))
