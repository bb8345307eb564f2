"""The jobs that draw rates and deaths, jointly over all rows, from the weighted components."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fanfold.jobs.codem.components import Library
from fanfold.jobs.codem.fitting import condition, process_design
from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.predictions import Predictions, drawn_deaths, drawn_rates
from fanfold.jobs.codem.responses import ModelledQuantity
from fanfold.jobs.codem.settings import DRAWS_PER_JOB
from fanfold.jobs.codem.shocks import Shocks
from fanfold.methods.common.arrays import Floats, Ints, Numbers

DRAWS_AT_ONCE = 25


@dataclass(frozen=True)
class DrawInputs:
    panel: MortalityPanel
    shocks: Shocks
    parts: sparse.csr_array
    """Rows of the table × rows of the panel that they add up."""
    library: Library
    predictions: Predictions
    expected: Floats
    """The ensemble's rate in each row of the panel."""
    fitted: Mapping[str, Floats]
    """Each response's `precision`, `kernel_variances` and `slope`."""
    component: Ints
    """Of each draw, in order, so that a job seldom needs more than one response."""


def draw_estimates(
    inputs: DrawInputs, job: int, generator: np.random.Generator
) -> dict[str, Numbers]:
    """Every draw is about the ensemble's mean, with the errors of its own component's process.

    About their own means, the few draws of a poor component would decide the ends of intervals.
    """
    component = inputs.component[job * DRAWS_PER_JOB : (job + 1) * DRAWS_PER_JOB]
    panel, predictions, shocks = inputs.panel, inputs.predictions, inputs.shocks
    exposure = np.where(panel.completeness > 0, panel.exposure, panel.population)
    rates, deaths = np.zeros((2, len(exposure), DRAWS_PER_JOB), dtype=np.float32)
    for position in np.unique(predictions.response[component]):
        own = predictions.response[component] == position
        response = inputs.library.responses[position]
        deviations = _deviations(inputs, response, int(own.sum()), generator)
        if response is ModelledQuantity.CAUSE_FRACTION:
            deviations += _deviations(
                inputs, ModelledQuantity.ALL_CAUSES, int(own.sum()), generator
            )
        centre, variance, noise = (
            each[position, :, None]
            for each in (predictions.centre, predictions.variance, predictions.noise)
        )
        drawn = drawn_rates(inputs.expected[:, None], centre, variance, deviations, generator)
        if len(shocks.rows):
            drawn[shocks.rows] = shocks.draw_rates(drawn[shocks.rows], generator)
        rates[:, own], deaths[:, own] = drawn, drawn_deaths(drawn, exposure, noise, generator)
    if inputs.parts.shape[0] > len(rates):
        people = (panel.population + 1e-9)[:, None]
        total = inputs.parts @ people
        total[total == 0] = np.nan
        rates, deaths = inputs.parts @ (people * rates) / total, inputs.parts @ deaths + 0 * total
    return {"rate": rates, "deaths": deaths, "component": component}


def _deviations(
    inputs: DrawInputs, response: ModelledQuantity, count: int, generator: np.random.Generator
) -> Floats:
    """Rows × draws, on the log scale."""
    panel, position = inputs.panel, inputs.library.responses.index(response)
    fitted = {name: values[position] for name, values in inputs.fitted.items()}
    design = process_design(panel, inputs.library.covariates(response))
    process = condition(panel, design, fitted["kernel_variances"], fitted["precision"])
    batches = [
        process.deviations(design, min(DRAWS_AT_ONCE, count - start), generator).astype(np.float32)
        for start in range(0, count, DRAWS_AT_ONCE)
    ]
    deviations = np.concatenate(batches, axis=-1).reshape(panel.cells, count)
    return deviations[panel.cell] * fitted["slope"][:, None]
