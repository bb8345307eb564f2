"""A Gaussian process over space and, optionally, time, carried by a bounded number of knots.

With a knot at every site it is exact. With fewer, what the knots miss at a site counts as that
site's own variation (FITC: Snelson and Ghahramani 2006), so the intervals do not shrink for it.
`places` is rows × [spatial coordinates, time].
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from fanfold.methods.arrays import Floats
from fanfold.methods.small_areas.matern import matern

EARTH_RADIUS_KM = 6371.0
MOST_KNOTS = 600
LEVEL_VARIANCE = 1.0
"""Of the intercept, on the scale of log odds."""
SCALE_RATIO = 6.0


@dataclass(frozen=True)
class Kernel:
    """Two Matérn terms, `SCALE_RATIO` apart in length, times an exponential decay over time."""

    near_variance: float
    far_variance: float
    length: float
    """Of the near term."""
    nugget: float
    """The variance of a site's own departure from the field."""
    duration: float = 1.0

    @property
    def variance(self) -> float:
        return LEVEL_VARIANCE + self.near_variance + self.far_variance

    def between(self, places: Floats, others: Floats) -> Floats:
        apart = cdist(places[:, :-1], others[:, :-1]) / self.length
        field = self.near_variance * matern(apart) + self.far_variance * matern(apart / SCALE_RATIO)
        if others[:, -1].any():
            field *= np.exp(-np.abs(places[:, -1:] - others[:, -1]) / self.duration)
        return LEVEL_VARIANCE + field

    def loadings(self, places: Floats, knots: Floats, root: Floats) -> tuple[Floats, Floats]:
        """Knots × places, on independent standard normals; and each place's remaining variance."""
        covariance = self.between(places, knots).T
        loadings = solve_triangular(root, covariance, lower=True, check_finite=False)
        missed = self.variance - np.einsum("kp,kp->p", loadings, loadings)
        return loadings, self.nugget + np.maximum(missed, 0)

    def root(self, knots: Floats) -> Floats:
        return np.linalg.cholesky(self.between(knots, knots) + 1e-6 * np.eye(len(knots)))


@dataclass(frozen=True)
class Field:
    kernel: Kernel
    knots: Floats
    coefficients: Floats
    """With covariances to the knots, these give the posterior mean."""
    reduction: Floats
    """Knots × knots: the quadratic form by which the data lower the prior variance."""

    @classmethod
    def of(cls, kernel: Kernel, knots: Floats, mean: Floats, precision: Floats) -> "Field":
        """From the posterior of the standard normals that `Kernel.loadings` multiply."""
        identity = np.eye(len(knots))
        whiten = solve_triangular(kernel.root(knots), identity, lower=True)
        reduction = whiten.T @ (identity - np.linalg.inv(precision)) @ whiten
        return cls(kernel, knots, whiten.T @ mean, reduction)

    def predict(self, places: Floats) -> tuple[Floats, Floats]:
        """The mean and variance at new sites, their own variation included."""
        covariance = self.kernel.between(places, self.knots)
        explained = np.einsum("pk,pk->p", covariance @ self.reduction, covariance)
        variance = np.maximum(self.kernel.variance - explained, 0) + self.kernel.nugget
        return covariance @ self.coefficients, variance


def on_globe(degrees: Floats) -> Floats:
    """From longitude and latitude to kilometres in three dimensions, which have no date line."""
    longitude, latitude = np.radians(degrees).T
    ring = np.cos(latitude)
    directions = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    return EARTH_RADIUS_KM * np.column_stack(directions)


def spreads(places: Floats) -> tuple[float, float]:
    """The root mean square distance from the centre, in space and in time; 1 if there is none."""
    variances = places.var(axis=0)
    return float(variances[:-1].sum() ** 0.5) or 1.0, float(variances[-1] ** 0.5) or 1.0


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
