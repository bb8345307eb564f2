import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold.methods.learners.convex import (
    least_squares_weights,
    log_likelihood_weights,
    pool_log_odds,
)


@pytest.fixture(scope="module")
def reference(r_reference):
    return json.loads((r_reference / "superlearner_meta.json").read_text())


def both_classes(risks):
    return np.stack([1 - risks, risks], axis=-1)


# R's weights need not sum to one. A learner that adds nothing takes up the rest, and then the two
# problems are the same.
def test_least_squares_weights_agree_with_r(reference):
    case = reference["regular"]
    risks, expected = np.array(case["Z"]).T, case["method.NNLS"]
    weights = least_squares_weights(np.vstack([risks, np.zeros(200)]), np.array(case["y"]))[:-1]
    np.testing.assert_allclose(weights, expected["coef_unnormalised"], atol=1e-9)
    np.testing.assert_allclose(weights / weights.sum() @ risks, expected["pred"], atol=1e-9)


def test_log_likelihood_weights_agree_with_r(reference):
    case = reference["regular"]
    risks, expected = np.array(case["Z"]).T, case["method.NNloglik"]
    probabilities = both_classes(np.vstack([risks, np.full(200, 0.5)]))
    weights = log_likelihood_weights(probabilities, np.array(case["y"]))[:-1]
    np.testing.assert_allclose(weights, expected["coef_unnormalised"], atol=1e-4)
    pooled = pool_log_odds(probabilities[:-1], np.array(expected["coef"]))
    np.testing.assert_allclose(pooled[:, 1], expected["pred"], atol=1e-9)


def test_where_r_gives_all_zero_weights_the_mean_takes_over(reference):
    case = reference["all_zero_nnls"]
    assert not any(case["method.NNLS"]["coef"])
    outcome = np.array(case["y"])
    risks = np.vstack([np.full(200, outcome.mean()), np.array(case["Z"]).T])
    only_the_mean = np.eye(6)[0]
    np.testing.assert_allclose(least_squares_weights(risks, outcome), only_the_mean)
    np.testing.assert_allclose(log_likelihood_weights(both_classes(risks), outcome), only_the_mean)


@given(st.integers(0, 1000), st.integers(1, 6), st.sampled_from([1e-9, 1, 1e9]))
def test_no_blend_beats_the_least_squares_weights(seed, learners, wildness):
    generator = np.random.default_rng(seed)
    target = generator.standard_normal(20)
    predictions = target + generator.standard_normal((learners, 20))
    predictions[0] *= wildness
    weights = least_squares_weights(predictions, target)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    others = np.vstack([np.eye(learners), generator.dirichlet(np.ones(learners), 200)])
    least = ((others @ predictions - target) ** 2).sum(axis=1).min()
    assert ((weights @ predictions - target) ** 2).sum() <= least * (1 + 1e-9)


def test_a_perfect_learner_takes_all_the_weight():
    target = np.arange(5.0)
    assert least_squares_weights(np.array([target + 1, target]), target).tolist() == [0, 1]
