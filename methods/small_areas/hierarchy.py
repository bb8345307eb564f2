"""Nested units, such as states in divisions in regions."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from fanfold.methods.common.arrays import Floats, Ints, Numbers

Parents: TypeAlias = Sequence[Ints]
"""For each tier, broadest first, each unit's parent in the tier above. The first is all zeros."""

WORTH_A_SPARSE_MATRIX = 30_000


def sum_by(codes: Ints, values: Floats, count: int) -> Floats:
    """Adds up the rows of `values` that share a code."""
    rows, width = len(codes), math.prod(values.shape[1:])
    if values.size < WORTH_A_SPARSE_MATRIX:
        places = codes[:, None] * width + np.arange(width)
        sums: Numbers = np.bincount(places.ravel(), values.ravel(), count * width)
    else:
        members = sparse.csc_array((np.ones(rows), codes, np.arange(rows + 1)), (count, rows))
        sums = members @ values.reshape(rows, width)
    return sums.reshape(count, *values.shape[1:])


def sum_to_parents(parents: Parents, tier: int, values: Floats) -> Floats:
    return sum_by(parents[tier], values, len(parents[tier - 1]) if tier else 1)


def ancestors(parents: Parents) -> list[Ints]:
    """For each tier from the last up to the root, the unit that holds each unit of the last."""
    lineage: list[Ints] = [np.arange(len(parents[-1]))]
    for parent in reversed(parents):
        lineage.append(parent[lineage[-1]])
    return lineage
