"""q-values from the knockoff+ filter, whose control of the false discovery rate is a theorem."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fanfold.errors import InputError
from fanfold.jobs.cbda.adaptive.finalists import CHAINS_PER_JOB, chain_draws, chain_job_seconds
from fanfold.jobs.cbda.adaptive.steps import Step
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.basis import expand
from fanfold.methods.selection.credit import marginal_evidence
from fanfold.methods.selection.discoveries import feature_correlations, near_copies
from fanfold.methods.selection.effect_sizes import nuisance_design
from fanfold.methods.selection.knockoffs import (
    fixed_x_knockoffs,
    knockoff_q_values,
    lasso_statistics,
    model_x_knockoffs,
)
from fanfold.methods.selection.null_model import NullModel, null_model
from fanfold.methods.selection.posterior import sample_posterior
from fanfold.methods.selection.terms import Candidates, filled_basis
from fanfold.pipeline.stage import Arrays, Output

_MOST_COLUMNS = 3000
_MOST_ROWS, _MOST_CELLS = 50_000, 2_000_000
_CHAINS = 4


def check_knockoffs(rows: Rows) -> None:
    if _columns(rows) > _MOST_COLUMNS:
        raise InputError(
            f'cbda.error_control = "knockoffs" takes at most {_MOST_COLUMNS:,} columns, counting '
            f"each category, and the table has {_columns(rows):,}. Remove the setting, or drop "
            "columns without looking at the outcome."
        )


def uses_fixed_x(rows: Rows) -> bool:
    """Fixed-X knockoffs assume nothing of the features, but need a linear model and many rows.

    A table with blanks has no such model: where a true feature is blank, its neighbours stand in.
    """
    spare = min(rows.subjects, _most_rows(rows)) - 2 * _columns(rows)
    if rows.outcome.ordering is None or spare <= 0:
        return False
    rows = rows[:: len(rows) // _most_rows(rows) + 1]
    complete = not np.isnan(rows.columns(np.arange(rows.width))).any()
    return complete and spare >= len(nuisance_design(rows, stratified=False))


def knockoff_seconds(rows: Rows, finalists: int) -> float:
    columns, cases = _columns(rows), min(len(rows), _most_rows(rows))
    chains = _CHAINS / CHAINS_PER_JOB * chain_job_seconds(cases, min(finalists, 2 * columns))
    return 4e-10 * columns**2 * (columns + cases) + chains


def knockoff_step(trainings: Sequence[Rows], settings: Settings) -> Step[tuple[float, int]]:
    dimensions = {"feature": trainings[0].width}
    outputs = {"q_value": Output("float64", dimensions), "group": Output("int32", dimensions)}
    inputs = [(settings.copy_correlation, settings.finalists)] * len(trainings)
    seconds = knockoff_seconds(trainings[0], settings.finalists)
    return Step("knockoffs", 1, _filter, inputs, outputs, seconds)


def _columns(rows: Rows) -> int:
    return int(np.maximum(rows.levels, 1).sum())


def _most_rows(rows: Rows) -> int:
    return min(_MOST_ROWS, _MOST_CELLS // _columns(rows))


def _filter(
    rows: Rows, inputs: tuple[float, int], _: int, generator: np.random.Generator
) -> Arrays:
    copy_correlation, finalists = inputs
    sample = _one_row_per_group(rows, generator)
    # The guarantee needs hypotheses that were fixed without a look at the outcome.
    correlations = feature_correlations(sample, np.arange(rows.width))
    groups = near_copies(correlations, np.zeros(rows.width), copy_correlation)
    units, unit_of = np.unique(groups, return_inverse=True)
    sample = sample.only(units)
    if uses_fixed_x(rows) and not np.isnan(sample.values).any():
        statistics, source = _fixed_x_statistics(sample, generator)
    else:
        statistics, source = _model_x_statistics(null_model(sample), finalists, generator)
    q_values = knockoff_q_values(np.bincount(source, statistics, len(units)))
    return {"q_value": q_values[unit_of], "group": groups}


def _one_row_per_group(rows: Rows, generator: np.random.Generator) -> Rows:
    """Both guarantees are for independent rows."""
    order = generator.permutation(len(rows))
    first = np.sort(np.unique(rows.groups[order], return_index=True)[1])
    return rows[np.sort(order[first[: _most_rows(rows)]])]


def _fixed_x_statistics(rows: Rows, generator: np.random.Generator) -> tuple[Floats, Ints]:
    """The lasso on values as measured, with the nuisances taken out of them and of the outcome."""
    basis = expand(rows, np.arange(rows.width), orders=1)
    measured = rows.values.T[basis.source]
    columns = np.where(rows.levels[basis.source, None] > 0, basis.columns, measured)
    nuisance = nuisance_design(rows, stratified=False)
    both = np.vstack([rows.outcome.working, columns / np.ptp(columns, axis=1, keepdims=True)])
    both -= both @ nuisance.T @ nuisance / len(rows)
    kept = both[1:].std(axis=1) > 1e-6
    if not kept.any():
        return np.zeros(0), basis.source[kept]
    design = both[1:][kept].T
    knockoffs = fixed_x_knockoffs(design, generator, "equi", nuisance[:-1].T)
    return lasso_statistics(design, knockoffs, both[:1], generator), basis.source[kept]


def _model_x_statistics(
    null: NullModel, finalists: int, generator: np.random.Generator
) -> tuple[Floats, Ints]:
    """Each column's probability in the joint model, less that of its knockoff."""
    basis, _ = filled_basis(null.rows, np.arange(null.rows.width), orders=1)
    basis = null.adjusted_basis(basis)
    basis = basis.only(np.flatnonzero(basis.columns.any(axis=1)))
    design, width = basis.columns.T.astype(np.float64), len(basis.source)
    if not width or not len(null.residuals):
        return np.zeros(width), basis.source
    # A knockoff takes its column's own values, or ties and blanks would give the original away.
    drawn = null.adjusted(model_x_knockoffs(design, generator, "equi").T).T
    ranks = drawn.argsort(axis=0).argsort(axis=0)
    knockoffs = np.take_along_axis(np.sort(design, axis=0), ranks, axis=0)
    order = generator.permutation(2 * width)
    null = replace(null, rows=null.rows.holding(np.hstack([design, knockoffs])[:, order]))
    both = null.adjusted_basis(expand(null.rows, np.arange(2 * width)))
    evidence = marginal_evidence(both, 2 * width, null.residuals[None], null.freedom)[:, 0]
    best = np.argsort(-evidence, kind="stable")[: 2 * finalists]
    draws = chain_draws(null.size, len(best))
    posterior = sample_posterior(null, Candidates(best, 2 * width), _CHAINS, draws, generator)
    probabilities = np.zeros(2 * width)
    probabilities[order[best]] = posterior.draws.mean(axis=0)
    return probabilities[:width] - probabilities[width:], basis.source
