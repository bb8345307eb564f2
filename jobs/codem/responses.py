"""The likelihoods, as working responses for weighted least squares.

No logarithm is ever taken of a count, so a zero is data like any other.
"""

from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy.special import expit, log_expit, logit

from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.small_areas.count_ranges import range_moments

LEAST_INFORMATION = 1e-3
"""Of a suppressed count, as a share of what the count itself would give."""


class ModelledQuantity(Enum):
    LOG_RATE = "log rate"
    """Error beyond Poisson is constant on the log scale: a negative binomial variance."""
    COUNTS = "counts"
    """Error beyond Poisson is in proportion to the count: a quasi-Poisson variance."""
    CAUSE_FRACTION = "logit cause fraction"
    ALL_CAUSES = "all causes"
    """The log rate that turns a cause fraction into a rate. It is no component itself."""


@dataclass(frozen=True)
class WorkingResponse:
    """The likelihood of each row, as a normal one about the present fit."""

    residual: Floats
    weight: Floats
    excess: Floats
    """The variance that a unit of dispersion adds."""


@dataclass(frozen=True)
class Observations:
    response: ModelledQuantity
    cell: Ints
    events: Floats
    """Of a suppressed count, the least that it may be."""
    width: Floats
    exposure: Floats

    @classmethod
    def of(cls, panel: MortalityPanel, response: ModelledQuantity) -> "Observations":
        events, width, exposure = panel.deaths, panel.deaths_width, panel.exposure
        if response is ModelledQuantity.ALL_CAUSES:
            events, width = panel.all_deaths, panel.all_deaths_width
        elif response is ModelledQuantity.CAUSE_FRACTION:
            exposure = np.where(panel.all_deaths_width > 0, np.nan, panel.all_deaths)
            width = np.minimum(width, exposure - events)
        used = ~np.isnan(events) & (exposure > 0)
        return cls(response, panel.cell[used], events[used], width[used], exposure[used])

    @property
    def crude(self) -> float:
        """The pooled rate or fraction, on the scale of the link."""
        share = (self.events.sum() + self.width.sum() / 2 + 0.5) / (self.exposure.sum() + 1)
        return float(
            logit(share) if self.response is ModelledQuantity.CAUSE_FRACTION else np.log(share)
        )

    def working(self, linked: Floats, dispersion: float) -> WorkingResponse:
        """`linked` is the link of each row's expected rate or fraction."""
        if self.response is ModelledQuantity.CAUSE_FRACTION:
            expected = self.exposure * expit(linked)
            information = expected * expit(-linked)
        else:
            expected = information = self.exposure * np.exp(linked)
        excess = (
            1 / information if self.response is ModelledQuantity.COUNTS else np.ones_like(linked)
        )
        # A range has the score of its conditional mean, and loses its conditional variance.
        events, unknown = range_moments(expected, self.events, self.width)
        information = information * np.maximum(1 - unknown / expected, LEAST_INFORMATION)
        weight = 1 / (1 / information + dispersion * excess)
        return WorkingResponse((events - expected) / information, weight, excess)

    def mean_offset(self, linked: Floats, variance: Floats) -> Floats:
        """How far the link of the expected value lies above a normal predictor's mean."""
        if self.response is ModelledQuantity.CAUSE_FRACTION:
            fraction = expit(linked)
            # The logistic-normal mean: exact for a rare cause, and bounded as the variance grows.
            return (0.5 - fraction) * variance / (1 + variance * fraction * (1 - fraction))
        return variance / 2

    def log_value(self, linked: Floats) -> Floats:
        return log_expit(linked) if self.response is ModelledQuantity.CAUSE_FRACTION else linked

    def log_slope(self, linked: Floats) -> Floats:
        """The derivative of `log_value`."""
        return (
            expit(-linked)
            if self.response is ModelledQuantity.CAUSE_FRACTION
            else np.ones_like(linked)
        )
