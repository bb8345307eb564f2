"""The random forest (Breiman 2001). On class indicators, least squares is the Gini criterion.

On cohorts of hundreds it is ten times as fast as scikit-learn's (benchmarks/learners.py).
"""

from collections.abc import Iterable

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.learners.trees import Tree, TreeSum, join_trees, single_precision

# These bound the time and the size of a tree on a long table.
_MOST_DRAWS = 20_000
_MOST_LEAVES = 2_000
# The share of distinct rows in a bootstrap sample.
_BAG_SHARE = 0.632
_RESIDUAL_LEAF = 3


def grow_forest(
    design: Floats, targets: Floats, indicators: bool, trees: int, generator: np.random.Generator
) -> tuple[TreeSum, Ints]:
    """The forest, and the rows that each tree drew.

    It tries √p features at a node for classes and p/3 for a number, as R's randomForest does.
    """
    rows, features = design.shape
    draws = min(rows, _MOST_DRAWS)
    tried = max(1, int(features**0.5) if indicators else features // 3)
    leaf = max(1 if indicators or rows < 20 else 3, draws // _MOST_LEAVES)
    samples = generator.integers(rows, size=(trees, draws))
    seeds = generator.integers(1, 2**31 - 1, size=trees)
    return join_trees(grow_trees(design, targets, samples, seeds, tried, leaf), 1 / trees), samples


def out_of_bag(forest: TreeSum, design: Floats, samples: Iterable[Ints]) -> Floats:
    """Each row's mean over the trees that did not draw it. For one that all drew, the mean."""
    unseen = np.array([np.bincount(sample, minlength=len(design)) == 0 for sample in samples])
    counts = unseen.sum(axis=0)[:, None]
    means = forest.predict(design, unseen) * len(unseen) / np.maximum(counts, 1)
    return np.where(counts, means, forest.value[forest.roots].sum(axis=0))


def fit_out_of_bag_forest(
    design: Floats, targets: Floats, groups: Ints, trees: int, generator: np.random.Generator
) -> tuple[TreeSum, Floats]:
    """A forest of residuals, and each row's mean over the trees that did not see its group."""
    rows, features = design.shape
    draws = min(rows, _MOST_DRAWS)
    bags = generator.random((trees, groups.max() + 1)) < _BAG_SHARE
    bags[np.arange(trees), generator.integers(bags.shape[1], size=trees)] = True
    members = [np.flatnonzero(bag[groups]) for bag in bags]
    samples = [each[:: len(each) // draws + 1] for each in members]
    seeds = generator.integers(1, 2**31 - 1, size=trees)
    leaf = max(min(_RESIDUAL_LEAF, rows // 10), 1, draws // _MOST_LEAVES)
    grown = grow_trees(design, targets, samples, seeds, round(features**0.5 + 0.5), leaf)
    forest = join_trees(grown, 1 / trees)
    return forest, out_of_bag(forest, design, members)


def grow_trees(
    design: Floats, targets: Floats, samples: Iterable[Ints], seeds: Ints, tried: int, leaf: int
) -> list[Tree]:
    """A tree on each of `samples`, with at least `leaf` rows in every leaf."""
    from fanfold.methods.learners.tree_kernels import BINS, grow_tree

    columns = single_precision(design.T)
    ranks, targets = _dense_ranks(columns), np.array(targets, dtype=float, order="C")
    order, bins = np.arange(len(columns)), np.zeros((BINS, targets.shape[1]))
    workspace = order, bins, np.zeros(BINS, np.int32), np.zeros(BINS, np.uint32)
    trees = []
    for sample, seed in zip(samples, seeds.tolist(), strict=True):
        rows, room = sample.astype(np.uint32), 2 * max(1, len(sample) // leaf)
        nodes, threshold = np.zeros((room, 4), dtype=np.int64), np.zeros(room)
        value = np.zeros((room, targets.shape[1]))
        count = grow_tree(
            columns, ranks, targets, rows, tried, leaf, seed, *workspace, nodes, threshold, value
        )
        nodes[:count, 2] = nodes[:count, 1] + 1
        trees.append(Tree(nodes[:count, :3], threshold[:count], value[:count]))
    return trees


def _dense_ranks(columns: Floats) -> Ints:
    order = np.argsort(columns, axis=1)
    ascending = np.take_along_axis(columns, order, axis=1)
    ranks = np.zeros(columns.shape, dtype=np.int32)
    rises = np.cumsum(ascending[:, 1:] != ascending[:, :-1], axis=1, dtype=np.int32)
    np.put_along_axis(ranks, order[:, 1:], rises, axis=1)
    return ranks
