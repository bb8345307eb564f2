"""Class sizes: which to simulate for a table, and which simulation stands for a sample."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fanfold.methods.common.arrays import Ints

PAPER_SIZES = (10, 20, 50, 100, 300, 600)
LARGEST_MATCH = 2000


class Size(NamedTuple):
    controls: int
    cases: int

    def __str__(self) -> str:
        if self.controls == self.cases:
            return f"{self.cases:,} a class"
        return f"{self.controls:,} controls and {self.cases:,} cases"


def sizes_like(samples: Iterable[Size]) -> tuple[Size, ...]:
    """Sizes within half as much again of each sample. Large ones are scaled down, for speed."""
    sizes: list[Size] = []
    for sample in sorted(samples, key=lambda sample: (-min(sample), sample)):
        shrink = min(1, PAPER_SIZES[-1] / min(sample))
        size = Size(*(min(round(count * shrink), LARGEST_MATCH) for count in sample))
        if all(np.abs(np.log(np.divide(size, other))).max() > np.log(1.5) for other in sizes):
            sizes.append(size)
    return tuple(sizes)


def nearest_size(sizes: Sequence[Sequence[int]], controls: ArrayLike, cases: ArrayLike) -> Ints:
    """The position in `sizes` that is nearest to each sample, on a log scale."""
    distances = [
        np.log(np.divide(controls, size[0])) ** 2 + np.log(np.divide(cases, size[1])) ** 2
        for size in sizes
    ]
    return np.argmin(distances, axis=0)
