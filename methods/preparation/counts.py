"""Sequencing counts of unequal depth. Each row is normalised by its own total, and by no other."""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask


def log_per_million(values: Floats, tables: Ints, totals: Floats) -> Floats:
    """In place. `tables` gives each column's table of counts, or −1, and `totals` is rows × tables.

    A row with no reads at all says nothing, and becomes blank.
    """
    counted = tables >= 0
    shares = values[:, counted] / np.where(totals > 0, totals, np.nan)[:, tables[counted]]
    values[:, counted] = np.log2(1 + 1e6 * np.maximum(shares, 0))
    return values


def per_million(values: Floats, counted: Mask) -> None:
    """In place: the `counted` columns, from log counts per million to counts per million."""
    values[:, counted] = np.exp2(values[:, counted]) - 1


def log_depth(totals: Floats) -> Floats:
    """Rounded, so that the totals of relative abundances do not differ by rounding error alone."""
    return np.log(np.where(totals > 0, totals, np.nan)).round(2)


def normalised(values: Floats, tables: Ints) -> tuple[Floats, Floats]:
    """A copy in log counts per million, and the depths. `values` holds every count."""
    totals = np.zeros((len(values), tables.max(initial=-1) + 1))
    for table in range(totals.shape[1]):
        totals[:, table] = np.nansum(values[:, tables == table], axis=1)
    return log_per_million(values.copy(), tables, totals), log_depth(totals)
