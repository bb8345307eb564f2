"""Covariates, batch and sequencing depth as the columns of a regression."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.preparation.design import Preparation, fit_preparation

_ROWS_PER_KNOT = 25
_FEWEST_KNOTS, _MOST_KNOTS = 3, 7


@dataclass(frozen=True)
class Splines:
    """Restricted cubic splines: straight beyond the outer knots (Harrell 2015, section 2.4)."""

    columns: Ints
    knots: Floats
    """Terms × (the term's own knot, the last but one, the last)."""
    centre: Floats
    slope: Floats
    spread: Floats

    def __call__(self, design: Floats) -> Floats:
        """The curved terms alone, each uncorrelated with its column and of unit variance."""
        lines = design[:, self.columns]
        return (_cubics(lines, self.knots) - self.centre - self.slope * lines) / self.spread


def fit_splines(design: Floats, numeric: Mask) -> Splines:
    """`design` is centred. A column with few distinct values gets few knots, or none."""
    count = int(np.clip(len(design) // _ROWS_PER_KNOT + 2, _FEWEST_KNOTS, _MOST_KNOTS))
    outer = 0.1 if count == _FEWEST_KNOTS else 0.05
    columns, terms = [], []
    for column in np.flatnonzero(numeric):
        knots = np.unique(design[:, column])
        if len(knots) > count:
            knots = np.unique(np.quantile(design[:, column], np.linspace(outer, 1 - outer, count)))
        columns += [column] * len(knots[:-2])
        terms += [(knot, *knots[-2:]) for knot in knots[:-2]]
    chosen, knots = np.array(columns, dtype=np.intp), np.reshape(terms, (-1, 3))
    lines = design[:, chosen]
    cubics = _cubics(lines, knots)
    centre = cubics.mean(axis=0)
    slope = (lines * cubics).sum(axis=0) / np.maximum((lines**2).sum(axis=0), 1e-12)
    spread = (cubics - slope * lines).std(axis=0)
    return Splines(chosen, knots, centre, slope, np.where(spread > 1e-9, spread, np.inf))


def _cubics(lines: Floats, knots: Floats) -> Floats:
    own, penultimate, last = knots.T
    first, second, third = (np.maximum(lines - knot, 0) ** 3 for knot in knots.T)
    return first - (second * (last - own) - third * (penultimate - own)) / (last - penultimate)


def covariate_preparation(values: Floats, levels: Ints) -> Preparation:
    """A blank covariate sits at its median, with an indicator of its own where blanks occur."""
    return fit_preparation(values, levels, indicated=np.isnan(values).sum(axis=0) > 0)


def batch_columns(batch: Ints | None, rows: int) -> Floats:
    """A centred indicator for each batch that occurs."""
    if batch is None:
        return np.zeros((rows, 0))
    indicators = batch[:, None] == np.unique(batch)
    return indicators - indicators.mean(axis=0)


def adjustment_columns(rows: Rows) -> Floats:
    """Rows × centred columns that span the covariates and the depth, curved, and the batches.

    The columns need not be independent. The outcome plays no part in them.
    """
    values = np.hstack([rows.covariates, rows.depth])
    levels = np.append(rows.covariate_levels, np.zeros(rows.depth.shape[1], dtype=np.int64))
    preparation = covariate_preparation(values, levels)
    design = preparation.apply(values)
    curves = fit_splines(design, preparation.numeric)(design)
    return np.hstack([design, curves, batch_columns(rows.batch, len(rows))])
