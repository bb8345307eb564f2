"""Fitting one response: the mixed model, and the nested Gaussian process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.responses import ModelledQuantity, Observations
from fanfold.methods.common.arrays import Floats
from fanfold.methods.small_areas.hierarchy import sum_by
from fanfold.methods.small_areas.mixed_model import MixedDesign, MixedFit, fit_mixed_model
from fanfold.methods.small_areas.nested_process import NestedProcess, outer_sum, time_kernels

RIDGE = 1 / 3**2
"""Fixed effects have a prior SD of 3 on the log scale, which keeps an age with no deaths finite."""
FIRST_VARIANCE = 0.1**2
PRIOR_VARIANCE = 0.06**2
PRIOR_FREEDOM = 0.02
"""A variance's prior is worth this many observations: enough to keep it from collapsing to 0."""
LONGEST_STEP = 1.5
PILOT_SERIES = 800
"""In a larger panel, this many series settle the variances before all are used."""
MOST_STEPS = 40


@dataclass(frozen=True)
class ProcessFit:
    """Arrays are series × years, on the scale of the link, less the crude rate."""

    expected: Floats
    """The link of the expected rate: `Observations.mean_offset` above the process's mean."""
    variance: Floats
    kernel_variances: Floats
    """Tiers (the whole panel first, series last) × the terms of `time_kernels`."""
    dispersion: float


@dataclass(frozen=True)
class ConvergedFit:
    """A converged fit, with the normal approximation that it rests on."""

    fit: ProcessFit
    process: NestedProcess
    observed: Floats
    """The working response of each cell, as one column."""


def fit_mixed(
    panel: MortalityPanel,
    observations: Observations,
    covariates: Sequence[int],
    dispersion: float,
    start: Floats | None = None,
) -> Floats:
    """Series × years: the linear predictor less the crude rate, by penalised quasi-likelihood."""
    series, years = panel.shape
    everywhere = MixedDesign(
        np.repeat(panel.stratum, years),
        panel.strata,
        _slopes(panel, covariates).reshape(series * years, -1),
        np.repeat(panel.location, years),
        panel.parents,
    )
    cell = observations.cell
    if not len(cell):
        return np.zeros(panel.shape)
    design = replace(
        everywhere,
        stratum=everywhere.stratum[cell],
        covariates=everywhere.covariates[cell],
        location=everywhere.location[cell],
    )
    linear = np.zeros(len(cell)) if start is None else start.ravel()[cell]
    fit: MixedFit | None = None
    for _ in range(MOST_STEPS):
        working = observations.working(observations.crude + linear, dispersion)
        fit = fit_mixed_model(design, linear + working.residual, working.weight, RIDGE, fit)
        step = fit.predict(design) - linear
        linear = linear + step.clip(-LONGEST_STEP, LONGEST_STEP)
        if np.abs(step).max() < 0.03:
            break
    assert fit is not None
    return fit.predict(everywhere).reshape(panel.shape)


