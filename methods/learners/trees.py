"""Trees as plain arrays, whoever grew them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask, Numbers


class Tree(NamedTuple):
    """Nodes are numbered from 0 at the root, each before its children."""

    splits: Ints
    """Nodes × (feature, left child, right child). At a leaf, the left child is 0 or less."""
    threshold: Floats
    """A value below it goes left."""
    value: Floats
    """Nodes × targets."""


@dataclass(frozen=True)
class TreeSum:
    """Trees laid end to end, whose leaves add up to the prediction."""

    roots: Ints
    splits: Ints
    threshold: Floats
    value: Floats

    def predict(self, design: Floats, counted: Mask | None = None) -> Floats:
        """`counted` is trees × rows. By default every tree counts for every row."""
        from fanfold.methods.learners.tree_kernels import add_leaves

        total = np.zeros((len(design), self.value.shape[1]))
        arrays = map(_writable, (self.roots, self.splits, self.threshold, self.value))
        roots, splits, threshold, value = arrays
        counted = np.zeros((0, 0), dtype=bool) if counted is None else _writable(counted)
        add_leaves(single_precision(design), roots, splits, threshold, value, counted, total)
        return total


def _writable(array: Numbers) -> Numbers:
    """A read-only array, as from a worker or a file, would have the kernel compiled again."""
    return np.require(array, requirements=["C", "W"])


def single_precision(design: Floats) -> Floats:
    """Values as xgboost sees them. Every tree splits on these, so that one walk serves all."""
    largest = np.finfo(np.float32).max
    return np.clip(design, -largest, largest).astype(np.float32, order="C")


def join_trees(trees: Sequence[Tree], scale: float = 1.0) -> TreeSum:
    splits, thresholds, values = zip(*trees, strict=True)
    return TreeSum(
        np.cumsum([0, *map(len, splits[:-1])]),
        np.concatenate(splits, dtype=np.int32),
        np.concatenate(thresholds, dtype=np.float64),
        np.concatenate(values, dtype=np.float64) * scale,
    )
