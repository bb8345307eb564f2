import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fanfold.methods.common.rows import Rows
from fanfold.methods.outcomes import Continuous
from fanfold.methods.selection.discoveries import feature_correlations, near_copies, q_values

QUIET = np.zeros((999, 1))


@given(arrays(float, st.integers(1, 30), elements=st.floats(0, 1)))
def test_no_list_has_more_posterior_doubt_than_its_q_value(probabilities):
    rates = q_values(probabilities, QUIET)
    assert (np.diff(rates[np.argsort(-probabilities)]) >= 0).all()
    for rate in rates:
        assert (1 - probabilities[rates <= rate]).mean() <= rate + 1e-12


def test_certain_features_do_not_carry_an_unlikely_one():
    assert q_values(np.array([1.0] * 50 + [0.2]), QUIET)[-1] > 0.5


def test_a_probability_that_shuffles_often_reach_is_no_discovery():
    noisy = np.linspace(0.9, 1, 100)[:, None]
    assert q_values(np.array([0.95]), QUIET) == pytest.approx(0.05)
    assert q_values(np.array([0.95]), noisy) == pytest.approx(0.5, abs=0.02)


def test_near_copies_do_not_chain_and_leave_out_a_member_that_the_data_rule_out():
    alike = np.array([[1, 0.96, 0.9], [0.96, 1, 0.96], [0.9, 0.96, 1]])
    assert near_copies(alike, np.array([0.5, 0.3, 0.2]), 0.95).tolist() == [0, 0, 2]
    assert near_copies(alike, np.array([0.99, 0.01, 0]), 0.95).tolist() == [0, 1, 2]


def test_correlations_see_through_a_logarithm_gaps_and_a_recoding():
    generator = np.random.default_rng(0)
    measured, codes = generator.lognormal(size=200), generator.integers(4, size=200)
    gapped = np.where(generator.random(200) < 0.2, np.nan, np.log(measured))
    values = np.column_stack([measured, gapped, codes, (codes + 1) % 4, np.ones(200)])
    rows = Rows.of(values, Continuous(measured), levels=np.array([0, 0, 4, 4, 0]))
    close = feature_correlations(rows, np.arange(5)) > 0.98
    assert np.argwhere(np.triu(close, 1)).tolist() == [[0, 1], [2, 3]]
