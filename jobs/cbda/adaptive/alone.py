"""Each feature on its own, given the nuisances: its association with the outcome, and its effect.

When many features carry the same information, none is needed given the rest. These tests tell
such a table from one with no signal.
"""

import math
from dataclasses import dataclass

import numpy as np

from fanfold.jobs.cbda.adaptive.steps import UNAFFECTED_BY, at_most
from fanfold.jobs.cbda.association import MOST_IN_A_PIECE, Association, by_feature
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.outcomes.outcome import Contrast
from fanfold.methods.selection.association import association_seconds
from fanfold.methods.selection.basis import in_pieces
from fanfold.methods.selection.effect_sizes import PARTS, effect_sizes, mean_differences
from fanfold.methods.selection.sequencing import with_size_factors
from fanfold.pipeline.stage import Arrays, Output, Run, Stage

MOST_ROWS = 20_000
_JOB_CELLS = 4_000_000
_KEPT = (*UNAFFECTED_BY, "jobs")
_PARTS = (*PARTS, "sd", "difference", "log2_fold_change")
# Positive values that stay under the first and within a ratio of the second may be logarithms.
_LARGEST_LOG, _WIDEST_LOG_RATIO = 30, 8


@dataclass(frozen=True)
class EffectSizes:
    """A term is a numeric feature, or a category against its feature's first one."""

    contrasts: list[Contrast]
    features: Ints
    categories: Ints
    """0 for a numeric feature."""
    parts: dict[str, Floats]
    """Each is terms × contrasts."""


@dataclass(frozen=True)
class _Terms:
    rows: Rows
    features: Ints
    categories: Ints
    places: int


def costs(rows: Rows) -> list[tuple[int, float]]:
    """For the tests and for the effect sizes: the jobs, and the seconds of one."""
    cases, terms = min(len(rows), MOST_ROWS), len(_terms(rows)[0])
    tests, fits = (_pieces(count, cases) for count in (rows.width, terms))
    columns = (
        1 + 3 * (rows.covariates.shape[1] + rows.depth.shape[1]) + 2 * (rows.batch is not None)
    )
    seconds = 5e-8 * cases * terms / fits * columns * len(rows.outcome.responses())
    return [(tests, association_seconds(cases, rows.width / tests)), (fits, seconds)]


def p_values_alone(run: Run, rows: Rows) -> Floats:
    (jobs, seconds), _ = costs(rows)
    tested = at_most(rows, MOST_ROWS, run.generator("association"))
    [results] = run(Association(tested, jobs, math.ceil(rows.width / jobs)).stage(seconds, _KEPT))
    return by_feature(results["p_value"], rows.width)


def estimate_effects(run: Run, rows: Rows) -> EffectSizes:
    _, (jobs, seconds) = costs(rows)
    if len(rows) > MOST_ROWS:
        rows = rows.divided(MOST_ROWS / len(rows), run.generator("effect-sizes"))[0]
    contrasts, (features, categories) = (
        rows.outcome.contrasts(rows.groups, rows.batch),
        _terms(rows),
    )
    found = np.zeros((len(features), 0, len(_PARTS)))
    if contrasts:
        inputs = _Terms(
            with_size_factors(rows), features, categories, math.ceil(len(features) / jobs)
        )
        shape = {"term": inputs.places, "contrast": len(contrasts), "part": _PARTS}
        outputs = {"estimate": Output("float64", shape)}  # type: ignore[arg-type]
        [results] = run(
            Stage("effect-sizes", jobs, _fit, inputs, outputs, seconds, unaffected_by=_KEPT)
        )
        found = np.concatenate(list(results["estimate"]))[: len(features)]
    return EffectSizes(
        contrasts, features, categories, dict(zip(_PARTS, found.transpose(2, 0, 1), strict=True))
    )


def _pieces(count: int, cases: int) -> int:
    return math.ceil(count / min(MOST_IN_A_PIECE, _JOB_CELLS // cases))


def _terms(rows: Rows) -> tuple[Ints, Ints]:
    features = np.repeat(np.arange(rows.width), np.maximum(rows.levels - 1, 1))
    places = np.arange(len(features)) - np.searchsorted(features, features)
    return features, (places + 1) * (rows.levels[features] > 0)


def _fit(inputs: _Terms, job: int, _: np.random.Generator) -> Arrays:
    rows, own = inputs.rows, slice(job * inputs.places, (job + 1) * inputs.places)
    features, categories = inputs.features[own], inputs.categories[own, None]
    contrasts = rows.outcome.contrasts(rows.groups, rows.batch)
    found = np.full((inputs.places, len(contrasts), len(_PARTS)), np.nan)
    if not len(features):
        return {"estimate": found}
    values = np.ascontiguousarray(rows.columns(features).T)
    words = np.flatnonzero(categories)
    compared = (values[words] == 0) | (values[words] == categories[words])
    values[words] = np.where(compared, values[words] > 0, np.nan)
    columns, spreads = np.empty_like(values), np.empty(len(values))
    for piece in in_pieces(len(values), len(rows)):
        columns[piece], spreads[piece] = _standardised(values[piece])
    columns[words], spreads[words] = values[words], np.nan

    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    counts = (
        np.zeros(len(features), bool)
        if rows.count_tables is None
        else rows.count_tables[features] >= 0
    )
    amounts = (lowest > 0) & (highest > np.minimum(_LARGEST_LOG, _WIDEST_LOG_RATIO * lowest))
    amounts &= ~counts
    for contrast, filled in zip(contrasts, found[: len(values)].swapaxes(0, 1), strict=True):
        filled[:, :3], filled[:, 3] = effect_sizes(rows, contrast.regression, columns), spreads
        if contrast.cases is not None:
            filled[:, 4] = spreads * mean_differences(rows, contrast.cases, columns)
            filled[counts, 5] = filled[counts, 4]
            filled[amounts, 5] = mean_differences(rows, contrast.cases, np.log2(values[amounts]))
    return {"estimate": found}


def _standardised(values: Floats) -> tuple[Floats, Floats]:
    """Each row less its mean and over its standard deviation, and that deviation."""
    present = ~np.isnan(values)
    counts, centred = present.sum(axis=1, keepdims=True), np.where(present, values, 0)
    # Scaled first, so that no square overflows.
    scales = np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)
    centred /= scales
    centred -= present * (centred.sum(axis=1, keepdims=True) / np.maximum(counts, 1))
    spreads = np.sqrt(np.einsum("fn,fn->f", centred, centred)[:, None] / np.maximum(counts - 1, 1))
    centred /= np.where(spreads > 1e-14, spreads, np.inf)
    centred[~present] = np.nan
    return centred, (spreads * scales)[:, 0]
