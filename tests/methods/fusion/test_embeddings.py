import numpy as np
import pytest
from scipy.linalg import eigh, subspace_angles
from scipy.spatial.distance import cdist
from scipy.stats import special_ortho_group
from sklearn.decomposition import PCA, KernelPCA

from fanfold.methods.fusion import embeddings

POINTS, NEW = np.split(np.random.default_rng(0).normal(size=(70, 80)), [60])


def assert_same_up_to_sign(ours, theirs):
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=1e-6)


@pytest.mark.parametrize("width", [6, 80])
def test_principal_components_agree_with_scikit_learn(width):
    ours = embeddings.principal_components(POINTS[:, :width], 3)(NEW[:, :width])
    assert_same_up_to_sign(ours, PCA(3).fit(POINTS[:, :width]).transform(NEW[:, :width]))


def test_classical_scaling_places_new_rows_as_principal_components_do():
    scaling = embeddings.kernel_components(-0.5 * cdist(POINTS, POINTS) ** 2, 3)
    ours = scaling(-0.5 * cdist(NEW, POINTS) ** 2)
    assert_same_up_to_sign(ours, PCA(3).fit(POINTS).transform(NEW))


def test_the_kernel_map_agrees_with_scikit_learn():
    ours = embeddings.kernel_map(POINTS, 3, 1.0)
    theirs = KernelPCA(3, kernel="rbf", gamma=1 / ours.squared_bandwidth).fit(POINTS)
    assert_same_up_to_sign(ours(NEW), theirs.transform(NEW))


def test_copies_of_a_row_do_not_change_the_locally_linear_embedding():
    once, twice = (embeddings.locally_linear(np.tile(POINTS, (n, 1)), 3, 10) for n in (1, 2))
    np.testing.assert_allclose(once(NEW), twice(NEW))


def test_graph_axes_solve_the_generalised_eigenproblem():
    points, edges = POINTS[:, :8], np.exp(-cdist(POINTS, POINTS) / 10)
    degree = np.diag(edges.sum(axis=1))
    expected = eigh(points.T @ (degree - edges) @ points, points.T @ degree @ points)[1][:, :3]
    assert subspace_angles(embeddings.graph_axes(points, points, edges, 3), expected).max() < 1e-6


def test_procrustes_undoes_a_rotation():
    views = [POINTS[:, :4], POINTS[:, :4] @ special_ortho_group.rvs(4, random_state=0)]
    first, second = embeddings.procrustes_rotations(views, np.array([0.5, 0.5]))
    np.testing.assert_allclose(views[0] @ first, views[1] @ second, atol=1e-9)
