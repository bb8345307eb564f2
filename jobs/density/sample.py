"""One stratum's values, as point masses and the rest, and the families that can describe them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.densities.density_ensemble import EnsembleDistribution
from fanfold.methods.densities.kolmogorov import Empirical
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.methods.densities.point_masses import far_values, heaps

FEWEST_FOR_A_CURVE = 5


@dataclass(frozen=True)
class Sample:
    whole: Empirical
    rest: Empirical
    """Without the point masses. The families are fitted to this."""
    heaps: dict[float, float]
    far: dict[float, float]
    """Both give the share of the people at each of their values."""

    @classmethod
    def of(cls, values: Floats, weights: Floats, groups: Ints) -> "Sample":
        whole, heaped = Empirical.of(values, weights, groups), heaps(values)
        far = far_values(values[~np.isin(values, heaped)])
        rest = ~np.isin(values, [*heaped, *far])
        if rest.all() or rest.sum() < FEWEST_FOR_A_CURVE or np.ptp(values[rest]) == 0:
            return cls(whole, whole, {}, {})
        shares = dict(
            zip(whole.values.tolist(), (whole.after - whole.before).tolist(), strict=True)
        )
        masses = ({value: shares[value] for value in each.tolist()} for each in (heaped, far))
        return cls(whole, Empirical.of(values[rest], weights[rest], groups[rest]), *masses)

    @property
    def masses(self) -> dict[float, float]:
        return self.heaps | self.far

    @property
    def moments(self) -> tuple[float, float]:
        """The mean and the SD of everyone."""
        shares = np.array([*self.masses.values(), 1 - sum(self.masses.values())])
        means = np.array([*self.masses, self.rest.mean])
        mean = shares @ means
        return float(mean), float(
            np.sqrt(shares @ (means - mean) ** 2 + shares[-1] * self.rest.sd**2)
        )

    @cached_property
    def cdfs(self) -> Floats:
        return family_cdfs(self.rest, self.rest.values)

    def distribution(self, weights: Mapping[str, float]) -> EnsembleDistribution:
        return EnsembleDistribution(weights, *self.moments, self.masses)

    def distances(self, other: Empirical, weights: Floats) -> tuple[float, Floats]:
        """From `other` to the ensemble of these weights, and to each family, as fitted here."""
        jumps, below = np.zeros((2, len(other.values)))
        for value, share in self.masses.items():
            jumps += share * (other.values == value)
            below += share * (other.values >= value)
        curves = below + (1 - sum(self.masses.values())) * family_cdfs(self.rest, other.values)
        mixed = weights @ np.nan_to_num(curves)
        return float(other.distance(mixed, jumps)), other.distance(curves, jumps)


def family_cdfs(sample: Empirical, values: Floats) -> Floats:
    """Families × values, at the sample's mean and SD. NaN for a family that cannot fit it."""
    unfit = left_out([sample])
    cdfs = np.full((len(FAMILIES), len(values)), np.nan)
    for position, name in enumerate(FAMILIES):
        if name not in unfit:
            cdfs[position] = EnsembleDistribution({name: 1}, sample.mean, sample.sd).cdf(values)
    return cdfs


def left_out(samples: list[Empirical]) -> dict[str, str]:
    """The families that cannot describe all of these samples, and why."""
    reasons = {}
    for name, family in FAMILIES.items():
        if min(sample.values[0] for sample in samples) < family.lowest:
            reasons[name] = f"it has no values below {family.lowest:g}"
        elif max(sample.values[-1] for sample in samples) > family.highest:
            reasons[name] = f"it has no values above {family.highest:g}"
        elif not all(family.admits(np.array(each.mean), np.array(each.sd)) for each in samples):
            reasons[name] = "it cannot have so large an SD with this mean"
    return reasons
