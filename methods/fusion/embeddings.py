"""Maps into a few dimensions. Each is fitted on training rows and applies to any row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from fanfold.methods.common.arrays import Floats
from fanfold.methods.learners.distances import squared_distances

# Eigenvalues below this share of the largest are rounding error.
_NEGLIGIBLE = 1e-9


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


def principal_components(values: Floats, dimensions: int) -> Projection:
    from sklearn.decomposition import PCA, KernelPCA

    centre = values.mean(axis=0)
    if not np.ptp(values, axis=0).any():
        return Projection(centre, np.zeros((len(centre), 1)))
    if values.shape[1] <= len(values):
        fitted = PCA(svd_solver="covariance_eigh").fit(values)
        variances, axes = fitted.explained_variance_[:dimensions], fitted.components_[:dimensions].T
    else:
        # The same components from the rows' inner products, several times sooner.
        fitted = KernelPCA(kernel="linear").fit(values - centre)
        variances = fitted.eigenvalues_[:dimensions]
        axes = (values - centre).T @ fitted.eigenvectors_[:, :dimensions] / np.sqrt(variances)
    return Projection(centre, axes[:, variances > _NEGLIGIBLE * variances[0]])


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


def locally_linear(anchors: Floats, dimensions: int, neighbours: int) -> Callable[[Floats], Floats]:
    """Locally linear embedding (Roweis and Saul 2000)."""
    from sklearn.manifold import LocallyLinearEmbedding

    # scikit-learn takes a row's nearest point to be itself, which copies of a row make untrue.
    anchors = np.unique(anchors, axis=0)
    count, width = anchors.shape
    if count < 3:
        return principal_components(anchors, 1)
    embedding = LocallyLinearEmbedding(
        n_neighbors=min(neighbours, count - 1),
        n_components=min(dimensions, width, count - 1),
        eigen_solver="dense",
    )
    return embedding.fit(anchors).transform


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
