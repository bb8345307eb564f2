"""Maps into a few dimensions. Each is fitted on training rows and applies to any row."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.learners.distances import nearest, squared_distances

# Eigenvalues below this share of the largest are rounding error.
_NEGLIGIBLE = 1e-9
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Projection:
    centre: Floats
    axes: Floats

    def __call__(self, values: Floats) -> Floats:
        return (values - self.centre) @ self.axes


@dataclass(frozen=True)
class KernelMap:
    anchors: Floats
    squared_bandwidth: float
    projection: Projection

    def __call__(self, values: Floats) -> Floats:
        squares = squared_distances(values, self.anchors)
        return self.projection(np.exp(-squares / self.squared_bandwidth))


@dataclass(frozen=True)
class LocalMap:
    """A row is a mixture of its nearest anchors, and goes to the same mixture of their places."""

    anchors: Floats
    places: Floats
    neighbours: int

    def __call__(self, values: Floats) -> Floats:
        near = nearest(values, self.anchors, self.neighbours)
        return np.einsum("ik,ikd->id", _mixtures(values, self.anchors, near), self.places[near])


def principal_components(values: Floats, dimensions: int) -> Projection:
    centre = values.mean(axis=0)
    centred = values - centre
    if centred.shape[1] <= len(centred):
        return Projection(centre, _leading(centred.T @ centred, dimensions)[1])
    spreads, vectors = _leading(centred @ centred.T, dimensions)
    return Projection(centre, centred.T @ vectors / spreads)


def kernel_components(similarities: Floats, dimensions: int) -> Projection:
    """Kernel PCA of a square matrix. It maps any row's similarities to the same rows.

    Given minus half the squared distances, this is classical multidimensional scaling.
    """
    spreads, vectors = _leading(double_centred(similarities), dimensions)
    return Projection(similarities.mean(axis=0), (vectors - vectors.mean(axis=0)) / spreads)


def kernel_map(anchors: Floats, dimensions: int, width: float) -> KernelMap:
    """Kernel PCA. The Gaussian's bandwidth is `width` times the root mean squared distance."""
    squares = squared_distances(anchors, anchors)
    bandwidth = width**2 * (float(squares.mean()) or 1.0)
    return KernelMap(
        anchors, bandwidth, kernel_components(np.exp(-squares / bandwidth), dimensions)
    )


def locally_linear(anchors: Floats, dimensions: int, neighbours: int) -> LocalMap:
    """Locally linear embedding (Roweis and Saul 2000).

    scikit-learn's solves for one row at a time, and takes a row's nearest point to be itself,
    which copies of a row make untrue.
    """
    anchors = np.unique(anchors, axis=0)
    count = len(anchors)
    if count == 1:
        return LocalMap(anchors, np.zeros((1, 1)), 1)
    neighbours = min(neighbours, count - 1)
    squares = squared_distances(anchors, anchors)
    np.fill_diagonal(squares, np.inf)
    near = np.argpartition(squares, neighbours - 1, axis=1)[:, :neighbours]
    residual = np.eye(count)
    np.put_along_axis(residual, near, -_mixtures(anchors, anchors, near), axis=1)
    # Adding a constant lifts the constant vector from the bottom of the spectrum. Dropping the
    # first vector would not remove it where the neighbours fall into several islands.
    vectors = np.linalg.eigh(residual.T @ residual + 1)[1]
    return LocalMap(anchors, vectors[:, : min(dimensions, anchors.shape[1], count - 1)], neighbours)


def graph_axes(points: Floats, anchors: Floats, edges: Floats, dimensions: int) -> Floats:
    """The directions along which joined rows lie closest, for their overall spread.

    `edges` joins each of `points` to each of `anchors`. When both are kernel components, this
    solves K L K α = λ K D K α (Yan et al. 2007) for α in the span of those components.
    """
    degree = (points.T * edges.sum(axis=1)) @ points + (anchors.T * edges.sum(axis=0)) @ anchors
    joined = points.T @ edges @ anchors
    spreads, vectors = _leading(degree, len(degree))
    whitening = vectors / spreads
    laplacian = whitening.T @ (degree - joined - joined.T) @ whitening
    return whitening @ linalg.eigh(laplacian)[1][:, :dimensions]


def procrustes_rotations(configurations: list[Floats], weights: Floats) -> list[Floats]:
    """For each centred set of coordinates, the rotation that best fits it to their weighted mean.

    A narrower set is rotated into the space of the widest.
    """
    width = max(points.shape[1] for points in configurations)
    heaviest = configurations[int(weights.argmax())]
    consensus = np.pad(heaviest, ((0, 0), (0, width - heaviest.shape[1])))
    for _ in range(5):
        factors = [linalg.svd(points.T @ consensus, False) for points in configurations]
        rotations = [left @ right for left, _, right in factors]
        aligned = [points @ turn for points, turn in zip(configurations, rotations, strict=True)]
        consensus = np.tensordot(weights, aligned, 1)
    return rotations


def double_centred(matrix: Floats) -> Floats:
    centred = matrix - matrix.mean(axis=0)
    return centred - centred.mean(axis=1, keepdims=True)


def _mixtures(values: Floats, anchors: Floats, near: Ints) -> Floats:
    """For each row, the weights with a sum of one that best rebuild it from its `near` anchors."""
    between = squared_distances(anchors, anchors)
    pieces = []
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        reach = np.take_along_axis(squared_distances(values[rows], anchors), near[rows], axis=1)
        gram = reach[:, :, None] + reach[:, None] - between[near[rows, :, None], near[rows, None]]
        # With more neighbours than features the weights are not unique. The ridge settles them.
        ridge = 1e-3 * reach.sum(axis=1) + 1e-9
        gram = gram / 2 + ridge[:, None, None] * np.eye(near.shape[1])
        weights = np.linalg.solve(gram, np.ones(near.shape[1]))
        pieces.append(weights / weights.sum(axis=1, keepdims=True))
    return np.vstack(pieces)


def _leading(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The square roots of the largest eigenvalues, and their vectors.

    A matrix with no positive eigenvalue gives one vector of zeros, which maps every row alike.
    """
    # LAPACK's drivers for a subset can return too few vectors when eigenvalues coincide.
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > _NEGLIGIBLE * values.max(initial=1e-9))[::-1][:count]
    if not len(kept):
        return np.ones(1), np.zeros((len(matrix), 1))
    return np.sqrt(values[kept]), vectors[:, kept]
