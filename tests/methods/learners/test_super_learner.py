from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import Sample, as_outcome, signal_sample, through_json
from scipy.special import expit
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.learners.options import DEFAULT_LEARNERS, QUICK
from fanfold.methods.learners.saved_form import from_saved, to_saved
from fanfold.methods.learners.super_learner import fit_super_learner


def fit(sample, groups=None, levels=None, **changes):
    rows = sample.held(groups, levels=levels)
    return fit_super_learner(rows, np.random.default_rng(0), replace(QUICK, **changes))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    "changes", [{}, {"refit": False, "weighting": "log_likelihood", "balance": True}]
)
def test_the_ensemble_finds_a_signal_and_survives_saving(classes, changes):
    train, new = signal_sample(classes, 120)
    model = fit(train, **changes)
    assert model.weights.sum() == pytest.approx(1)
    assert new.error(model.predict(new.values)) < 0.55
    restored = from_saved(through_json(to_saved(model.trimmed())))
    np.testing.assert_allclose(restored.predict(new.values), model.predict(new.values), atol=1e-10)


@pytest.mark.parametrize("linear", [True, False])
def test_weight_goes_to_the_learner_that_suits_the_data(linear):
    values = np.random.default_rng(0).standard_normal((200, 4))
    outcome = values.sum(axis=1) if linear else np.abs(values[:, 0])
    weights = fit(Sample(values, outcome, 0), learners=["linear", "random_forest"]).weights
    assert weights[1 if linear else 2] > 0.9


@given(
    st.integers(0, 1000),
    st.integers(1, 14),
    st.integers(0, 4),
    st.sampled_from([0, 2, 4]),
    st.integers(1, 5),
    st.booleans(),
)
def test_no_sample_is_too_small_or_too_odd(seed, rows, features, classes, visits, plain):
    generator = np.random.default_rng(seed)
    values = generator.integers(3, size=(rows + 3, features)).astype(float)
    values[generator.random(values.shape) < 0.2] = np.nan
    sample = Sample(values[:rows], generator.integers(classes or 9, size=rows), classes)
    fancy = {"balance": True, "imputation": "forest", "weighting": "log_likelihood"}
    model = fit(
        sample,
        np.arange(rows) // visits,
        3 * generator.integers(2, size=features),
        learners=[*DEFAULT_LEARNERS, "knn"],
        **({} if plain else fancy),
    )
    assert not model.failures
    predictions = model.predict(values[rows:])
    assert np.isfinite(predictions).all()
    if classes:
        assert predictions.min() >= 0
        np.testing.assert_allclose(predictions.sum(axis=1), 1)


def test_what_crashes_r_cbda_all_works_at_once():
    """7% prevalence, a factor, a constant column, and a gap that only held-out rows have."""
    generator = np.random.default_rng(0)
    factor = generator.choice(3, 400, p=[0.5, 0.42, 0.08])
    values = np.column_stack([factor, np.ones(400), generator.standard_normal(400)])
    sample = Sample(values, ((factor == 2) & (generator.random(400) < 0.9)).astype(int), 2)
    values[100::2, 1:] = np.nan
    model = fit(sample.rows(slice(100)), levels=np.array([3, 0, 0]), balance=True)
    assert not model.failures
    assert roc_auc_score(sample.outcome[100:], model.predict(values[100:])[:, 1]) > 0.95


def test_one_feature_is_enough():
    train, new = signal_sample(2, 80, features=1)
    model = fit(train)
    assert not model.failures
    assert new.error(model.predict(new.values)) < 0.45


