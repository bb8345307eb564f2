"""Knowledge fusion: several sets of coordinates for the same rows become one.

Whatever compares rows compares them with a bounded number of training rows, the anchors, so time
and memory grow with the number of rows and not with its square.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.fusion.embeddings import (
    Projection,
    graph_axes,
    kernel_components,
    principal_components,
    procrustes_rotations,
)
from fanfold.methods.fusion.strategy import Strategy
from fanfold.methods.learners.distances import squared_distances
from fanfold.methods.outcomes import Outcome

Views: TypeAlias = list[Floats]
Combination: TypeAlias = Callable[[Views], Floats]

_PIECE = 2**21
"""The most row × anchor × view comparisons that are held at once."""

_LABEL_EFFECT = 0.5
"""An edge of the supervised graph is this much stronger within a class, and weaker across."""


@dataclass(frozen=True)
class Concatenated:
    scales: Floats

    def __call__(self, views: Views) -> Floats:
        return np.hstack([scale * view for scale, view in zip(self.scales, views, strict=True)])


@dataclass(frozen=True)
class Aligned:
    rotations: list[Floats]
    weights: Floats

    def __call__(self, views: Views) -> Floats:
        turned = [view @ rotation for view, rotation in zip(views, self.rotations, strict=True)]
        return np.tensordot(self.weights, turned, 1)


@dataclass(frozen=True)
class SummedKernels:
    anchors: Views
    weights: Floats

    def __call__(self, views: Views) -> Floats:
        return np.vstack(
            [np.exp(-squares) @ self.weights for squares in _compared(views, self.anchors)]
        )


@dataclass(frozen=True)
class ConsensusDistances:
    """Minus half the squared distance to each anchor: the views' median, or their weighted mean."""

    anchors: Views
    weights: Floats | None

    def __call__(self, views: Views) -> Floats:
        return -0.5 * np.vstack([self._consensus(each) for each in _compared(views, self.anchors)])

    def _consensus(self, squares: Floats) -> Floats:
        if self.weights is not None:
            return squares @ self.weights
        # Sorting short runs of single floats is several times faster than `np.median`.
        squares.sort()
        count = squares.shape[-1]
        middle = np.sqrt(squares[..., [(count - 1) // 2, count // 2]], dtype=np.float64)
        return middle.mean(axis=-1) ** 2


@dataclass(frozen=True)
class Projected:
    combination: Combination
    projection: Projection

    def __call__(self, views: Views) -> Floats:
        return self.projection(self.combination(views))


def fit_combination(
    strategy: Strategy,
    views: Views,
    weights: Floats,
    outcome: Outcome,
    anchors: Mask,
    dimensions: int,
) -> Combination:
    """`views` are centred coordinates of the training rows, and their `weights` sum to one."""
    weighted = strategy.weighting == "weighted"
    anchored = [view[anchors] for view in views]
    if strategy.fusion == "structural":
        return Aligned(procrustes_rotations(views, weights), weights)
    if strategy.representation == "kernel":
        kernel = SummedKernels(anchored, weights)
        if strategy.fusion == "direct":
            return Projected(kernel, kernel_components(kernel(anchored), dimensions))
        edges = kernel(views)
        alike = outcome.alike(anchors) if weighted else None
        return Projected(kernel, _graph_embedding(edges, alike, anchors, dimensions))
    if strategy.fusion == "coassociation":
        distances = ConsensusDistances(anchored, weights if weighted else None)
        return Projected(distances, kernel_components(distances(anchored), dimensions))
    joined = Concatenated(np.sqrt(weights))
    # A forest ignores the scale of a column, so weights act only through a further reduction.
    return (
        Projected(joined, principal_components(joined(views), dimensions)) if weighted else joined
    )


def _graph_embedding(
    kernel: Floats, alike: Mask | None, anchors: Mask, dimensions: int
) -> Projection:
    # With as many components as rows, any labelling at all could be separated perfectly.
    components = kernel_components(kernel[anchors], max(min(2 * dimensions, len(kernel) // 4), 1))
    points = components(kernel)
    edges = kernel
    if alike is not None:
        edges = kernel * np.where(alike, 1 + _LABEL_EFFECT, 1 - _LABEL_EFFECT)
    axes = graph_axes(points, points[anchors], edges, dimensions)
    return Projection(components.centre, components.axes @ axes)


def _compared(views: Views, anchors: Views) -> Iterator[Floats]:
    """Squared distances as rows × anchors × views, some rows at a time."""
    step = max(_PIECE // (len(anchors) * len(anchors[0])), 1)
    for start in range(0, len(views[0]), step):
        squares = [
            squared_distances(view[start : start + step], anchor).astype(np.float32)
            for view, anchor in zip(views, anchors, strict=True)
        ]
        yield np.stack(squares, axis=-1)
