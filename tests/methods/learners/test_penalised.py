import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import signal_sample
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.svm import LinearSVC

from fanfold.methods.learners.descent_kernel import descend
from fanfold.methods.learners.penalised import (
    Penalty,
    Problem,
    calibration_line,
    squared_hinge_loss,
    with_intercept,
)
from fanfold.methods.learners.tuning import cross_validating
from fanfold.methods.outcomes.losses import Response, logistic_loss, squared_loss


def solved(values, target, loss, penalty):
    problem = Problem(with_intercept(values), np.asarray(target, dtype=float), loss)
    return problem, problem.solve(penalty, np.zeros(values.shape[1] + 1), tolerance=1e-9)


def refitted_scores(values, target, loss, penalty, groups):
    scores = np.empty(len(groups))
    for group in np.unique(groups):
        out = groups == group
        _, point = solved(values[~out], target[~out], loss, penalty)
        scores[out] = with_intercept(values[out]) @ point
    return scores


def test_the_lasso_agrees_with_glmnet(r_reference):
    reference = json.loads((r_reference / "glmnet_lasso.json").read_text())
    values = np.array(reference["X"])
    for fit in reference["fits"]:
        penalty = Penalty(len(values) * fit["lambda"], 0.0)
        _, point = solved(values, reference["y"], logistic_loss, penalty)
        np.testing.assert_allclose(point, [fit["intercept"], *fit["beta"]], atol=1e-5)
        np.testing.assert_array_equal(point[1:] == 0, np.array(fit["beta"]) == 0)


def test_a_wide_elastic_net_agrees_with_scikit_learn():
    sample, _ = signal_sample(0, 40, features=400)
    _, point = solved(sample.values, sample.outcome, squared_loss, Penalty(1.0, 1.0))
    peer = ElasticNet(alpha=2 / 40, l1_ratio=0.5, tol=1e-10, max_iter=10**5).fit(*sample[:2])
    np.testing.assert_allclose(point, [peer.intercept_, *peer.coef_], atol=1e-5)


@pytest.mark.parametrize(
    ("loss", "peer"),
    [
        (logistic_loss, LogisticRegression(tol=1e-10)),
        # liblinear penalises the intercept unless its column is large.
        (squared_hinge_loss, LinearSVC(C=0.5, tol=1e-10, intercept_scaling=100, dual=False)),
    ],
)
def test_ridge_fits_agree_with_scikit_learn(loss, peer):
    sample, _ = signal_sample(2, 80)
    _, point = solved(sample.values, sample.outcome, loss, Penalty(0.0, 1.0))
    peer.fit(*sample[:2])
    np.testing.assert_allclose(point, [*peer.intercept_, *peer.coef_[0]], atol=1e-4)


@given(st.integers(0, 1000), st.floats(0.01, 5))
def test_the_descent_kernel_matches_its_plain_twin(seed, l1):
    generator = np.random.default_rng(seed)
    terms = generator.standard_normal((30, 6))
    hessian, linear = terms.T @ terms, 3 * generator.standard_normal(6)
    expected = np.zeros(6)
    for j in list(range(6)) * 100:
        free = linear[j] - hessian[j] @ expected + hessian[j, j] * expected[j]
        expected[j] = np.sign(free) * max(abs(free) - l1 * (j > 0), 0) / hessian[j, j]
    point = np.zeros(6)
    descend(hessian, linear.copy(), point, l1, 1e-20)
    np.testing.assert_allclose(point, expected, atol=1e-8)


@pytest.mark.parametrize("copies", [1, 3])
def test_held_out_scores_are_exact_for_least_squares(copies):
    sample, _ = signal_sample(0, 20)
    groups = np.tile(np.arange(20), copies)
    arguments = *sample.rows(groups)[:2], squared_loss, Penalty(0.0, 2.0)
    problem, point = solved(*arguments)
    scores = problem.held_out_scores(point, arguments[-1], groups)
    np.testing.assert_allclose(scores, refitted_scores(*arguments, groups), atol=1e-6)


@pytest.mark.parametrize("loss", [logistic_loss, squared_hinge_loss])
def test_held_out_scores_are_far_nearer_to_refits_than_fitted_scores_are(loss):
    sample, _ = signal_sample(2, 60, features=20)
    groups = np.arange(60) // 2
    arguments = *sample[:2], loss, Penalty(0.0, 10.0)
    problem, point = solved(*arguments)
    exact = refitted_scores(*arguments, groups)
    gap = np.abs(problem.held_out_scores(point, arguments[-1], groups) - exact).mean()
    assert gap < 0.25 * np.abs(problem.terms @ point - exact).mean()


def test_cross_validated_scores_are_those_of_refits():
    sample, _ = signal_sample(0, 40)
    folds = np.arange(40) % 4
    problem, point = solved(*sample[:2], squared_loss, Penalty(0.0, 4.0))
    exact = refitted_scores(*sample[:2], squared_loss, Penalty(0.0, 3.0), folds)
    scores = cross_validating(problem, folds)(point, Penalty(0.0, 4.0))
    np.testing.assert_allclose(scores, exact, atol=1e-6)


def test_platt_scaling_never_inverts_scores():
    target = (np.arange(40) < 10).astype(float)
    np.testing.assert_allclose(
        calibration_line(-target, Response(target, logistic_loss)), [np.log(1 / 3), 0], atol=1e-4
    )
    assert 3 < calibration_line(target, Response(target, logistic_loss))[1] < 20
