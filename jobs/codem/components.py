"""The jobs that choose covariates and fit the component models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from fanfold.jobs.codem.fitting import ConvergedFit, fit_mixed, fit_process
from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.responses import ModelledQuantity, Observations
from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.small_areas.covariate_sets import CovariateSet
from fanfold.methods.small_areas.space_time import smooth_residuals


class Smoothing(Enum):
    NONE = "none"
    PROCESS = "Gaussian process"
    SPACE_TIME = "space-time and Gaussian process"


@dataclass(frozen=True)
class Component:
    response: ModelledQuantity
    covariates: CovariateSet
    smoothing: Smoothing


@dataclass(frozen=True)
class Library:
    """The sets of covariates of each response. Each set is fitted with each kind of smoothing."""

    sets: Mapping[ModelledQuantity, Sequence[CovariateSet]]

    @property
    def responses(self) -> list[ModelledQuantity]:
        return list(self.sets)

    @property
    def components(self) -> list[Component]:
        return [
            Component(response, covariates, smoothing)
            for response, sets in self.sets.items()
            if response is not ModelledQuantity.ALL_CAUSES
            for covariates in sets
            for smoothing in Smoothing
        ]

    @property
    def widest(self) -> int:
        """The most components that one response has."""
        return len(Smoothing) * max(map(len, self.sets.values()))

    def covariates(self, response: ModelledQuantity) -> list[int]:
        return sorted({covariate for members in self.sets[response] for covariate in members})


@dataclass(frozen=True)
class KnockOut:
    """Rows of the table."""

    hidden: Mask
    predicted: Mask


@dataclass(frozen=True)
class CovariateInputs:
    panel: MortalityPanel
    responses: Sequence[ModelledQuantity]


@dataclass(frozen=True)
class ComponentInputs:
    panel: MortalityPanel
    library: Library
    splits: Sequence[KnockOut]

    @property
    def longest(self) -> int:
        return max(int(split.predicted.sum()) for split in self.splits)


def weigh_covariates(
    inputs: CovariateInputs, job: int, _: np.random.Generator
) -> dict[str, Floats]:
    """The covariates' normal equations for one response, with all else integrated out.

    They come from the Gaussian process: a mixed model counts every age and year as fresh
    evidence, and so finds nearly any covariate significant.
    """
    count = inputs.panel.covariates.shape[-1]
    smoothed = fit_process(inputs.panel, inputs.responses[job], range(count))
    covariance = np.linalg.inv(smoothed.process.information)
    slopes = (covariance @ smoothed.process.evidence(smoothed.observed))[-count:, 0]
    information = np.linalg.inv(covariance[-count:, -count:])
    return {"information": information, "evidence": information @ slopes}


def fit_components(inputs: ComponentInputs, job: int, _: np.random.Generator) -> dict[str, Floats]:
    """All the components of one response, on one split. They share the process's variances."""
    library = inputs.library
    number, position = divmod(job, len(library.responses))
    split, response = inputs.splits[number], library.responses[position]
    panel = inputs.panel.hiding(split.hidden)
    observations = Observations.of(panel, response)
    smoothed = fit_process(panel, response, library.covariates(response))

    cell = panel.cell[split.predicted]
    linked = observations.crude + smoothed.fit.expected.ravel()[cell]
    variance = smoothed.fit.variance.ravel()[cell]
    slope = observations.log_slope(linked)
    log_values = np.zeros((library.widest, inputs.longest), dtype=np.float32)
    sets = [] if response is ModelledQuantity.ALL_CAUSES else library.sets[response]
    for index, covariates in enumerate(sets):
        means = _means(panel, observations, smoothed, covariates, library.covariates(response))
        for offset, smoothing in enumerate(Smoothing):
            values = observations.log_value(observations.crude + means[smoothing].ravel()[cell])
            log_values[index * len(Smoothing) + offset, : len(cell)] = values

    noise = smoothed.fit.dispersion * slope**2
    padding = (0, inputs.longest - len(cell))
    return {
        "log_values": log_values,
        "centre": np.pad(observations.log_value(linked), padding),
        "variance": np.pad(variance * slope**2, padding),
        "noise": np.pad(noise, padding),
        "slope": np.pad(slope, padding),
        "precision": smoothed.process.precision,
        "kernel_variances": smoothed.fit.kernel_variances,
    }


def _means(
    panel: MortalityPanel,
    observations: Observations,
    smoothed: ConvergedFit,
    covariates: CovariateSet,
    candidates: list[int],
) -> dict[Smoothing, Floats]:
    fit, process = smoothed.fit, smoothed.process
    mixed = fit_mixed(panel, observations, covariates, fit.dispersion, start=fit.expected)
    mean_offset = observations.mean_offset(observations.crude + fit.expected, fit.variance)
    borrowed = _borrowed(panel, smoothed.observed[..., 0] + mean_offset - mixed, process.precision)
    always = panel.strata + 1
    effects = np.array([*range(always), *(always + candidates.index(each) for each in covariates)])
    columns = np.concatenate([smoothed.observed, smoothed.observed - borrowed[..., None]], axis=-1)
    means = process.mean(columns, effects) + mean_offset[..., None]
    return {
        # A mixed model is ranked on hidden cells only, so it is not trusted where there are data.
        Smoothing.NONE: np.where(process.precision > 0, means[..., 0], mixed),
        Smoothing.PROCESS: means[..., 0],
        Smoothing.SPACE_TIME: borrowed + means[..., 1],
    }


def _borrowed(panel: MortalityPanel, residuals: Floats, precision: Floats) -> Floats:
    """The residuals, smoothed over space, time and age."""
    place = (panel.location, *np.divmod(panel.stratum, panel.ages))
    grids = np.zeros((2, panel.locations, panel.sexes, panel.ages, len(panel.years)))
    grids[0][place], grids[1][place] = residuals, precision
    return smooth_residuals(grids[0], grids[1], panel.parents, panel.years)[place]
