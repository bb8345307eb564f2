import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fanfold.methods.selection.sets import choose_sets

BLOCKS = np.arange(12) // 4
CORRELATIONS = np.where(BLOCKS[:, None] == BLOCKS, 0.8, 0) + 0.2 * np.eye(12)


def sets_of(probabilities, retained=1.0, slack=0.0):
    """Each block of four has at most one feature in a draw."""
    generator = np.random.default_rng(0)
    ends = np.reshape(probabilities, (3, 1, 4)).cumsum(axis=2)
    draws = np.hstack(list(np.diff(generator.random((3, 2000, 1)) < ends, prepend=False)))
    return choose_sets(draws, CORRELATIONS, np.full(12, retained), np.ones(12, bool), 0.1, slack)


def test_a_set_is_as_small_as_its_probability_allows_and_joins_only_correlated_features():
    found = sets_of([0.5, 0.47, 0.02, 0.01, 0.25, 0.25, 0.25, 0.25, 0.2, 0.2, 0, 0])
    assert sorted(members.tolist() for members, _ in found) == [[0, 1], [4, 5, 6, 7]]


def test_no_set_is_claimed_where_screening_may_have_lost_the_true_feature():
    assert not sets_of([0.25] * 12, retained=0.8)


@settings(max_examples=15, deadline=None)
@given(st.lists(st.floats(0.1, 0.25), min_size=12, max_size=12), st.floats(0, 0.3))
def test_sets_are_disjoint_and_keep_the_rate(probabilities, slack):
    found = sets_of(probabilities, slack=slack)
    members = [member for each, _ in found for member in each]
    assert len(members) == len(set(members))
    assert sum(0.9 - probability for _, probability in found) <= slack + 1e-9
