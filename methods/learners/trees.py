"""Trees as plain arrays, whoever grew them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask, Numbers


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

        steps, design = self._steps, single_precision(design)
        if steps[:, 0].max() >= max(design.shape[1], 1):
            raise IndexError("The trees are damaged: they split on a column that is not there.")
        counted = np.zeros((0, 0), dtype=bool) if counted is None else _writable(counted)
        threshold, value = _writable(self.threshold), _writable(self.value)
        total, walking = (
            np.zeros((len(design), value.shape[1])),
            np.zeros((2, len(design)), np.uint32),
        )
        roots = self.roots.astype(np.uint32)
        add_leaves(design, roots, steps, threshold, value, counted, walking, total)
        return total

    @cached_property
    def _steps(self) -> Ints:
        """What the kernel walks. It checks no index, and these may come from a damaged file."""
        own = np.arange(len(self.splits))
        starts = np.repeat(self.roots, np.diff(self.roots, append=len(own)))
        inner = (self.splits[:, 1] > 0)[:, None]
        children = np.where(inner, starts[:, None] + self.splits[:, 1:], own[:, None])
        sound = (children < len(own)) & (children >= own[:, None] + inner)
        if not (sound.all() and len(self.threshold) == len(self.value) == len(own)):
            raise IndexError("The trees are damaged: a branch leads to no later node.")
        return np.hstack([self.splits[:, :1] * inner, children, inner]).astype(np.uint32)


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
