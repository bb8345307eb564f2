"""The passes over the tree against one dense Gaussian posterior."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold.methods.small_areas.hierarchy import ancestors
from fanfold.methods.small_areas.nested_process import NestedProcess, time_kernels

PARENTS = [np.array([0]), np.array([0, 0]), np.array([0, 0, 1]), np.array([0, 0, 1, 2, 2])]
YEARS = np.array([2000.0, 2001, 2002, 2005])
RIDGE = 0.3


def problem(seed):
    generator = np.random.default_rng(seed)
    kernels = np.tensordot(generator.uniform(0.01, 0.5, (4, 7)), time_kernels(YEARS), 1)
    precision = generator.uniform(0.5, 20, (5, 4)) * (generator.random((5, 4)) < 0.7)
    precision[2] = 0
    design = generator.normal(size=(5, 4, 2))
    return NestedProcess(PARENTS, kernels, precision, design, RIDGE), design, generator


def dense_posterior(process, design):
    terms = design.reshape(20, -1)
    prior = terms @ terms.T / RIDGE
    for unit, kernel in zip(ancestors(PARENTS), process.kernels[::-1], strict=False):
        prior += np.kron(unit[:, None] == unit, kernel)
    return np.linalg.inv(np.linalg.inv(prior) + np.diag(process.precision.ravel()))


@given(st.integers(0, 1000))
def test_mean_variance_and_scores_are_exact(seed):
    process, design, generator = problem(seed)
    observed, weights = generator.normal(size=(5, 4, 1)), np.diag(process.precision.ravel())
    posterior, uncertainty = dense_posterior(process, design), process.uncertainty()

    assert process.mean(observed).ravel() == pytest.approx(posterior @ weights @ observed.ravel())
    assert uncertainty.variance.ravel() == pytest.approx(np.diag(posterior))
    scores = (weights - weights @ posterior @ weights).reshape(5, 4, 5, 4)
    for unit, summed in zip(ancestors(PARENTS), uncertainty.score_covariances[::-1], strict=False):
        expected = np.einsum("ab,aibj->ij", unit[:, None] == unit, scores)
        assert summed == pytest.approx(expected, abs=1e-7)


def test_a_subset_of_effects_is_the_model_without_the_others():
    process, design, generator = problem(0)
    observed = generator.normal(size=(5, 4, 1))
    smaller = NestedProcess(PARENTS, process.kernels, process.precision, design[..., 1:], RIDGE)
    assert process.mean(observed, np.array([1])) == pytest.approx(smaller.mean(observed))


def test_draws_have_the_joint_posterior_covariance():
    process, design, generator = problem(1)
    draws = process.deviations(design, 20_000, generator).reshape(20, -1)
    white = np.linalg.solve(np.linalg.cholesky(dense_posterior(process, design)), draws)
    assert white @ white.T / 20_000 == pytest.approx(np.eye(20), abs=0.04)
