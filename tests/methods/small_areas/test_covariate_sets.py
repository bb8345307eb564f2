import numpy as np

from fanfold.methods.small_areas.covariate_sets import select_covariate_sets


def selected(z_scores, levels, signs, most=20):
    arrays = map(np.array, (z_scores, levels, signs))
    return select_covariate_sets(np.eye(len(levels)), *arrays, most)


def test_a_term_must_be_significant_and_have_its_sign():
    assert selected([5.0, -4, 1, -3], [1, 1, 1, 1], [1, 1, 0, 0]) == [(0, 3), (0,), (3,)]


def test_later_levels_only_extend_the_survivors():
    assert selected([3.0, 9, 4], [1, 2, 3], [0, 0, 0]) == [(0, 1, 2), (0, 1), (0, 2), (0,)]


def test_a_later_level_stands_alone_if_nothing_survived():
    assert selected([0.5, 9], [1, 2], [0, 0]) == [(1,)]


def test_keeps_only_the_best_sets():
    assert selected([3.0, 9, 4], [1, 1, 1], [0, 0, 0], most=2) == [(0, 1, 2), (1, 2)]


def test_near_copies_are_not_kept_together():
    information = 100 * np.array([[1, 0.999], [0.999, 1]])
    sets = select_covariate_sets(information, np.array([50.0, 50]), np.ones(2), np.zeros(2), 9)
    assert sets == [(0,), (1,)]
