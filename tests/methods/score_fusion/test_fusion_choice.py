from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from fanfold.methods.score_fusion.fusion_choice import choose, order_codes

IS_CASE = np.arange(400) >= 200
EVERYONE = np.ones(400, dtype=bool)


def scores_with(signals, seed=0):
    return np.random.default_rng(seed).normal(size=(len(signals), 400)) + np.outer(signals, IS_CASE)


def test_the_shortlist_holds_the_best_of_all_pairs():
    scores = scores_with(np.linspace(0.3, 0.9, 18))
    scores += np.outer(np.resize([1, -1, 0], 18), scores_with([0], 1))
    ranks = rankdata(scores, axis=1)
    best = max(
        combinations(range(18), 2), key=lambda pair: roc_auc_score(IS_CASE, ranks[[*pair]].sum(0))
    )
    assert set(choose(order_codes(scores), 200, EVERYONE).members[1]) == set(best)


def test_stepwise_takes_the_informative_systems_in_either_direction():
    choice = choose(order_codes(scores_with([0, 1, 0, -1, 1, 0, -1])), 200, EVERYONE)
    assert set(choice.members[-1]) == {1, 3, 4, 6}
    assert choice.signs[[1, 3]].tolist() == [1, -1]


@given(st.integers(0, 999))
def test_held_out_subjects_alter_nothing(seed):
    generator = np.random.default_rng(seed)
    scores, training = scores_with([0, 0.1, -0.1, 0.2], seed).round(1), generator.random(400) < 0.7
    scores[generator.random(scores.shape) < 0.1] = np.nan
    altered = np.where(training, scores, 5 * scores_with([3, -3, 3, -3], seed + 1))
    one, other = (choose(order_codes(each), 200, training) for each in (scores, altered))
    assert list(map(list, one.members)) == list(map(list, other.members))
    np.testing.assert_array_equal(one.ranks[:, training], other.ranks[:, training])


def test_two_systems_make_one_pair():
    areas = choose(order_codes(scores_with([1, 1])), 200, EVERYONE).aurocs(IS_CASE, EVERYONE)
    assert np.isnan(areas).tolist() == [False, False, True, True, True, True, False]
