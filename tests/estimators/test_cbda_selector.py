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
