"""Turning the rows of repeated subjects into rows that a likelihood may treat as independent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.basis import spanning, sums_by
from fanfold.methods.selection.serial_correlation import whitening

# With this share of rows in groups of one outcome, the outcome belongs to the subject.
_CONSTANT = 0.8
# Groups whose mean outcomes vary less than this share of what chance gives were matched by design.
_MATCHED = 0.25


@dataclass(frozen=True)
class IndependentRows:
    steps: tuple[Callable[[Floats], Floats], ...]
    """Linear maps of columns × rows, applied in turn. None if the rows are independent."""
    origins: Ints
    """For each new row, an old row of the same subject."""
    keeps_outcomes: bool = False
    """Whether each new row has the outcome of its origin."""
    matched: bool = False

    def __call__(self, columns: Floats) -> Floats:
        for step in self.steps:
            columns = step(columns)
        return np.ascontiguousarray(columns, dtype=np.float32)


def independent_rows(rows: Rows, working: Floats, noise: Floats) -> IndependentRows:
    """One of three maps, by how the outcome varies within groups.

    If it belongs to the subject, a subject's rows are averaged. Otherwise they are whitened, and
    in matched sets only differences within a set are then kept. `working` is the outcome as
    contrasts × rows, and `noise` what the known predictors leave of it.
    """
    groups, sizes = rows.groups, np.bincount(rows.groups)
    if len(sizes) == len(rows):
        return IndependentRows((), np.arange(len(rows)), keeps_outcomes=True)
    kinds = np.unique(rows.outcome.values, axis=0, return_inverse=True)[1].ravel()
    _, first, cells = np.unique(groups * len(rows) + kinds, return_index=True, return_inverse=True)
    constant = np.bincount(groups[first])[groups] == 1
    contrasts = spanning(working)
    sums = sums_by(contrasts.T, groups, len(sizes))
    between = (sums**2 / sizes[:, None]).sum() / max(len(contrasts), 1)
    correlation = 1 - (1 - between) * (len(rows) - 1) / (len(rows) - len(sizes))
    # A rare class leaves most groups with one outcome by chance, which is no reason to average.
    if constant.mean() >= _CONSTANT and (correlation > 0.5 or constant[sizes[groups] > 1].all()):
        return IndependentRows((partial(_means, cells),), first, keeps_outcomes=True)
    matched = between < _MATCHED * (len(sizes) - 1) / (len(rows) - 1)
    whiten = whitening(rows, noise)
    if not matched:
        return IndependentRows((whiten,), np.arange(len(rows)))
    order = np.lexsort((kinds, groups))
    starts = np.searchsorted(groups[order], groups[order])
    origins = order[np.arange(len(rows)) > starts]
    return IndependentRows((whiten, partial(_differences, order, starts)), origins, matched=True)


def _means(cells: Ints, columns: Floats) -> Floats:
    sizes = np.bincount(cells)
    return np.divide(sums_by(columns.T, cells, len(sizes)).T, sizes.astype(np.float32))


def _differences(order: Ints, starts: Ints, columns: Floats) -> Floats:
    """Helmert contrasts: each row against those before it in its group.

    Signs alternate, or a difference that all sets share would pass for an intercept.
    """
    ordered = columns[:, order].astype(np.float64)
    before = np.cumsum(ordered, axis=1) - ordered
    counts = np.arange(len(order)) - starts
    differences: Floats = (before - before[:, starts] - counts * ordered)[:, counts > 0]
    counts = counts[counts > 0]
    scales: Floats = np.resize([1.0, -1.0], len(counts)) / np.sqrt(counts * (counts + 1.0))
    return differences * scales