def test_a_row_has_no_say_in_what_is_predicted_for_its_fold():
    """Imputing, scaling or SMOTE before the split would let it reach the rows held out with it."""
    train, _ = signal_sample(2, 60)
    train = train._replace(outcome=(train.values[:, 0] > 0.6).astype(int))
    train.values[::4, 0] = np.nan
    folds = assign_folds(
        as_outcome(train.outcome, 2), np.arange(60), QUICK.folds, np.random.default_rng(0)
    )
    row = np.flatnonzero(train.outcome & np.isfinite(train.values[:, 0]))[0]
    beside = (folds == folds[row]) & (np.arange(60) != row)
    changed = train._replace(values=train.values.copy())
    changed.values[row] = -50

    def fold_predictions(sample):
        seen = []

        def recording(function, numbers):
            seen.extend(map(function, numbers))
            return seen[-len(numbers) :]

        options = replace(QUICK, balance=True, imputation="forest")
        model = fit_super_learner(sample.held(), np.random.default_rng(0), options, recording)
        assert model.members[1].recalibration is not None
        return seen[folds[row]].held_out[:, beside[folds == folds[row]]]

    np.testing.assert_allclose(fold_predictions(changed), fold_predictions(train), atol=1e-12)


def test_smote_shows_no_signal_in_noise():
    values = np.random.default_rng(0).standard_normal((400, 10))
    outcome = (np.arange(400) < 40).astype(int)
    model = fit(Sample(values, outcome, 2), balance=True)
    assert max(roc_auc_score(outcome, each[:, 1]) for each in model.out_of_fold.predictions) < 0.62


@pytest.mark.parametrize("learner", DEFAULT_LEARNERS)
def test_after_smote_probabilities_follow_the_real_prevalence(learner):
    generator = np.random.default_rng(0)
    values = generator.standard_normal((3600, 5))
    outcome = (generator.random(3600) < expit(1.5 * values[:, 0] - 3.4)).astype(int)
    train = Sample(values[:600], outcome[:600], 2)
    model = fit(train, learners=[learner], balance=True)
    risk = model.members[1].predict(values[600:])[:, 1]
    assert risk.mean() == pytest.approx(train.outcome.mean(), rel=0.2)
    assert roc_auc_score(outcome[600:], risk) > 0.72


def test_repeated_visits_are_not_mistaken_for_skill():
    people = Sample(np.random.default_rng(0).standard_normal((60, 8)), np.arange(60) % 2, 2)
    groups = np.repeat(np.arange(60), 4)
    visits = people.rows(groups)
    by_row = fit(visits, learners=["random_forest"])
    by_person = fit(visits, groups, learners=["random_forest"])
    assert (
        visits.error(by_row.out_of_fold.predictions[1])
        < 0.5
        < 0.9
        < visits.error(by_person.out_of_fold.predictions[1])
    )


class Raises(DummyRegressor):
    def fit(self, X, y):
        raise ArithmeticError("no luck")


class PredictsNothing(DummyRegressor):
    def predict(self, X):
        return np.full(len(X), np.nan)


class FailsOnAllRows(LinearRegression):
    def fit(self, X, y):
        return super().fit(X, y if len(y) < 90 else y[1:])


@pytest.mark.parametrize("broken", [Raises(), PredictsNothing(), FailsOnAllRows()])
def test_a_failed_learner_is_dropped_and_counted(broken):
    train, new = signal_sample(0, 90)
    model = fit(train, learners=[broken, "knn"])
    assert list(model.failures) == [type(broken).__name__]
    np.testing.assert_allclose(model.weights[[0, 2]].sum(), 1)
    assert new.error(model.predict(new.values)) < 0.5


def test_when_every_learner_fails_the_mean_predicts():
    train, new = signal_sample(0, 30)
    model = fit(train, learners=[Raises()])
    assert model.failures == {"Raises": "ArithmeticError: no luck"}
    np.testing.assert_allclose(model.predict(new.values), train.outcome.mean())


def test_a_saved_model_cannot_name_a_type_of_its_own():
    saved = to_saved(fit(signal_sample(2, 20)[0], learners=[]))
    with pytest.raises(ValueError, match='unknown type "Popen"'):
        from_saved({**saved, "members": [{"part": "Popen"}]})
