import numpy as np

from fanfold.methods.selection.synthetic import binomial_data, null_data


def correlations(data):
    return np.corrcoef(data.values.T, data.outcome)[-1, :-1]


def test_only_the_true_features_of_binomial_data_bear_on_the_outcome():
    data = binomial_data(5000, 100, np.random.default_rng(0))
    assert data.true_features.tolist() == list(range(9, 100, 10))
    assert np.flatnonzero(np.abs(correlations(data)) > 0.1).tolist() == data.true_features.tolist()
    agreement = (data.values[:, data.true_features].sum(axis=1) > 0) == data.outcome
    assert 0.97 < agreement.mean() < 1


def test_no_feature_of_null_data_bears_on_the_outcome():
    data = null_data(5000, 100, np.random.default_rng(0))
    assert np.abs(correlations(data)).max() < 0.06
    assert abs(data.outcome.mean() - 0.5) < 0.03
