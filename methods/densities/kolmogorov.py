"""The Kolmogorov–Smirnov distance to weighted data, and the mixture that minimises it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from fanfold.methods.common.arrays import Floats, Ints

FIRST_POINTS = 40
TOLERANCE = 1e-10
NOISE = 0.5
"""Times 1/√n. A mixture seldom gains this much KS distance over a true family by chance."""


@dataclass(frozen=True)
class Empirical:
    """A step function, at its distinct values."""

    values: Floats
    before: Floats
    after: Floats
    mean: float
    sd: float
    size: float
    """Of a simple random sample whose steps would be as uncertain."""

    @classmethod
    def of(cls, values: Floats, weights: Floats, groups: Ints | None = None) -> "Empirical":
        shares = weights / weights.sum()
        distinct, position = np.unique(values, return_inverse=True)
        after = np.bincount(position, shares).cumsum()
        mean = shares @ values
        # With equal weights, this divides by n − 1.
        variance = shares @ (values - mean) ** 2 / (1 - shares @ shares)
        before, noise = np.append(0, after[:-1]), shares @ shares
        if groups is not None:
            # Ranks have a variance of 1/12, so this is the design's variance of the mean rank.
            totals = np.bincount(groups, shares * (before + after - 1)[position] / 2)
            noise = max(noise, 12 * totals @ totals)
        return cls(distinct, before, after, float(mean), float(variance**0.5), float(1 / noise))

    def gaps(self, cdf: Floats, jumps: Floats | float = 0) -> Floats:
        return np.maximum(cdf - jumps - self.before, self.after - cdf)

    def distance(self, cdf: Floats, jumps: Floats | float = 0) -> Floats:
        """`cdf` is at `values`, on its last axis, and rises there by `jumps`."""
        return self.gaps(cdf, jumps).max(axis=-1)


def closest_mixture(samples: Sequence[Empirical], cdfs: Sequence[Floats], sizes: Ints) -> Floats:
    """The weights with the least KS distance, averaged over the samples in proportion to `sizes`.

    Each of `cdfs` is families × its sample's values. The problem is a linear programme, solved on
    a few values and then again with the worst of the others, until none is left outside.
    """
    programme = _Programme(samples, cdfs, sizes / sizes.sum())
    return programme.solve(least=programme.distance(programme.solve(least=None)))


def shrunk_mixture(samples: Sequence[Empirical], cdfs: Sequence[Floats], sizes: Ints) -> Floats:
    """The closest mixture, drawn towards the best single family if it gains no more than noise.

    The distance is convex in the weights, so the result is never further than that family.
    """
    closest, shares = closest_mixture(samples, cdfs, sizes), sizes / sizes.sum()
    pairs = list(zip(samples, cdfs, strict=True))
    alone = shares @ np.array([sample.distance(cdf) for sample, cdf in pairs])
    gain = alone.min() - shares @ [sample.distance(closest @ cdf) for sample, cdf in pairs]
    odds = (gain * sum(sample.size for sample in samples) ** 0.5 / NOISE) ** 4
    trust = odds / (1 + odds)
    return trust * closest + (1 - trust) * (np.arange(len(alone)) == alone.argmin())


class _Programme:
    """The unknowns: the weights, each sample's distance, and the error at each landmark."""

    def __init__(
        self, samples: Sequence[Empirical], cdfs: Sequence[Floats], shares: Floats
    ) -> None:
        self.pairs, self.shares = list(zip(samples, cdfs, strict=True)), shares
        self.families = len(cdfs[0])
        evenly = (np.arange(FIRST_POINTS) + 0.5) / FIRST_POINTS
        self.landmarks = [np.unique(np.searchsorted(each.after, evenly)) for each in samples]
        self.points = list(self.landmarks)

    def distance(self, weights: Floats) -> float:
        return float(self.shares @ [sample.distance(weights @ cdf) for sample, cdf in self.pairs])

    def solve(self, least: float | None) -> Floats:
        """Given the `least` distance, finds the closest fit elsewhere among those that reach it.

        Where many people share one value, that step alone sets the distance, and a great many
        mixtures tie: most of them fit the other values badly.
        """
        while True:
            weights, distances = self._solve_on_points(least)
            known = sum(map(len, self.points))
            for number, (sample, cdf) in enumerate(self.pairs):
                outside = sample.gaps(weights @ cdf) - distances[number]
                self.points[number] = np.union1d(self.points[number], _worst(outside))
            if sum(map(len, self.points)) == known:
                return weights

    def _solve_on_points(self, least: float | None) -> tuple[Floats, Floats]:
        cdf, before, after = self._at(self.points)
        own = sparse.block_diag([sparse.coo_array(np.ones((len(each), 1))) for each in self.points])
        rows: list[list[object]] = [[cdf, -own], [-cdf, -own]]
        limits, cost = [before, -after], [np.zeros(self.families), self.shares]
        if least is not None:
            cdf, before, after = self._at(self.landmarks)
            errors = sparse.eye_array(len(before))
            rows = [[*row, None] for row in rows]
            rows += [[cdf, None, -errors], [-cdf, None, -errors], [None, self.shares[None], None]]
            limits += [before, -after, np.array([least + TOLERANCE])]
            cost = [np.zeros(self.families + len(self.shares)), np.ones(len(before))]
        costs = np.concatenate(cost)
        found = linprog(
            costs,
            A_ub=sparse.block_array(rows),
            b_ub=np.concatenate(limits),
            A_eq=[np.arange(len(costs)) < self.families],
            b_eq=[1],
            options={"primal_feasibility_tolerance": TOLERANCE, "presolve": False},
        )
        if not found.success:
            raise ArithmeticError(f"The weights could not be found: {found.message}")
        weights = found.x[: self.families].clip(0)
        return weights / weights.sum(), found.x[self.families :]

    def _at(self, points: Sequence[Ints]) -> tuple[sparse.coo_array, Floats, Floats]:
        parts = [
            (cdf[:, chosen].T, sample.before[chosen], sample.after[chosen])
            for (sample, cdf), chosen in zip(self.pairs, points, strict=True)
        ]
        cdf, before, after = map(np.concatenate, zip(*parts, strict=True))
        return sparse.coo_array(cdf), before, after


def _worst(outside: Floats) -> Ints:
    """The worst value of each stretch, if it lies outside."""
    stretches = np.array_split(np.arange(len(outside)), min(FIRST_POINTS, len(outside)))
    worst = np.array([stretch[outside[stretch].argmax()] for stretch in stretches])
    return worst[outside[worst] > TOLERANCE]
