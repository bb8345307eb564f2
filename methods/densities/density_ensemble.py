"""A weighted mixture of families that all have one mean and standard deviation."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from fanfold.methods.arrays import Floats
from fanfold.methods.densities.moment_families import FAMILIES

BISECTIONS = 50


class EnsembleDistribution:
    """The distribution that a density campaign's weights give to a mean and an SD.

    `weights` maps families to weights, as in `weights.csv`. The mean and the SD may be arrays,
    which broadcast against the arguments of the methods.
    """

    def __init__(self, weights: Mapping[str, float], mean: ArrayLike, sd: ArrayLike) -> None:
        self.mean, self.sd = np.broadcast_arrays(np.asarray(mean, float), np.asarray(sd, float))
        shares = np.array(list(weights.values()))
        if unknown := sorted(set(weights) - set(FAMILIES)):
            raise ValueError(f'"{unknown[0]}" is no family. Use any of: {", ".join(FAMILIES)}.')
        if (shares < 0).any() or not abs(shares.sum() - 1) < 1e-4:
            raise ValueError("The weights must be at least 0 and sum to 1.")
        self._parts = []
        for name, share in zip(weights, shares / shares.sum(), strict=True):
            if share > 0:
                self._check(name)
                family = FAMILIES[name]
                parameters = family.parameters(self.mean, self.sd)
                self._parts.append((share, family.distribution, parameters))

    def cdf(self, values: ArrayLike) -> Floats:
        return self._mixed("cdf", values).clip(0, 1)

    def share_above(self, threshold: ArrayLike) -> Floats:
        return self._mixed("sf", threshold).clip(0, 1)

    def pdf(self, values: ArrayLike) -> Floats:
        return self._mixed("pdf", values)

    def quantile(self, probability: ArrayLike) -> Floats:
        ends = [family.ppf(probability, *parameters) for _, family, parameters in self._parts]
        low, high = np.min(ends, axis=0), np.max(ends, axis=0)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            below = self.cdf(middle) < np.asarray(probability)
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return high

    def _mixed(self, function: str, values: ArrayLike) -> Floats:
        # Far in a tail, a power or an exponential overflows on its way to the right limit.
        with np.errstate(over="ignore", divide="ignore"):
            parts = [
                share * getattr(family, function)(values, *parameters)
                for share, family, parameters in self._parts
            ]
        return np.sum(parts, axis=0)

    def _check(self, name: str) -> None:
        wrong = ~(FAMILIES[name].admits(self.mean, self.sd) & (self.sd > 0))
        if wrong.any():
            mean, sd = self.mean[wrong][0], self.sd[wrong][0]
            raise ValueError(f"No {name} distribution has a mean of {mean:g} and an SD of {sd:g}.")
