import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanfold import CBDASelector
from fanfold.cluster.local import local_pool

QUICK = {"jobs": 4, "permutations": 20, "random_state": 0}


@pytest.fixture
def sample():
    generator = np.random.default_rng(0)
    values = generator.standard_normal((100, 12))
    return values, values[:, 4] - values[:, 11] + 0.3 * generator.standard_normal(100)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([CBDASelector(**QUICK)])
def test_scikit_learn_s_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_it_selects_in_a_pipeline(sample):
    pipeline = make_pipeline(CBDASelector(**QUICK), LinearRegression()).fit(*sample)
    assert pipeline[0].get_support(indices=True).tolist() == [4, 11]
    assert sorted(pipeline[0].ranking_[[4, 11]]) == [1, 2]
    assert pipeline.score(*sample) > 0.9


def test_a_panel_is_kept_even_when_nothing_is_certain(sample):
    selector = CBDASelector(keep="panel", top=3, **QUICK).fit(sample[0], np.arange(100) % 2)
    assert selector.q_values_.min() > 0.1
    assert selector.transform(sample[0]).shape == (100, 3)


@pytest.mark.parametrize("keys", [{"fdr": 2}, {"keep": "all"}, {"outcome_type": "ordinal"}])
def test_a_bad_parameter_is_named(sample, keys):
    with pytest.raises(ValueError, match=next(iter(keys))):
        CBDASelector(**keys).fit(*sample)


@pytest.mark.slow
def test_a_dask_client_gives_the_same_answer(sample):
    with local_pool(1, patience=120) as pool:
        remote = CBDASelector(client=pool.client, **QUICK).fit(*sample)
    assert np.array_equal(remote.scores_, CBDASelector(**QUICK).fit(*sample).scores_)


def test_covariates_may_be_columns_or_an_array_and_batches_any_labels(sample):
    values, outcome = sample
    site = np.array(["north", "south"])[np.arange(100) % 2]
    values[:, 7] += 3 * (site == "north")
    outcome = outcome + 3 * (site == "north")
    inside = CBDASelector(covariates=[4], **QUICK).fit(values, outcome, batch=site)
    apart = CBDASelector(**QUICK).fit(np.delete(values, 4, 1), outcome, None, values[:, 4], site)
    assert inside.get_support(indices=True).tolist() == [11]
    assert np.array_equal(np.delete(inside.q_values_alone_, 4), apart.q_values_alone_)
    assert inside.q_values_alone_[7] > 0.1


def test_a_feature_that_only_drives_a_competing_event_or_censoring_is_no_discovery():
    generator = np.random.default_rng(0)
    values = generator.standard_normal((500, 12))
    times = generator.exponential(np.exp(-1.2 * values[:, :3]))
    y = np.rec.fromarrays([times.argmin(axis=1), times.min(axis=1)], names="status,time")
    assert CBDASelector(**QUICK).fit(values, y).get_support(indices=True).tolist() == [1]


def test_an_outcome_that_is_the_batch_is_refused(sample):
    with pytest.raises(ValueError, match="account for all of y"):
        CBDASelector(**QUICK).fit(sample[0], np.arange(100) % 2, batch=np.arange(100) % 4)


@pytest.mark.parametrize("width", [10, 40], ids=["fixed-x", "model-x"])
def test_knockoffs_find_nothing_through_a_batch(width):
    generator, batch = np.random.default_rng(0), np.arange(70) % 2
    values = generator.standard_normal((70, width))
    values[:, :8] += 2 * batch[:, None]
    selector = CBDASelector(0.25, error_control="knockoffs", **QUICK)
    assert not selector.fit(
        values, 3 * batch + generator.normal(size=70), batch=batch
    ).support_.any()
