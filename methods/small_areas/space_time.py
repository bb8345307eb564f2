"""CODEm's smoother of residuals over space, time and age."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats
from fanfold.methods.small_areas.hierarchy import Parents, ancestors, sum_by

PRIOR_WEIGHT = 1.0
"""Of a residual of zero, so that a tier with next to no deaths says next to nothing."""


@dataclass(frozen=True)
class Bandwidths:
    omega: float = 1.0
    """Age: a weight of exp(−ω × steps apart)."""
    lambda_: float = 0.7
    """Time: larger is smoother."""
    zeta: float = 0.9
    """Space: the share that a tier keeps of what the tiers below it leave."""


WITH_DATA = Bandwidths()
WITHOUT_DATA = Bandwidths(lambda_=2.0, zeta=0.7)


def smooth_residuals(
    residuals: Floats, precision: Floats, parents: Parents, years: Floats
) -> Floats:
    """Both arrays are locations × sexes × ages × years; precision is 0 where there are no data."""
    has_data = precision.any(axis=(2, 3), keepdims=True)
    near, far = (
        _smooth(residuals, precision, parents, years, bandwidths)
        for bandwidths in (WITH_DATA, WITHOUT_DATA)
    )
    return np.where(has_data, near, far)


def time_weights(years: Floats, lambda_: float) -> Floats:
    """Target years × source years."""
    apart = np.abs(years[:, None] - years)
    return (1 - (apart / (apart.max(axis=1, keepdims=True) + 1)) ** lambda_) ** 3


def _smooth(
    residuals: Floats, precision: Floats, parents: Parents, years: Floats, bandwidths: Bandwidths
) -> Floats:
    ages = np.arange(residuals.shape[2])
    by_age = np.exp(-bandwidths.omega * np.abs(ages[:, None] - ages))
    by_time = time_weights(years, bandwidths.lambda_).T
    sums = np.stack([by_age @ part @ by_time for part in (residuals * precision, precision)], 1)
    observed = precision.any(axis=(2, 3), keepdims=True).astype(float)

    total, shares = np.zeros_like(residuals), np.zeros_like(observed)
    sums_below, observed_below = np.zeros_like(sums), np.zeros_like(observed)
    for tier, unit in enumerate(ancestors(parents)):
        sums_within = sum_by(unit, sums, unit.max() + 1)[unit]
        observed_within = sum_by(unit, observed, unit.max() + 1)[unit]
        share = (1 - bandwidths.zeta) ** tier * (bandwidths.zeta if tier < len(parents) else 1)
        present = share * (observed_within > observed_below)
        added = sums_within - sums_below
        total += present * added[:, 0] / (added[:, 1] + PRIOR_WEIGHT)
        shares += present
        sums_below, observed_below = sums_within, observed_within
    return total / np.where(shares > 0, shares, 1)
