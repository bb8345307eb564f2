import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import as_outcome

from fanfold.methods.evaluation.resampling import assign_folds, draw_rows

seeds = st.integers(0, 2**32)


def grouped_rows(seed, classes):
    generator = np.random.default_rng(seed)
    groups = 3 * generator.integers(30, size=90)
    outcome = generator.integers(classes, size=90) if classes else generator.normal(size=90)
    return outcome, groups, generator


@given(seeds, st.sampled_from([0, 2, 4]), st.integers(2, 10))
def test_no_group_straddles_a_split(seed, classes, count):
    outcome, groups, generator = grouped_rows(seed, classes)
    folds = assign_folds(as_outcome(outcome, classes), groups, count, generator)
    drawn = draw_rows(as_outcome(outcome, classes), groups, 1 / count, generator)
    assert set(folds) == set(range(count))
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert not set(groups[drawn]) & set(groups[~drawn])


@given(seeds, st.lists(st.integers(2, 40), min_size=2, max_size=5), st.floats(0.01, 1))
def test_every_class_is_spread_evenly_and_is_on_both_sides(seed, counts, share):
    outcome = np.repeat(np.arange(len(counts)), counts)
    arguments = as_outcome(outcome, len(counts)), np.arange(len(outcome))
    folds = assign_folds(*arguments, 4, np.random.default_rng(seed))
    drawn = draw_rows(*arguments, share, np.random.default_rng(seed))
    for code, count in enumerate(counts):
        assert np.ptp(np.bincount(folds[outcome == code], minlength=4)) <= 1
        assert 0 < drawn[outcome == code].sum() < count
        assert abs(drawn[outcome == code].sum() - share * count) <= 1


def test_fewer_groups_than_folds_leaves_no_fold_empty():
    folds = assign_folds(
        as_outcome(np.arange(9) % 2, 2), np.arange(9) // 3, 5, np.random.default_rng(0)
    )
    assert sorted(set(folds)) == [0, 1, 2]


def test_draws_of_a_continuous_outcome_are_balanced_varied_and_fair():
    generator = np.random.default_rng(0)
    outcome = np.arange(100.0)
    draws = np.array(
        [draw_rows(as_outcome(outcome, 0), np.arange(100), 0.5, generator) for _ in range(400)]
    )
    assert (draws @ outcome / 50).std() < 1  # Unstratified draws give 2.9.
    assert len(np.unique(draws, axis=0)) == 400
    assert draws.mean(axis=0) == pytest.approx(0.5, abs=0.1)
