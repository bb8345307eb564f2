"""What the fitted components say about some rows of the table."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fanfold.jobs.codem.components import Library
from fanfold.jobs.codem.responses import ModelledQuantity
from fanfold.methods.common.arrays import Floats, Ints

GATHERED = ("log_values", "centre", "variance", "noise")


@dataclass(frozen=True)
class Predictions:
    rates: Floats
    """Components × rows: the expected rate."""
    response: Ints
    """For each component, the process that gives its errors: a position in the next three."""
    centre: Floats
    """Responses × rows: the log rate by the process with all of the response's covariates."""
    variance: Floats
    """Responses × rows: of that log rate."""
    noise: Floats
    """Responses × rows: the squared relative error of a count, beyond Poisson."""


def gather(library: Library, fitted: Mapping[str, Floats], rows: int) -> Predictions:
    """`fitted` holds the outputs of one split's jobs. Cause fractions become rates here."""
    responses = library.responses
    log_values, centre, variance, noise = (fitted[name][..., :rows].copy() for name in GATHERED)
    if ModelledQuantity.CAUSE_FRACTION in responses:
        fraction, envelope = map(
            responses.index, (ModelledQuantity.CAUSE_FRACTION, ModelledQuantity.ALL_CAUSES)
        )
        log_values[fraction] += centre[envelope]
        for each in (centre, variance, noise):
            each[fraction] += each[envelope]
    response = np.array([responses.index(each.response) for each in library.components])
    within = np.arange(len(response)) - np.searchsorted(response, response)
    rates = np.exp(log_values[response, within].clip(max=0))
    # A quasi-Poisson variance is too small for the largest counts, which decide every total.
    response[response == responses.index(ModelledQuantity.COUNTS)] = responses.index(
        ModelledQuantity.LOG_RATE
    )
    return Predictions(rates, response, centre, variance, noise)


def drawn_rates(
    expected: Floats,
    centre: Floats,
    variance: Floats,
    deviations: Floats,
    generator: np.random.Generator,
) -> Floats:
    """Rows × draws of log-normal rates whose mean is the ensemble's, `expected`.

    `deviations` are the errors of a process, with this `variance`, about its own `centre`. The
    distance from there to the ensemble counts as a further error, which all rows share.
    """
    apart = np.log(expected) - centre
    errors = deviations + apart * generator.standard_normal(deviations.shape[1])
    return np.minimum(expected * np.exp(errors - (variance + apart**2) / 2), 1)


def drawn_deaths(
    rates: Floats, population: Floats, noise: Floats, generator: np.random.Generator
) -> Floats:
    """The counts that a source might record. `noise` broadcasts against rows × draws of rates."""
    errors = generator.gamma(1 / noise, noise, rates.shape)
    people = population[:, None]
    return np.minimum(generator.poisson(people * rates * errors), people)