def fit_process(
    panel: MortalityPanel, response: ModelledQuantity, covariates: Sequence[int]
) -> ConvergedFit:
    observations = Observations.of(panel, response)
    mixed = fit_mixed(panel, observations, covariates, FIRST_VARIANCE)
    dispersion = 0.5 if response is ModelledQuantity.COUNTS else FIRST_VARIANCE
    fit = ProcessFit(mixed, np.zeros_like(mixed), FIRST_VARIANCE * _terms_used(panel), dispersion)
    with_data = np.unique(observations.cell // len(panel.years))
    if len(with_data) <= 2 * PILOT_SERIES:
        return _converge(panel, observations, covariates, fit, tolerance=0.005)

    # Golden-ratio steps sample the series evenly. A fixed stride could pick one age every time.
    spread = np.arange(PILOT_SERIES) * (np.sqrt(5) - 1) / 2 % 1
    kept = np.unique(with_data[(spread * len(with_data)).astype(int)])
    pilot = panel.only_series(kept)
    offset = observations.crude - (few := Observations.of(pilot, response)).crude
    begun = replace(fit, expected=mixed[kept] + offset, variance=fit.variance[kept])
    settled = _converge(pilot, few, covariates, begun, tolerance=0.01).fit
    fit = replace(settled, expected=mixed, variance=fit.variance)
    return _converge(panel, observations, covariates, fit, tolerance=0.05)


def process_design(panel: MortalityPanel, covariates: Sequence[int]) -> Floats:
    """Series × years × [strata, year, covariates]."""
    strata = np.eye(panel.strata)[panel.stratum, None]
    intercepts = np.broadcast_to(strata, (*panel.shape, panel.strata))
    return np.concatenate([intercepts, _slopes(panel, covariates)], axis=-1)


def condition(
    panel: MortalityPanel, design: Floats, kernel_variances: Floats, precision: Floats
) -> NestedProcess:
    parents = [np.zeros(1, dtype=np.int64), *panel.parents, panel.location]
    kernels = np.tensordot(kernel_variances, time_kernels(panel.years), axes=1)
    return NestedProcess(parents, kernels, precision, design, RIDGE)


def _slopes(panel: MortalityPanel, covariates: Sequence[int]) -> Floats:
    year = (panel.years - panel.years.mean()) / (panel.years.std() or 1.0)
    trend = np.broadcast_to(year[:, None], (*panel.shape, 1))
    return np.concatenate([trend, panel.covariates[..., list(covariates)]], axis=-1)


def _terms_used(panel: MortalityPanel) -> Floats:
    """A yearly shock that only one series feels cannot be told from error in its data."""
    units = np.array([1, *map(len, panel.parents), len(panel.location)])
    used = np.ones((len(units), len(time_kernels(panel.years))))
    used[:, 0] = units < units[-1]
    return used


def _converge(
    panel: MortalityPanel,
    observations: Observations,
    covariates: Sequence[int],
    fit: ProcessFit,
    tolerance: float,
) -> ConvergedFit:
    """Steps until the fit moves by less than `tolerance` of its own standard deviation."""
    design = process_design(panel, covariates)
    for _ in range(MOST_STEPS):
        before, fit = fit, _step(panel, observations, design, fit).fit
        moved = (fit.expected - before.expected) ** 2
        moved += (fit.variance**0.5 - before.variance**0.5) ** 2
        if np.mean(moved / fit.variance) < tolerance**2:
            break
    return _step(panel, observations, design, fit)


def _step(
    panel: MortalityPanel, observations: Observations, design: Floats, fit: ProcessFit
) -> ConvergedFit:
    """One step of reweighted least squares, and one of REML for the variances."""
    cell = observations.cell
    working = observations.working(observations.crude + fit.expected.ravel()[cell], fit.dispersion)
    precision = sum_by(cell, working.weight, panel.cells).reshape(panel.shape)
    process = condition(panel, design, fit.kernel_variances, precision)
    uncertainty = process.uncertainty()

    # Matching the counts to the expected rate, not to the median, keeps sparse rates unbiased.
    mean_offset = observations.mean_offset(observations.crude + fit.expected, uncertainty.variance)
    response = (fit.expected - mean_offset).ravel()[cell] + working.residual
    total = sum_by(cell, working.weight * response, panel.cells).reshape(panel.shape)
    observed = (total / np.where(precision > 0, precision, 1))[..., None]
    fitted = process.mean(observed)

    terms = time_kernels(panel.years)
    squares = np.array([outer_sum(scores) for scores in process.scores(observed - fitted)])
    kernel_variances = _updated(
        fit.kernel_variances,
        np.einsum("tij,kij->tk", squares, terms),
        np.einsum("tij,kij->tk", uncertainty.score_covariances, terms),
    )
    scores = working.weight * (response - fitted.ravel()[cell])
    expected = working.weight - working.weight**2 * uncertainty.variance.ravel()[cell]
    dispersion = _updated(
        np.array(fit.dispersion), working.excess @ scores**2, working.excess @ expected
    )
    # The rate and its variance are updated together, so a full step overshoots where data are few.
    step = (fitted[..., 0] + mean_offset - fit.expected) / (1 + uncertainty.variance / 4)
    moved = fit.expected + step.clip(-LONGEST_STEP, LONGEST_STEP)
    updated = ProcessFit(moved, uncertainty.variance, kernel_variances, float(dispersion))
    return ConvergedFit(updated, process, observed)


def _updated(variances: Floats, squares: Floats, expected: Floats) -> Floats:
    """The Fellner–Schall step: a term's sum of squares over its degrees of freedom."""
    sum_of_squares = variances**2 * squares + PRIOR_FREEDOM * PRIOR_VARIANCE
    freedom = variances * np.maximum(expected, 0) + PRIOR_FREEDOM
    return np.where(variances > 0, sum_of_squares / freedom, 0.0)
