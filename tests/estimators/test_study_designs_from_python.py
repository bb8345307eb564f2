import doctest
from importlib import import_module

import numpy as np
import pytest
from designed_studies import followed_cohort
from sklearn.base import clone

from fanfold import FisherSelector, FusionClassifier, SuperLearnerClassifier, SuperLearnerRegressor

TABLE = followed_cohort(900)
X = TABLE.drop(columns=["months", "status"])
Y = np.rec.fromarrays([TABLE["status"] == "relapse", TABLE["months"]], names="relapse,months")


@pytest.mark.parametrize("module", ["super_learner", "fusion", "fisher_selector"])
def test_the_examples_in_the_docstrings_run(module):
    results = doctest.testmod(import_module(f"fanfold.estimators.{module}"))
    assert results.attempted and not results.failed


@pytest.mark.parametrize(
    "learner", ["linear", "elastic_net", "svm", "random_forest", "xgboost", "knn"]
)
def test_every_learner_ranks_times_to_event_beyond_the_covariate(learner):
    model = SuperLearnerRegressor([learner], covariates=["age"], trees=40, folds=3)
    assert not model.fit(X[:400], Y[:400]).failures_
    alone = clone(model).set_params(learners=[]).fit(X[:400], Y[:400])
    assert model.score(X[400:], Y[400:]) > alone.score(X[400:], Y[400:]) + 0.05


@pytest.mark.parametrize("strategy", ["auto", "dd", "kc", "stacking"])
def test_fusion_takes_a_time_to_event(strategy):
    halves = {"a": slice(0, 6), "b": slice(6, 12)}
    model = FusionClassifier(halves, strategy, trees=30, covariates="age", horizons=[24])
    assert model.fit(X[:300], Y[:300]).score(X[300:], Y[300:]) > 0.65
    assert list(model.predict_table(X[:3])) == ["risk", "risk_at_24"]


def test_the_fisher_selector_takes_a_time_to_event():
    assert FisherSelector(2).fit(X, Y).get_feature_names_out().tolist() == ["m0", "age"]


def test_a_covariate_is_not_shrunk_among_many_noise_features():
    generator = np.random.default_rng(0)
    values = generator.standard_normal((1200, 300))
    measured = 2 * values[:, 0] + values[:, 0] ** 2 + generator.standard_normal(1200)
    model = SuperLearnerRegressor(["linear"], covariates=[0]).fit(values[:200], measured[:200])
    assert model.score(values[200:], measured[200:]) > 0.82  # The most that can be had is 6 / 7.


@pytest.mark.parametrize(
    ("event", "time", "message"),
    [
        (Y["relapse"] + 1, Y["months"], "subtract 1"),
        (Y["relapse"], Y["months"] - 1, "is -1 at position"),
        (np.arange(900) == 0, Y["months"], "fewer than two events"),
    ],
)
def test_a_faulty_time_to_event_gets_its_remedy(event, time, message):
    with pytest.raises(ValueError, match=message):
        SuperLearnerRegressor().fit(X, np.rec.fromarrays([event, time]))


def test_the_classifier_sends_a_time_to_event_to_the_regressor():
    with pytest.raises(ValueError, match="Use SuperLearnerRegressor"):
        SuperLearnerClassifier().fit(X, Y)
