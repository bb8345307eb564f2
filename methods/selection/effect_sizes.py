"""Each feature's effect, from an unpenalised regression on it and the nuisances."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, stdtrit

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.outcomes.regressions import Regression
from fanfold.methods.preparation.adjustment import adjustment_columns
from fanfold.methods.selection.basis import sums_by

PARTS = ("slope", "margin", "proportional_hazards_p")
_CELLS_AT_ONCE = 60_000
_MOST_STEPS = 40
# It only keeps a nuisance that separates the classes from making the information singular.
_RIDGE = 1e-8


def effect_sizes(rows: Rows, regression: Regression, columns: Floats) -> Floats:
    """Columns × `PARTS`. The slope ± the margin is a 95% interval.

    `columns` is columns × rows, and each fit leaves out the rows where its column is NaN. With
    repeated subjects the interval is cluster-robust. A slope that has no finite estimate is
    infinite, with no margin.
    """
    nuisance = nuisance_design(rows, regression.is_stratified)
    start = _fit(regression, np.zeros((1, len(rows))), nuisance, np.zeros(len(nuisance) + 1))[0][0]
    step = max(_CELLS_AT_ONCE // (len(rows) * (len(nuisance) + 1)), 4)
    groups = rows.groups if rows.subjects < len(rows) else None
    return np.vstack(
        [
            _estimates(regression, columns[at : at + step], nuisance, start, groups)
            for at in range(0, len(columns), step)
        ]
    )


def mean_differences(rows: Rows, cases: Mask, columns: Floats) -> Floats:
    """For each column, its mean among the cases less that among the others, given the nuisances."""
    design = np.vstack([cases, nuisance_design(rows, stratified=False)])
    ridge, present = _RIDGE * np.eye(len(design)), ~np.isnan(columns)
    products = np.where(present, columns, 0) @ design.T
    differences = products @ np.linalg.inv(design @ design.T + ridge)[0]
    for column in np.flatnonzero(~present.all(axis=1)):
        known = design[:, present[column]]
        weights = np.linalg.inv(known @ known.T + ridge)[0]
        # It must be at least as precise as a comparison of one row with one other.
        differences[column] = weights @ products[column] if weights[0] <= 2 else np.nan
    return differences


def nuisance_design(rows: Rows, stratified: bool) -> Floats:
    """Independent columns × rows, of unit variance. The intercept is last, if there is one."""
    rows = replace(rows, batch=None) if stratified else rows
    design = np.zeros((0, len(rows)))
    if rows.adjusted:
        _, roots, axes = np.linalg.svd(adjustment_columns(rows).T, full_matrices=False)
        design = axes[roots > 1e-6] * np.sqrt(len(rows))
    return design if stratified else np.vstack([design, np.ones(len(rows))])


def _estimates(
    regression: Regression, columns: Floats, nuisance: Floats, start: Floats, groups: Ints | None
) -> Floats:
    slopes, inverse, finished = _fit(regression, columns, nuisance, start)
    used, design = _design(columns, nuisance)
    scores = (slopes[:, None] @ design)[:, 0]
    variances, freedom = inverse[:, 0, 0], np.full(len(columns), np.inf)
    # A column that is constant, or one of the nuisances, has no effect of its own.
    identified = variances < 0.01 / _RIDGE
    if groups is not None:
        variances, freedom = _robust(regression, scores, used, design, inverse, groups)
    elif regression.is_linear:
        freedom = np.maximum(used.sum(axis=1) - design.shape[1], 1)
        residuals = regression.contributions(scores, used, np.ones_like(scores))
        variances = variances * (residuals**2).sum(axis=1) / freedom
    margins = np.sqrt(np.abs(variances)) * stdtrit(freedom, 0.975)
    trends = chdtrc(1, regression.time_trends(scores, used, design, inverse))
    estimates = np.column_stack([slopes[:, 0], margins, trends])
    estimates[~(finished & identified)] = np.nan
    separated = (np.abs(slopes[:, 0]) > 0.1) & ~(finished & identified)
    estimates[separated, 0] = np.copysign(np.inf, slopes[separated, 0])
    return estimates


def _design(columns: Floats, nuisance: Floats) -> tuple[Mask, Floats]:
    used = ~np.isnan(columns)
    design = np.empty((len(columns), len(nuisance) + 1, columns.shape[1]))
    design[:, 0], design[:, 1:] = np.where(used, columns, 0), nuisance
    return used, design


def _fit(
    regression: Regression, columns: Floats, nuisance: Floats, start: Floats
) -> tuple[Floats, Floats, Mask]:
    """By Newton's method: the slopes, the inverse of their information, and which converged."""
    used, design = _design(columns, nuisance)
    slopes, ridge = np.tile(start, (len(columns), 1)), _RIDGE * np.eye(len(start))
    inverse = np.empty((len(columns), *ridge.shape))
    scores, going = np.tile(start[1:] @ nuisance, (len(columns), 1)), np.arange(len(columns))
    for _ in range(_MOST_STEPS):
        residuals, curvatures, information = regression.derivatives(scores, used, design)
        gradients = design @ residuals[:, :, None]
        inverse[going] = np.linalg.inv(information + ridge)
        steps = (inverse[going] @ gradients)[:, :, 0]
        if regression.is_linear:
            return slopes + steps, inverse, np.ones(len(columns), dtype=bool)
        changes = (steps[:, None] @ design)[:, 0]
        # A long step may overshoot. This damping is Bach's (2010), for self-concordant losses.
        # Rows that are left out, or fitted perfectly and moving further that way, cannot.
        risky = used & ((curvatures > 1e-4) | (residuals * changes < 0))
        reach = np.maximum(np.abs(changes * risky).max(axis=1, keepdims=True) - 1, 1e-9)
        damping = np.log1p(reach) / reach
        slopes[going] += damping * steps
        scores = scores + damping * changes
        moving = ((steps * gradients[:, :, 0]).sum(axis=1) > 1e-4) | (np.abs(steps[:, 0]) > 1e-3)
        if not moving.all():
            going, scores, used, design = (each[moving] for each in (going, scores, used, design))
        if not len(going):
            break
    return slopes, inverse, ~np.isin(np.arange(len(columns)), going)


def _robust(
    regression: Regression,
    scores: Floats,
    used: Mask,
    design: Floats,
    inverse: Floats,
    groups: Ints,
) -> tuple[Floats, Floats]:
    """Sandwich variances by subject, with a correction and degrees of freedom for leverage."""
    influence, count = (inverse[:, :1] @ design)[:, 0], groups.max() + 1
    sums = sums_by(regression.contributions(scores, used, influence).T, groups, count)
    curvatures = regression.derivatives(scores, used, design).curvatures
    leverages = sums_by((curvatures * influence**2).T, groups, count)
    leverages /= np.maximum(leverages.sum(axis=0), 1e-300)
    variances = (sums**2 / np.maximum(1 - leverages, 0.01)).sum(axis=0)
    return variances, np.maximum(1 / np.maximum((leverages**2).sum(axis=0), 1e-9) - 1, 1)
