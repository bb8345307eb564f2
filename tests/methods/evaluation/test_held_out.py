import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import as_outcome
from scipy.special import expit, ndtr, softmax
from sklearn import metrics

from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.outcomes import Binary


def performance(outcome, predictions, groups, **more):
    classes = predictions.shape[1] * (predictions.shape[1] > 1)
    rows = Rows.of(predictions, as_outcome(outcome, classes), groups, **more)
    return HeldOut.of(rows).performance(predictions[None])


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
    scores = performance(outcome, predictions, generator.integers(8, size=30))
    assert scores["auroc"]["estimate"] == pytest.approx(
        metrics.roc_auc_score(outcome, theirs, multi_class="ovr")
    )
    assert scores["brier"]["estimate"] == pytest.approx(metrics.brier_score_loss(outcome, theirs))
    for score in scores.values():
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


def test_influences_give_the_variance_of_the_auroc_of_noise():
    scores, outcome = np.random.default_rng(0).random((200, 100)), Binary(np.arange(100) < 30)
    one, measure = np.zeros(100, int), outcome.measures()["auroc"]
    influences = [measure.estimate(two_columns(each), one, one).influence for each in scores]
    variance = np.mean(np.square(influences).sum(axis=1))
    assert variance == pytest.approx(101 / (12 * 30 * 70), rel=0.05)


def test_recognising_a_batch_earns_nothing():
    generator = np.random.default_rng(0)
    batch = np.arange(2000) % 2
    cases = (generator.random(2000) < 0.1 + 0.8 * batch).astype(int)
    risks = two_columns(expit(4 * batch - 2 + generator.normal(size=2000)))
    assert performance(cases, risks, None)["auroc"]["estimate"] > 0.85
    assert abs(performance(cases, risks, None, batch=batch)["auroc"]["estimate"] - 0.5) < 0.07
    measured = 5 * batch + generator.normal(size=2000)
    assert performance(measured, 5.0 * batch[:, None], None, batch=batch)["r2"]["estimate"] < 0.01


def test_recognising_the_depth_of_sequencing_earns_almost_nothing():
    generator = np.random.default_rng(0)
    cases = np.arange(600) % 2
    depth = (cases + generator.normal(size=600))[:, None]
    risks = two_columns(expit(depth[:, 0] + generator.normal(size=600)))
    assert performance(cases, risks, None)["auroc"]["estimate"] > 0.65
    assert covers(performance(cases, risks, None, depth=depth)["auroc"], 0.5)


def test_folds_whose_models_differ_in_scale_are_not_pooled():
    site = np.repeat(np.arange(3), 40)
    cases = (np.arange(120) % 40 < 10 * (site + 1)).astype(int)
    risks = two_columns(0.1 * cases + 0.4 * (2 - site))
    held_out = HeldOut.of(Rows.of(risks, Binary(cases), site), site[None])
    assert held_out.performance(risks[None])["auroc"]["estimate"] == 1


def cross_validated_noise(outcome, groups, repeats, seed, models=1):
    """Nearest-mean classifiers, each on noise of its own, in which a subject's rows are alike."""
    generator = np.random.default_rng(seed)
    tables = 1.5 * generator.normal(size=(models, groups.max() + 1, 30))[:, groups]
    tables += generator.normal(size=tables.shape)
    rows = Rows.of(tables[0], Binary(outcome), groups)
    folds = np.array([rows.folds(5, generator) for _ in range(repeats)])
    predictions = np.empty((models, repeats, len(rows), 2))
    for repeat, fold in np.ndindex(repeats, 5):
        unseen = folds[repeat] == fold
        means = np.stack([tables[:, ~unseen & (outcome == code)].mean(1) for code in (0, 1)], -1)
        predictions[:, repeat, unseen] = softmax(tables[:, unseen] @ means / 30, axis=-1)
    return HeldOut.of(rows, folds), predictions


@pytest.mark.parametrize(("subjects", "visits"), [(10, 5), (20, 1)])
def test_in_a_small_cohort_repeats_do_not_cost_an_interval_its_coverage(subjects, visits):
    groups, covered = np.repeat(np.arange(subjects), visits), []
    for seed in range(100):
        held_out, [predictions] = cross_validated_noise(groups % 2, groups, 10, seed)
        covered.append(covers(held_out.score(held_out.measures["auroc"], predictions), 0.5))
    assert np.mean(covered) >= 0.92


@pytest.mark.slow
@pytest.mark.parametrize(
    ("controls", "cases", "repeats"), [(20, 20, 10), (60, 8, 10), (100, 100, 1)]
)
def test_equally_useless_methods_seldom_differ(controls, cases, repeats):
    outcome, p_values = np.repeat([0, 1], [controls, cases]), []
    for seed in range(150):
        held_out, both = cross_validated_noise(outcome, np.arange(len(outcome)), repeats, seed, 2)
        estimates = [held_out.estimates(held_out.measures["auroc"], each) for each in both]
        p_values.append(held_out.difference(*estimates).p_value)
    assert np.mean(np.less(p_values, 0.05)) <= 0.075
