import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata

from fanfold.methods.selection.basis import expand, rank_shares

CELLS = st.sampled_from([np.nan, 0.0, 1.0, 2.0]) | st.floats(-1e30, 1e30)
TABLES = arrays(float, st.tuples(st.integers(2, 30), st.integers(1, 4)), elements=CELLS)


@given(TABLES)
def test_rank_shares_are_scipy_s_ranks_among_the_values_present(values):
    for series, shares in zip(values.T, rank_shares(values.T), strict=True):
        present = ~np.isnan(series)
        assert np.allclose(shares[present], (rankdata(series[present]) - 0.5) / present.sum())
        assert np.isnan(shares[~present]).all()


@given(TABLES)
def test_columns_are_orthonormal_centred_and_no_more_than_the_values_allow(values):
    basis = expand(values, np.zeros(values.shape[1], dtype=int))
    for feature, series in enumerate(values.T):
        columns, distinct = (
            basis.columns[basis.source == feature],
            np.unique(series[series == series]),
        )
        assert np.allclose(columns @ columns.T, np.eye(len(columns)), atol=2e-3)
        assert np.allclose(columns.sum(axis=1), 0, atol=2e-3)
        assert (len(distinct) > 1) <= len(columns) <= max(len(distinct) - 1, 0)


def test_units_and_skew_change_nothing():
    values = np.random.default_rng(0).standard_normal((50, 3))
    levels = np.zeros(3, dtype=int)
    assert np.array_equal(
        expand(values, levels).columns, expand(np.exp(9 * values), levels).columns
    )


def test_a_category_has_the_same_columns_however_it_is_coded():
    codes = np.random.default_rng(0).integers(4, size=60)
    recoded = np.array([2, 0, 3, 1])[codes]
    basis = expand(np.column_stack([codes, recoded]).astype(float), np.array([4, 4]))
    assert basis.source.tolist() == [0, 0, 0, 1, 1, 1]
    assert np.allclose(basis.columns[:3], basis.columns[3:])
