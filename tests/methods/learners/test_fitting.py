import numpy as np
import pandas as pd
import pytest
from samples import Sample, signal_sample, through_json

from fanfold.methods.learners.fitting import fit_learner
from fanfold.methods.learners.options import DEFAULT_LEARNERS, QUICK, NamedEstimator
from fanfold.methods.learners.saved_form import from_saved, to_saved
from fanfold.methods.preparation.design import fit_preparation

FAST = (*DEFAULT_LEARNERS, "knn")
EVERY = (*FAST, pytest.param("bart", marks=pytest.mark.slow))


def fit(choice, sample, groups=None):
    if choice == "bart":
        pytest.importorskip("stochtree")
    return fit_learner(choice, sample.held(groups), np.random.default_rng(0), QUICK)


def restored(learner):
    return from_saved(through_json(to_saved(learner)))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("choice", EVERY)
def test_a_learner_finds_a_signal_and_survives_saving(choice, classes):
    train, new = signal_sample(classes, 150, features=3)
    learner = fit(choice, train)
    predictions = learner.predict(new.values)
    assert new.error(predictions) < 0.65
    if classes:
        np.testing.assert_allclose(predictions.sum(axis=1), 1)
    np.testing.assert_allclose(restored(learner).predict(new.values), predictions, atol=1e-10)


@pytest.mark.parametrize(
    ("choice", "classes"),
    [
        ("sklearn.svm.LinearSVC", 3),
        (NamedEstimator(name="ExtraTreesClassifier", parameters={"n_estimators": 10}), 2),
        (NamedEstimator(name="SGDRegressor", parameters={"alpha": 0.01}), 0),
    ],
)
def test_a_named_estimator_is_restored_by_the_same_fit(choice, classes):
    train, new = signal_sample(classes, 100)
    learner = fit(choice, train)
    assert new.error(learner.predict(new.values)) < 0.7
    np.testing.assert_array_equal(
        restored(learner).predict(new.values), learner.predict(new.values)
    )


@pytest.mark.parametrize("choice", ["svm", "random_forest", "xgboost", "knn"])
def test_flexible_learners_find_an_interaction(choice):
    values = np.random.default_rng(0).standard_normal((900, 2))
    sample = Sample(values, (values[:, 0] * values[:, 1] > 0).astype(int), 2)
    new = sample.rows(slice(600, None))
    assert new.error(fit(choice, sample.rows(slice(600))).predict(new.values)) < 0.4


@pytest.mark.parametrize("choice", FAST)
def test_the_units_of_the_outcome_do_not_matter(choice):
    train, new = signal_sample(0, 60)
    tiny = fit(choice, train._replace(outcome=train.outcome * 2.0**-30))
    expected = fit(choice, train).predict(new.values)
    np.testing.assert_allclose(tiny.predict(new.values) * 2.0**30, expected)


@pytest.mark.parametrize("choice", [*FAST, "GaussianNB"])
def test_a_class_that_training_lacks_has_probability_zero(choice):
    train, new = signal_sample(3, 60)
    predictions = fit(choice, train.rows(train.outcome != 1)).predict(new.values)
    assert not predictions[:, 1].any()
    assert predictions[new.outcome == 2, 2].mean() > 0.7
    assert (fit(choice, train.rows(train.outcome == 2)).predict(new.values) == [0, 0, 1]).all()


@pytest.mark.parametrize("features", [30, 400])
@pytest.mark.parametrize("choice", ["logistic", "elastic_net", "svm"])
def test_repeated_visits_do_not_make_noise_look_like_signal(choice, features):
    generator = np.random.default_rng(0)
    people = Sample(generator.standard_normal((540, features)), np.arange(540) % 2, 2)
    groups = np.repeat(np.arange(40), 4)
    visits, new = people.rows(groups), people.rows(slice(40, None))
    by_person = new.error(fit(choice, visits, groups).predict(new.values))
    assert by_person < 1.2
    assert by_person < new.error(fit(choice, visits).predict(new.values))


def test_the_elastic_net_lets_features_in_on_skewed_wide_data(real_data):
    proteins = pd.read_csv(real_data / "ssi_proteomics.csv.gz", index_col="id")
    outcome = pd.read_csv(real_data / "ssi_outcome.csv.gz", index_col="id").ssi[proteins.index]
    values, outcome = proteins.to_numpy(), np.unique(outcome, return_inverse=True)[1]
    design = fit_preparation(values, np.zeros(values.shape[1], int)).apply(values)
    fits = [
        fit_learner("elastic_net", Sample(design, outcome, 2).held(), generator)
        for generator in np.random.default_rng(0).spawn(8)
    ]
    assert sum(np.count_nonzero(learner.model.slopes) > 3 for learner in fits) >= 3


def test_the_svm_stays_small_on_a_long_table():
    train, new = signal_sample(2, 100_000)
    learner = fit("svm", train)
    assert len(learner.model.landmarks) <= 400
    assert new.error(learner.predict(new.values)) < 0.35
