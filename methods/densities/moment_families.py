"""Families of distributions, each fixed by a mean and a standard deviation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from scipy.optimize.elementwise import find_root
from scipy.special import gammaln

from fanfold.methods.common.arrays import Floats


@dataclass(frozen=True)
class Family:
    distribution: Any
    """From scipy.stats."""
    parameters: Callable[[Floats, Floats], tuple[Any, ...]]
    """From (mean, SD): its shapes, then its location and scale."""
    lowest: float = -np.inf
    highest: float = np.inf

    def admits(self, mean: Floats, sd: Floats) -> Any:
        """No distribution on an interval has more variance than this (Bhatia and Davis 2000)."""
        return sd**2 < (self.highest - mean) * (mean - self.lowest)


def _shifted_and_scaled(distribution: Any) -> Family:
    def parameters(mean: Floats, sd: Floats) -> tuple[Any, ...]:
        scale = sd / distribution.std()
        return mean - scale * distribution.mean(), scale

    return Family(distribution, parameters)


def _power_family(distribution: Any, log_moment: Callable[[Floats], Floats], most: float) -> Family:
    """A fixed variable, with this `log_moment` of each order, raised to a power below `most`."""

    def excess(power: Floats, target: Floats) -> Floats:
        return log_moment(2 * power) - 2 * log_moment(power) - target

    def parameters(mean: Floats, sd: Floats) -> tuple[Any, ...]:
        power = find_root(excess, (0.0, most * (1 - 1e-12)), args=(np.log1p((sd / mean) ** 2),)).x
        return 1 / power, 0, mean / np.exp(log_moment(power))

    return Family(distribution, parameters, lowest=0)


def _gamma(mean: Floats, sd: Floats) -> tuple[Any, ...]:
    return (mean / sd) ** 2, 0, sd**2 / mean


def _inverse_gamma(mean: Floats, sd: Floats) -> tuple[Any, ...]:
    shape = (mean / sd) ** 2 + 2
    return shape, 0, mean * (shape - 1)


def _log_normal(mean: Floats, sd: Floats) -> tuple[Any, ...]:
    variance = np.log1p((sd / mean) ** 2)
    return np.sqrt(variance), 0, mean * np.exp(-variance / 2)


def _beta(mean: Floats, sd: Floats) -> tuple[Any, ...]:
    size = mean * (1 - mean) / sd**2 - 1
    return mean * size, (1 - mean) * size, 0, 1


FAMILIES = {
    "normal": _shifted_and_scaled(stats.norm),
    "logistic": _shifted_and_scaled(stats.logistic),
    "rayleigh": _shifted_and_scaled(stats.rayleigh),
    "gumbel": _shifted_and_scaled(stats.gumbel_r),
    "mirrored_gumbel": _shifted_and_scaled(stats.gumbel_l),
    "exponential": _shifted_and_scaled(stats.expon),
    "gamma": Family(stats.gamma, _gamma, lowest=0),
    "inverse_gamma": Family(stats.invgamma, _inverse_gamma, lowest=0),
    "log_normal": Family(stats.lognorm, _log_normal, lowest=0),
    "log_logistic": _power_family(stats.fisk, lambda k: gammaln(1 + k) + gammaln(1 - k), 0.5),
    "weibull": _power_family(stats.weibull_min, lambda k: gammaln(1 + k), 50),
    "inverse_weibull": _power_family(stats.invweibull, lambda k: gammaln(1 - k), 0.5),
    "beta": Family(stats.beta, _beta, lowest=0, highest=1),
}
