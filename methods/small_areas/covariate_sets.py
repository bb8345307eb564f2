"""CODEm's search for sets of covariates, by level and prior sign."""

from collections.abc import Iterator
from itertools import combinations
from typing import TypeAlias

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints

CovariateSet: TypeAlias = tuple[int, ...]

CRITICAL_Z = 1.96


def select_covariate_sets(
    information: Floats, evidence: Floats, levels: Ints, signs: Ints, most: int
) -> list[CovariateSet]:
    """Up to `most` sets, best AIC first, in which every term is significant and has its sign.

    `information @ slopes = evidence` are the covariates' normal equations, with all else
    integrated out. A sign of 0 allows either direction. Every subset of the first level is tried;
    the survivors are then extended with every subset of the next level, and so on.
    """
    gains: dict[CovariateSet, float] = {}
    survivors: list[CovariateSet] = []
    for level in np.unique(levels):
        for base in survivors or [()]:
            for added in _subsets(np.flatnonzero(levels == level).tolist()):
                members = list(base + added)
                covariance = np.linalg.inv(information[np.ix_(members, members)])
                slopes = covariance @ evidence[members]
                significant = np.abs(slopes) > CRITICAL_Z * np.sqrt(np.diag(covariance))
                if (significant & (slopes * signs[members] >= 0)).all():
                    gain = float(slopes @ evidence[members]) - 2 * len(members)
                    gains[tuple(sorted(members))] = gain
        survivors = sorted(gains, key=lambda members: -gains[members])[:most]
    return survivors


def _subsets(members: list[int]) -> Iterator[CovariateSet]:
    for size in range(1, len(members) + 1):
        yield from combinations(members, size)
