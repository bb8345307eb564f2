"""A Gaussian process over space and, optionally, time, carried by a bounded number of knots.

With a knot at every site it is exact. With fewer, what the knots miss at a site counts as that
site's own variation (FITC: Snelson and Ghahramani 2006), so the intervals do not shrink for it.
`places` is rows × [spatial coordinates, time].
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from fanfold.methods.arrays import Floats, Ints

EARTH_RADIUS_KM = 6371.0
MOST_KNOTS = 600
LEVEL_VARIANCE = 1.0
"""Of the intercept, on the scale of log odds."""
SCALE_RATIO = 6
_CELLS_IN_CACHE = 16_000


@dataclass(frozen=True)
class Separations:
    """Places × knots, in space and in time. They are the same for every kernel that is tried."""

    space: Floats
    time: Floats | None

    @classmethod
    def of(cls, places: Floats, knots: Floats) -> "Separations":
        time = np.abs(places[:, -1:] - knots[:, -1]) if knots[:, -1].any() else None
        return cls(cdist(places[:, :-1], knots[:, :-1]), time)

    @cached_property
    def knot_places(self) -> Ints:
        return (self.space if self.time is None else self.space + self.time).argmin(axis=0)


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

    def covariance(self, apart: Separations) -> Floats:
        covariance = np.empty_like(apart.space)
        step = _CELLS_IN_CACHE // covariance.shape[1]
        for start in range(0, len(covariance), step):
            rows = slice(start, start + step)
            field = self._over_space(apart.space[rows])
            if apart.time is not None:
                field *= np.exp(apart.time[rows] / -self.duration)
            covariance[rows] = LEVEL_VARIANCE + field
        return covariance

    def loadings(self, apart: Separations) -> tuple[Floats, Floats]:
        """Knots × places, on independent standard normals; and each place's remaining variance.

        Each knot must be one of the places.
        """
        covariance = self.covariance(apart)
        root = _root(covariance[apart.knot_places])
        loadings = solve_triangular(root, covariance.T, lower=True, check_finite=False)
        missed = self.variance - np.einsum("kp,kp->p", loadings, loadings)
        return loadings, self.nugget + np.maximum(missed, 0)

    def _over_space(self, distances: Floats) -> Floats:
        """Matérn 3/2. The exponential is most of the cost, so both terms share one."""
        scaled = distances * (np.sqrt(3) / (SCALE_RATIO * self.length))
        far = np.exp(-scaled)
        near = reduce(np.multiply, [far] * SCALE_RATIO)
        near *= self.near_variance * (1 + SCALE_RATIO * scaled)
        return near + self.far_variance * (1 + scaled) * far


def _root(covariance: Floats) -> Floats:
    return np.linalg.cholesky(covariance + 1e-6 * np.eye(len(covariance)))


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
        root = _root(kernel.covariance(Separations.of(knots, knots)))
        whiten = solve_triangular(root, identity, lower=True)
        reduction = whiten.T @ (identity - np.linalg.inv(precision)) @ whiten
        return cls(kernel, knots, whiten.T @ mean, reduction)

    def predict(self, places: Floats) -> tuple[Floats, Floats]:
        """The mean and variance at new sites, their own variation included."""
        covariance = self.kernel.covariance(Separations.of(places, self.knots))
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
