"""Errors on hidden rows, ranks, and the weights that ψ makes of them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy
from scipy.stats import rankdata

from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.small_areas.count_ranges import range_moments

PSI_GRID = np.array([1.1, 1.15, 1.2, 1.3, 1.5, 2, 3])
ERROR_FLOOR = 0.01
"""A row's weight is 1 / (1 / expected deaths + this): above 100 deaths, rows count about alike."""


@dataclass(frozen=True)
class HiddenRows:
    """Hidden rows, in the order of the table."""

    deaths: Floats
    """Of a suppressed count, its mean within its range."""
    population: Floats
    typical: Floats
    """The components' median count. It sets each row's weight, the same for all of them."""
    earlier: Ints
    later: Ints
    """With `earlier`: pairs of rows in consecutive years of one series."""

    @classmethod
    def of(cls, panel: MortalityPanel, rows: Mask, rates: Floats) -> "HiddenRows":
        cell, population = panel.cell[rows], panel.exposure[rows]
        order = np.argsort(cell, kind="stable")
        follows = (np.diff(cell[order]) == 1) & (panel.year[rows][order][1:] > 0)
        typical = np.median(rates, axis=0) * population
        deaths, _ = range_moments(typical, panel.deaths[rows], panel.deaths_width[rows])
        return cls(deaths, population, typical, order[:-1][follows], order[1:][follows])

    @property
    def variance(self) -> Floats:
        return 1 / self.typical + ERROR_FLOOR

    def rmse(self, rates: Floats) -> float:
        """Of the log rate. A negative binomial deviance is that square, and is defined at zero."""
        deaths, expected, size = self.deaths, rates * self.population, 1 / ERROR_FLOOR
        deviance = xlogy(deaths, deaths / expected) - (deaths + size) * np.log(
            (deaths + size) / (expected + size)
        )
        return float(np.sqrt(max(2 * deviance.sum(), 0) / (1 / self.variance).sum()))

    def trend(self, rates: Floats) -> float:
        """The RMSE of the relative change from one year to the next; 0 if no two are hidden."""
        if not len(self.earlier):
            return 0.0
        errors = (self.deaths - rates * self.population) / self.typical
        weights = 1 / (self.variance[self.earlier] + self.variance[self.later])
        squares = (errors[self.later] - errors[self.earlier]) ** 2
        return float(np.sqrt(np.average(squares, weights=weights)))

    def deviance(self, rates: Floats) -> float:
        """The mean Poisson deviance."""
        deaths, expected = self.deaths, rates * self.population
        return float(2 * np.mean(xlogy(deaths, deaths / expected) - deaths + expected))

    def errors(self, rates: Floats) -> Floats:
        """Models × [RMSE, trend]."""
        return np.array([(self.rmse(model), self.trend(model)) for model in rates])


def ranks_of(errors: Floats) -> Ints:
    """From 1, by RMSE plus trend over the knock-outs. `errors` is knock-outs × components × 2."""
    return rankdata(errors.sum(axis=(0, 2)), method="ordinal").astype(np.int64)


def psi_weights(ranks: Ints, psi: float) -> Floats:
    """ψ^(N − rank), normalised."""
    weights = psi ** (1.0 - ranks)
    return weights / weights.sum()


def ensembles(ranks: Ints, rates: Floats) -> Floats:
    """The rates for each ψ of the grid."""
    return np.array([psi_weights(ranks, psi) for psi in PSI_GRID]) @ rates


def share_draws(weights: Floats, draws: int) -> Ints:
    """Whole draws for each component, by largest remainder."""
    shares = np.floor(weights * draws).astype(np.int64)
    shares[np.argsort(shares - weights * draws, kind="stable")[: draws - shares.sum()]] += 1
    return shares
