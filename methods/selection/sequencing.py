"""What tests on sequencing counts need beyond each row's total. The values are log2(1 + CPM)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.basis import expand, normalised
from fanfold.methods.selection.credit import marginal_evidence
from fanfold.methods.selection.null_model import NullModel, null_model

# Size factors come from up to this many cells, of features that nearly every row has.
_REFERENCE_CELLS, _COMMON, _FEWEST_COMMON = 2_000_000, 0.9, 20
_PRIOR_COUNT = 0.5
# A smaller median total is that of shares or percentages, and no number of reads.
_FEWEST_READS = 200
# The χ² at which the outcome is taken to be related to depth.
_RELATED = 5.0


def with_size_factors(rows: Rows) -> Rows:
    """Counts over a median of ratios (Anders and Huber 2010), with edgeR's half a read added.

    The total follows a few abundant features, whose changes would show in all the others. The
    factors come from all the rows, so they are for tests and not for prediction.
    """
    if rows.count_tables is None or not rows.depth.shape[1]:
        return rows
    tables = range(rows.depth.shape[1])
    factors = np.column_stack([_log_factors(rows, rows.count_tables == each) for each in tables])
    totals = np.exp(rows.depth)
    priors = np.where(np.nanmedian(totals, axis=0) > _FEWEST_READS, 1e6 * _PRIOR_COUNT / totals, 1)
    table = _Rescaled(rows, priors, factors)
    depth = np.where(priors == 1, rows.depth, rows.depth + np.log(2) * factors)
    return replace(rows, table=table, positions=np.arange(len(rows)), depth=depth)


@dataclass(frozen=True)
class _Rescaled:
    rows: Rows
    priors: Floats
    log_factors: Floats

    def take(self, columns: Any, rows: Any) -> Floats:
        assert self.rows.count_tables is not None
        columns = np.arange(self.rows.width) if columns is None else columns
        values, tables = self.rows[rows].columns(columns), self.rows.count_tables[columns]
        cells = np.ix_(rows, tables[tables >= 0])
        per_million = np.exp2(values[:, tables >= 0]) - 1
        values[:, tables >= 0] = np.log2(per_million + self.priors[cells]) - self.log_factors[cells]
        return values


def _log_factors(rows: Rows, counted: Mask) -> Floats:
    features = np.flatnonzero(counted)
    values = rows.columns(features[:: len(features) * len(rows) // _REFERENCE_CELLS + 1])
    values = values[:, (values > 0).mean(axis=0) >= _COMMON]
    if values.shape[1] < _FEWEST_COMMON:
        return np.zeros(len(rows))
    logs = np.ma.masked_where(~(values > 0), values)
    return np.ma.median(logs - logs.mean(axis=0), axis=1).filled(0)


def null_without_depth(rows: Rows) -> NullModel | None:
    """If the outcome is related to depth, the null model in which a finding must hold as well.

    Adjusting for depth removes the zeros of shallow samples. But where one arm was sequenced less
    deeply, a sample of that arm with an ordinary depth must be a rich one, and the adjustment then
    ties the outcome to every feature that goes with richness (collider bias).
    """
    if not rows.depth.shape[1]:
        return None
    null = null_model(replace(rows, depth=rows.depth[:, :0]))
    known = ~np.isnan(rows.depth.T)
    depth = np.where(known, rows.depth.T, 0)
    depth -= known * depth.sum(axis=1, keepdims=True) / np.maximum(known.sum(1, keepdims=True), 1)
    squares = (null.adjusted(normalised(depth).astype(np.float32)) @ null.residuals.T) ** 2
    return null if null.freedom * squares.max(initial=0) > _RELATED else None


def holds_without_depth(rows: Rows, features: Ints) -> Floats:
    """The probability, from even odds, that each feature is associated in that model too."""
    null = null_without_depth(rows)
    if null is None:
        return np.ones(len(features))
    basis = null.adjusted_basis(expand(null.rows, features))
    return expit(marginal_evidence(basis, len(features), null.residuals[None], null.freedom)[:, 0])
