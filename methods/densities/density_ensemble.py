"""A weighted mixture of families that all have one mean and standard deviation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fanfold.methods.common.arrays import Floats
from fanfold.methods.densities.moment_families import FAMILIES

BISECTIONS = 50


class EnsembleDistribution:
    """A mixture of standard distributions that all have one mean and standard deviation.

    The weights, from a `density` campaign, describe the shape of a measurement. With them, the mean
    and SD of another population give its whole distribution.

    Parameters
    ----------
    weights : mapping of str to float
        The weight of each family, as in `weights.csv` or `summary["shared_weights"]`. They are at
        least 0 and sum to 1. The families are normal, logistic, rayleigh, gumbel, mirrored_gumbel,
        exponential, gamma, inverse_gamma, log_normal, log_logistic, weibull, inverse_weibull and
        beta.
    mean, sd : float or array_like
        Of the whole population, point masses included. Arrays broadcast against the arguments of
        the methods.
    point_masses : mapping of float to float, optional
        The share of people at each of some exact values, as in `summary["point_masses"]`. The
        families describe the other people.

    Attributes
    ----------
    mean, sd : ndarray
        As given, broadcast against each other.

    Raises
    ------
    ValueError
        If a family is unknown, the weights do not sum to 1, or a family with a weight above 0
        cannot have this mean and SD.

    References
    ----------
    Bannick et al. (2020). Ensemble modelling in descriptive epidemiology:
    burden of disease estimation.

    Examples
    --------
    >>> import fanfold
    >>> bmi = fanfold.EnsembleDistribution({"gumbel": 0.7, "gamma": 0.3}, mean=27.1, sd=5.2)
    >>> print(bmi.share_above(30).round(2), bmi.quantile([0.05, 0.95]).round(1))
    0.25 [20.  36.6]

    Four people in ten drink nothing:

    >>> drinks = fanfold.EnsembleDistribution({"gamma": 1}, 6, 8, point_masses={0: 0.4})
    >>> print(drinks.cdf(0), drinks.quantile(0.25))
    0.4 0.0
    """

    def __init__(
        self,
        weights: Mapping[str, float],
        mean: ArrayLike,
        sd: ArrayLike,
        point_masses: Mapping[Any, float] | None = None,
    ) -> None:
        self.mean, self.sd = np.broadcast_arrays(np.asarray(mean, float), np.asarray(sd, float))
        self._masses = {float(value): share for value, share in (point_masses or {}).items()}
        self._rest = 1 - sum(self._masses.values())
        if self._rest <= 0 or min(self._masses.values(), default=0) < 0:
            raise ValueError("The point masses must be at least 0 and sum to less than 1.")
        moments = self._moments_of_the_rest()
        shares = np.array(list(weights.values()))
        if unknown := sorted(set(weights) - set(FAMILIES)):
            raise ValueError(f'"{unknown[0]}" is no family. Use any of: {", ".join(FAMILIES)}.')
        if (shares < 0).any() or not abs(shares.sum() - 1) < 1e-4:
            raise ValueError("The weights must be at least 0 and sum to 1.")
        self._parts = []
        for name, share in zip(weights, shares / shares.sum(), strict=True):
            if share > 0:
                self._check(name, *moments)
                family = FAMILIES[name]
                parameters = family.parameters(*moments)
                self._parts.append((share, family.distribution, parameters))

    def cdf(self, values: ArrayLike) -> Floats:
        """The share of people at or below each value."""
        masses = sum(share * np.greater_equal(values, at) for at, share in self._masses.items())
        return (masses + self._mixed("cdf", values)).clip(0, 1)

    def share_above(self, threshold: ArrayLike) -> Floats:
        """The share of people strictly above each threshold."""
        masses = sum(share * np.less(threshold, at) for at, share in self._masses.items())
        return (masses + self._mixed("sf", threshold)).clip(0, 1)

    def pdf(self, values: ArrayLike) -> Floats:
        """The density at each value. It leaves out the point masses."""
        return self._mixed("pdf", values)

    def quantile(self, probability: ArrayLike) -> Floats:
        """The least value at which `cdf` reaches each probability."""
        probability = np.asarray(probability, float)
        # The point masses lie, at the extremes, all below the quantile or all above it.
        shares = [(probability - 1 + self._rest) / self._rest, probability / self._rest]
        shares = [x.clip(1e-12, 1 - 1e-12) for x in shares] if self._masses else [probability]
        ends = [family.ppf(x, *parameters) for _, family, parameters in self._parts for x in shares]
        ends += [np.full_like(ends[0], at) for at in self._masses]
        low, high = np.min(ends, axis=0), np.max(ends, axis=0)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            below = self.cdf(middle) < probability
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        for at, share in self._masses.items():
            reached = self.cdf(at)
            high = np.where((reached - share < probability) & (probability <= reached), at, high)
        return high

    def _moments_of_the_rest(self) -> tuple[Floats, Floats]:
        if not self._masses:
            return self.mean, self.sd
        offsets = [(share, at - self.mean) for at, share in self._masses.items()]
        shift = -sum(share * offset for share, offset in offsets) / self._rest
        left = self.sd**2 - sum(share * offset**2 for share, offset in offsets)
        return np.asarray(self.mean + shift), np.sqrt(np.maximum(left / self._rest - shift**2, 0))

    def _mixed(self, function: str, values: ArrayLike) -> Floats:
        # Far in a tail, a power or an exponential overflows on its way to the right limit.
        with np.errstate(over="ignore", divide="ignore"):
            parts = [
                share * getattr(family, function)(values, *parameters)
                for share, family, parameters in self._parts
            ]
        return self._rest * np.sum(parts, axis=0)

    def _check(self, name: str, mean: Floats, sd: Floats) -> None:
        wrong = ~(FAMILIES[name].admits(mean, sd) & (sd > 0) & (self.sd > 0))
        if wrong.any():
            mean, sd = self.mean[wrong][0], self.sd[wrong][0]
            masses = " with these point masses" if self._masses else ""
            raise ValueError(
                f"No {name} distribution{masses} has a mean of {mean:g} and an SD of {sd:g}."
            )
