"""What the fitted components say about some rows of the table."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fanfold.jobs.codem.components import Library, Smoothing
from fanfold.jobs.codem.responses import Response
from fanfold.methods.arrays import Floats, Ints


@dataclass(frozen=True)
class Predictions:
    rates: Floats
    """Components × rows: the expected rate."""
    response: Ints
    """Each component's position in the next two."""
    variance: Floats
    """Responses × rows: of the log rate."""
    noise: Floats
    """Responses × rows: the squared relative error of a count, beyond Poisson."""


def gather(library: Library, fitted: Mapping[str, Floats], rows: int) -> Predictions:
    """`fitted` holds the outputs of one split's jobs. Cause fractions become rates here."""
    responses = library.responses
    log_values, variance, noise = (
        fitted[name][..., :rows].copy() for name in ("log_values", "variance", "noise")
    )
    if Response.CAUSE_FRACTION in responses:
        fraction, envelope = map(responses.index, (Response.CAUSE_FRACTION, Response.ALL_CAUSES))
        log_values[fraction] += log_values[envelope, list(Smoothing).index(Smoothing.PROCESS)]
        variance[fraction] += variance[envelope]
        noise[fraction] += noise[envelope]
    response = np.array([responses.index(each.response) for each in library.components])
    within = np.arange(len(response)) - np.searchsorted(response, response)
    return Predictions(np.exp(log_values[response, within].clip(max=0)), response, variance, noise)


def drawn_rates(expected: Floats, variance: Floats, deviations: Floats) -> Floats:
    """Rows × draws of log-normal rates that have this mean."""
    return np.minimum(expected * np.exp(deviations - variance / 2), 1)


def drawn_deaths(
    rates: Floats, population: Floats, noise: Floats, generator: np.random.Generator
) -> Floats:
    """The counts that a source might record. `noise` broadcasts against rows × draws of rates."""
    errors = generator.gamma(1 / noise, noise, rates.shape)
    people = population[:, None]
    return np.minimum(generator.poisson(people * rates * errors), people)
