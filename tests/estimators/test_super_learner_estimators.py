import pickle

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanfold import SuperLearnerClassifier, SuperLearnerRegressor

SMALL = {"folds": 2, "trees": 10, "rounds": 5}


@pytest.fixture
def frame():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "site": generator.choice(["north", "south", "west"], 90),
            "stage": pd.Categorical(generator.integers(1, 4, 90)),
            "age": generator.normal(60, 10, 90),
            "visits": pd.array(generator.integers(9, size=90), dtype="Int64"),
            "smoker": pd.array(generator.random(90) < 0.3, dtype="boolean"),
        }
    )
    table.iloc[::9, 1:] = None
    return table


def diagnosis(frame):
    return np.where(frame.site == "south", "ill", "well")


@parametrize_with_checks([SuperLearnerClassifier(**SMALL), SuperLearnerRegressor(**SMALL)])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_a_frame_with_text_categories_and_gaps(frame):
    model = SuperLearnerClassifier(**SMALL).fit(frame, diagnosis(frame))
    assert model.levels_.tolist() == [3, 3, 0, 0, 0]
    assert model.weights_.sum() == pytest.approx(1)
    assert (model.predict(frame) == diagnosis(frame)).all()
    # Alone, this row's category would have another code.
    assert model.predict(frame[frame.site == "south"].head(1)).tolist() == ["ill"]


def test_an_unseen_category_counts_as_missing(frame):
    model = SuperLearnerRegressor(**SMALL).fit(frame, 5 * (frame.site == "west"))
    np.testing.assert_array_equal(
        model.predict(frame.assign(site="east")), model.predict(frame.assign(site=None))
    )


def test_an_outcome_coded_one_and_two(frame):
    outcome = 1 + (frame.site == "south")
    assert SuperLearnerClassifier(**SMALL).fit(frame, outcome).score(frame, outcome) == 1


def test_estimator_instances_are_learners_and_are_left_unfitted():
    values = np.random.default_rng(0).standard_normal((120, 2))
    products = make_pipeline(PolynomialFeatures(), LogisticRegression())
    model = SuperLearnerClassifier(["logistic", products]).fit(values, values.prod(axis=1) > 0)
    assert model.weights_["Pipeline"] > 0.9
    assert not hasattr(products[-1], "coef_")


def test_a_dropped_learner_gives_a_warning(frame):
    model = SuperLearnerClassifier(["logistic", KNeighborsClassifier(1000)])
    with pytest.warns(FitFailedWarning, match="KNeighborsClassifier"):
        model.fit(frame, diagnosis(frame))
    assert list(model.failures_) == ["KNeighborsClassifier"]


def test_groups_reach_the_folds():
    people = np.repeat(np.arange(50), 4)
    values = np.random.default_rng(0).standard_normal((50, 6))[people]
    model = SuperLearnerClassifier([KNeighborsClassifier(1)])
    assert model.fit(values, people % 2).weights_["mean"] < 0.1
    assert model.fit(values, people % 2, groups=people.astype(str)).weights_["mean"] > 0.6


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="age"), "age"),
        (lambda table: table.assign(age="old"), '"age" was numeric'),
        (lambda table: table.assign(age=np.inf), '"age" holds infinity'),
    ],
)
def test_a_wrong_column_is_named(frame, spoil, message):
    model = SuperLearnerClassifier(["logistic"]).fit(frame, diagnosis(frame))
    with pytest.raises(ValueError, match=message):
        model.predict(spoil(frame))


def test_dates_and_missing_labels_are_refused(frame):
    model = SuperLearnerClassifier()
    with pytest.raises(ValueError, match='"seen" holds dates'):
        model.fit(frame.assign(seen=pd.Timestamp("2020-01-01")), diagnosis(frame))
    with pytest.raises(ValueError, match="y contains NaN"):
        model.fit(frame, frame.smoker)


def test_a_dask_client_gives_the_same_model_and_does_not_hinder_clone_or_pickle(frame):
    alone = SuperLearnerClassifier(**SMALL).fit(frame, frame.site).predict_proba(frame)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with (
        LocalCluster(n_workers=1, processes=False, **loopback) as cluster,
        Client(cluster) as client,
    ):
        model = clone(SuperLearnerClassifier(**SMALL, client=client)).fit(frame, frame.site)
        assert model.client is client
        assert cluster.scheduler.n_tasks == SMALL["folds"] + 1
        restored = pickle.loads(pickle.dumps(model))
    assert restored.client is None
    np.testing.assert_allclose(restored.predict_proba(frame), alone, atol=1e-10)
