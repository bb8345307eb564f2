"""Deaths in an epidemic, a disaster or a war: kept out of the fit, and counted as registered."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.small_areas.hierarchy import sum_by

PRIOR_DEATHS = 2
"""For each row of a shock: the weight of the usual pattern over its places, ages and sexes."""


@dataclass(frozen=True)
class Shocks:
    rows: Ints
    shock: Ints
    """Of each of those rows, numbered from 0."""
    deaths: Floats
    exposure: Floats

    def draw_rates(self, usual: Floats, generator: np.random.Generator) -> Floats:
        """Rows × draws, given the draws of their usual rates.

        A shock's total has the posterior of a Poisson mean, and is shared out by a Dirichlet.
        """
        count = self.shock.max() + 1

        def shares(values: Floats) -> Floats:
            return values / sum_by(self.shock, values, count)[self.shock]

        sizes = np.bincount(self.shock)[self.shock, None]
        prior = PRIOR_DEATHS * sizes * shares(usual * self.exposure[:, None])
        registered = np.bincount(self.shock, self.deaths)[:, None]
        totals = generator.gamma(registered + 0.5, size=(count, usual.shape[1]))
        deaths = totals[self.shock] * shares(generator.gamma(self.deaths[:, None] + prior))
        return np.minimum(deaths / self.exposure[:, None], 1)
