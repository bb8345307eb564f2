import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import norm, rankdata

from fanfold.methods.selection.basis import Ranks, dense_ranks, rank_shares

CELLS = st.sampled_from([np.nan, 0.0, 1.0, 2.0]) | st.floats(-1e30, 1e30)
TABLES = arrays(float, st.tuples(st.integers(2, 30), st.integers(1, 4)), elements=CELLS)


def ranks_of(values, levels=None):
    levels = np.zeros(values.shape[1], dtype=int) if levels is None else levels
    return Ranks(dense_ranks(values.T), levels, np.zeros(len(levels), dtype=bool))


def expand(values, levels=None):
    return ranks_of(values, levels).basis()


@given(TABLES)
def test_rank_shares_are_scipy_s_ranks_among_the_values_present(values):
    for series, shares in zip(values.T, map(rank_shares, values.T), strict=True):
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
        assert (
            (len(distinct) > 1)
            <= len(columns)
            <= max(len(distinct) - 1, 0) + np.isnan(series).any()
        )


def test_units_and_skew_change_nothing():
    values = np.random.default_rng(0).standard_normal((50, 3))
    levels = np.zeros(3, dtype=int)
    assert np.array_equal(
        expand(values, levels).columns, expand(np.exp(9 * values), levels).columns
    )


def test_a_category_has_the_same_span_however_it_is_coded():
    codes = np.random.default_rng(0).integers(4, size=60)
    recoded = np.array([2, 0, 3, 1])[codes]
    basis = expand(np.column_stack([codes, recoded]).astype(float), np.array([4, 4]))
    assert basis.source.tolist() == [0, 0, 0, 1, 1, 1]
    assert ((basis.columns[:3] @ basis.columns[3:].T) ** 2).sum() == pytest.approx(3, abs=1e-4)


@given(TABLES)
def test_some_rows_get_the_basis_that_they_would_have_without_the_others(values):
    rows = np.arange(0, len(values), 2)
    alone = [expand(series[rows, None]).columns for series in values.T]
    assert np.array_equal(ranks_of(values).basis(rows=rows).columns, np.vstack(alone))


def test_the_columns_are_gram_schmidt_on_the_curves():
    values = np.random.default_rng(0).normal(size=(100, 1)).round(1)
    shares = rank_shares(values[:, 0])
    waves = np.cos(np.pi * np.outer(np.arange(1, 7), shares))
    curves = np.vstack([np.ones(100), norm.ppf(shares), norm.ppf(shares) ** 2, *waves])
    plain = np.linalg.qr(curves.T)[0].T[1:]
    assert np.abs((plain * expand(values).columns).sum(axis=1)) == pytest.approx(1, abs=0.01)
