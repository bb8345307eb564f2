import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, ndtr
from sklearn import metrics

from fanfold.methods.evaluation.metrics import auroc, auroc_influence, brier, performance


def two_columns(probabilities):
    return np.column_stack([1 - probabilities, probabilities])


def covers(score, truth):
    return score["low"] <= truth <= score["high"]


@given(st.integers(0, 2**32), st.integers(2, 4))
def test_scores_agree_with_scikit_learn_and_lie_in_their_intervals(seed, classes):
    generator = np.random.default_rng(seed)
    outcome = np.arange(30) % classes
    tied = generator.integers(1, 4, size=(30, classes))
    predictions = tied / tied.sum(axis=1, keepdims=True)
    theirs = predictions[:, 1] if classes == 2 else predictions
    assert auroc(outcome, predictions) == pytest.approx(
        metrics.roc_auc_score(outcome, theirs, multi_class="ovr")
    )
    assert brier(outcome, predictions) == pytest.approx(metrics.brier_score_loss(outcome, theirs))
    for score in performance(outcome, predictions, generator.integers(8, size=30)).values():
        assert covers(score, score["estimate"])


def test_a_small_perfect_sample_is_not_reported_as_certain():
    outcome = np.arange(12) % 2
    scores = performance(outcome, two_columns(outcome * 1.0), np.arange(12))
    assert scores["auroc"]["low"] < 0.8
    assert scores["accuracy"]["low"] == pytest.approx(0.025 ** (1 / 12))
    assert scores["brier"]["high"] > 0.2


@pytest.mark.parametrize("noise", [0.0, 1.5])
def test_repeating_rows_within_groups_does_not_narrow_an_interval(noise):
    outcome = np.arange(40) % 2
    scores = 2 * outcome - 1 + noise * np.random.default_rng(0).normal(size=40)
    rows = np.arange(400) % 40
    once = performance(outcome, two_columns(expit(scores)), np.arange(40))
    repeated = performance(outcome[rows], two_columns(expit(scores[rows])), rows)
    for name in once:
        assert repeated[name] == pytest.approx(once[name], abs=0.02)


@pytest.mark.parametrize(("separation", "size"), [(0.0, 1), (2.5, 1), (1.0, 5)])
def test_intervals_cover_the_truth(separation, size):
    generator = np.random.default_rng(0)
    groups = np.repeat(np.arange(24), size)
    outcome = groups % 2
    centres = separation * (outcome - 0.5)
    sample = expit(-separation / 2 + generator.normal(size=200_000))
    truth = {
        "auroc": ndtr(separation / np.sqrt(2)),
        "accuracy": ndtr(separation / 2),
        "brier": np.mean(sample**2),
    }
    covered = []
    for _ in range(200):
        noise = 0.8 * generator.normal(size=24)[groups] + 0.6 * generator.normal(size=len(groups))
        scores = performance(outcome, two_columns(expit(centres + noise)), groups)
        covered.append([covers(scores[name], truth[name]) for name in truth])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_intervals_of_a_continuous_outcome_cover_the_truth():
    generator = np.random.default_rng(0)
    covered = []
    for _ in range(400):
        predicted, error = generator.normal(size=(2, 30))
        scores = performance(predicted + error, predicted[:, None], np.arange(30))
        covered.append([covers(scores["rmse"], 1), covers(scores["r2"], 0.5)])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_inflation_widens_every_interval():
    outcome = np.arange(60) % 2
    predictions = two_columns(expit(outcome + np.random.default_rng(0).normal(size=60)))
    plain, wide = (performance(outcome, predictions, np.arange(60), factor) for factor in (1, 2))
    for name in plain:
        assert wide[name]["low"] < plain[name]["low"] < plain[name]["high"] < wide[name]["high"]


def test_influences_give_the_variance_of_the_auroc_of_noise():
    scores, cases = np.random.default_rng(0).random((200, 100)), np.arange(100) < 30
    variance = np.mean([(auroc_influence(each, cases) ** 2).sum() for each in scores])
    assert variance == pytest.approx(101 / (12 * 30 * 70), rel=0.05)
