"""A Gaussian process over space and, optionally, time, plus a regression on given terms.

The process is carried by a bounded number of knots. With a knot at every site it is exact. With
fewer, what the knots miss at a site counts as that site's own variation (FITC: Snelson and
Ghahramani 2006), so the intervals do not shrink for it.

`places` is rows × [spatial coordinates, time], and `terms` is rows × regression terms.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.spatial.distance import cdist

from fanfold.methods.common.arrays import Floats, Mask

EARTH_RADIUS_KM = 6371.0
MOST_KNOTS = 600
_CELLS_IN_CACHE = 16_000


@dataclass(frozen=True)
class Kernel:
    """A constant plus spatial terms, each of which may decay exponentially over time."""

    level: float
    """The variance of the intercept."""
    variances: Floats
    lengths: Floats
    smooth: Mask
    """Whether each term is a squared exponential. The others are Matérn 3/2."""
    decay_rates: Floats
    """Per unit of time. 0 for a pattern that lasts."""
    term_variances: Floats
    """Of the regression coefficients."""
    nugget: float
    """The variance of a site's own departure from the field."""

    @property
    def variance(self) -> float:
        return self.level + float(self.variances.sum())

    def correlations(self, places: Floats, others: Floats) -> Iterator[Floats]:
        """Places × others, for each spatial term."""
        distances = cdist(places[:, :-1], others[:, :-1])
        shapes = list(zip(self.lengths, self.smooth, strict=True))
        over_space = {shape: _correlation(distances / shape[0], shape[1]) for shape in set(shapes)}
        over_time = {
            rate: np.exp(-rate * np.abs(places[:, -1:] - others[:, -1]))
            for rate in np.unique(self.decay_rates[self.decay_rates > 0])
        }
        for shape, rate in zip(shapes, self.decay_rates, strict=True):
            yield over_space[shape] * over_time[rate] if rate else over_space[shape]

    def covariance(self, places: Floats, others: Floats) -> Floats:
        covariance = np.full((len(places), len(others)), self.level, dtype=np.float64)
        step = _CELLS_IN_CACHE // len(others)
        for start in range(0, len(places), step):
            rows = slice(start, start + step)
            correlations = self.correlations(places[rows], others)
            for variance, correlation in zip(self.variances, correlations, strict=True):
                covariance[rows] += variance * correlation
        return covariance

    def root(self, knots: Floats) -> Floats:
        """The Cholesky factor of the prior covariance of [values at the knots, coefficients]."""
        root = np.linalg.cholesky(self.covariance(knots, knots) + 1e-6 * np.eye(len(knots)))
        return block_diag(root, np.diag(np.sqrt(self.term_variances)))

    def cross_covariance(self, places: Floats, terms: Floats, knots: Floats) -> Floats:
        """Rows × [values at the knots, coefficients]."""
        return np.hstack([self.covariance(places, knots), terms * self.term_variances])

    def prior_variance(self, terms: Floats) -> Floats:
        """Of each row, without the nugget."""
        return self.variance + terms**2 @ self.term_variances

    def loadings(self, places: Floats, terms: Floats, knots: Floats) -> tuple[Floats, Floats]:
        """Independent standard normals × rows, and each row's remaining variance."""
        covariance = self.cross_covariance(places, terms, knots)
        loadings = solve_triangular(self.root(knots), covariance.T, lower=True, check_finite=False)
        missed = self.prior_variance(terms) - np.einsum("kp,kp->p", loadings, loadings)
        return loadings, self.nugget + np.maximum(missed, 0)


def _correlation(distances: Floats, smooth: bool) -> Floats:
    if smooth:
        return np.exp(-np.minimum(distances**2 / 2, 50))
    scaled = np.sqrt(3) * distances
    return (1 + scaled) * np.exp(-scaled)


@dataclass(frozen=True)
class Field:
    """The posterior. Its arrays are indexed as `Kernel.cross_covariance` is."""

    kernel: Kernel
    knots: Floats
    coefficients: Floats
    """Times the cross-covariance, these give the posterior mean."""
    reduction: Floats
    """The quadratic form by which the data lower the prior variance."""

    @classmethod
    def of(cls, kernel: Kernel, knots: Floats, mean: Floats, precision: Floats) -> "Field":
        """From the posterior of the standard normals that `Kernel.loadings` multiply."""
        identity = np.eye(len(mean))
        whiten = solve_triangular(kernel.root(knots), identity, lower=True)
        reduction = whiten.T @ (identity - np.linalg.inv(precision)) @ whiten
        return cls(kernel, knots, whiten.T @ mean, reduction)

    def predict(self, places: Floats, terms: Floats) -> tuple[Floats, Floats]:
        """The mean and variance at new sites, their own variation included."""
        covariance = self.kernel.cross_covariance(places, terms, self.knots)
        explained = np.einsum("pk,pk->p", covariance @ self.reduction, covariance)
        variance = np.maximum(self.kernel.prior_variance(terms) - explained, 0)
        return covariance @ self.coefficients, variance + self.kernel.nugget


def on_globe(degrees: Floats) -> Floats:
    """From longitude and latitude to kilometres in three dimensions, which have no date line."""
    longitude, latitude = np.radians(degrees).T
    ring = np.cos(latitude)
    directions = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    return EARTH_RADIUS_KM * np.column_stack(directions)


def spreads(places: Floats) -> tuple[float, float]:
    """The root mean square distance from the centre, in space and in time; 1 if there is none."""
    space = places[:, :-1]
    distances = np.linalg.norm(space - np.median(space, axis=0), axis=1)
    # A few sites with mistyped coordinates must not set the scale of the map.
    distances = np.minimum(distances, 3 * np.quantile(distances, 0.9) or np.inf)
    return float(np.mean(distances**2) ** 0.5) or 1.0, float(places[:, -1].std()) or 1.0


def choose_knots(places: Floats) -> Floats:
    """Every site or, if they are too many, each in turn the farthest from those chosen."""
    sites = np.unique(places, axis=0)
    if len(sites) <= MOST_KNOTS:
        return sites
    space, time = spreads(sites)
    # Prevalence usually differs more across a study's area than across its years.
    scaled = sites / np.append(np.full(sites.shape[1] - 1, space), 5 * time)
    chosen, gaps = [0], np.full(len(sites), np.inf)
    while len(chosen) < MOST_KNOTS:
        gaps = np.minimum(gaps, ((scaled - scaled[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(gaps.argmax()))
    return sites[chosen]
