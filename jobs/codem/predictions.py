"""What the fitted components say about some rows of the table."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fanfold.jobs.codem.components import Library
from fanfold.jobs.codem.responses import Response
from fanfold.methods.arrays import Floats, Ints

GATHERED = ("log_values", "centre", "variance", "noise")
LEAST_KEPT = 0.5
FARTHEST_SD = 1.5


@dataclass(frozen=True)
class Predictions:
    rates: Floats
    """Components × rows: the expected rate."""
    response: Ints
    """Each component's position in the next three."""
    centre: Floats
    """Responses × rows: the log rate by the process with all of the response's covariates."""
    variance: Floats
    """Responses × rows: of that log rate."""
    noise: Floats
    """Responses × rows: the squared relative error of a count, beyond Poisson."""

    def variance_kept(self, weights: Floats) -> Floats:
        """Responses × rows: the share of `variance` that each component's own draws should have.

        The ensemble's squared error is that variance plus its squared distance from `centre`. The
        spread between the components already gives the draws a part of this.
        """
        logs = np.log(self.rates)
        mean = weights @ logs
        # A far component with few draws adds much to the variance, but little to the percentiles.
        between = weights @ np.minimum(
            (logs - mean) ** 2, FARTHEST_SD**2 * self.variance[self.response]
        )
        kept = 1 - (between - (mean - self.centre) ** 2) / self.variance
        return kept.clip(LEAST_KEPT, 1).astype(np.float32)


def gather(library: Library, fitted: Mapping[str, Floats], rows: int) -> Predictions:
    """`fitted` holds the outputs of one split's jobs. Cause fractions become rates here."""
    responses = library.responses
    log_values, centre, variance, noise = (fitted[name][..., :rows].copy() for name in GATHERED)
    if Response.CAUSE_FRACTION in responses:
        fraction, envelope = map(responses.index, (Response.CAUSE_FRACTION, Response.ALL_CAUSES))
        log_values[fraction] += centre[envelope]
        for each in (centre, variance, noise):
            each[fraction] += each[envelope]
    response = np.array([responses.index(each.response) for each in library.components])
    within = np.arange(len(response)) - np.searchsorted(response, response)
    rates = np.exp(log_values[response, within].clip(max=0))
    return Predictions(rates, response, centre, variance, noise)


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
