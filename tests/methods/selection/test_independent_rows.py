import numpy as np
import pytest

from fanfold.methods.selection.independent_rows import independent_rows

GROUPS = np.repeat(np.arange(300), 3)


def covariance_after(rows, correlation):
    mapped = rows.apply(np.eye(len(GROUPS)))
    before = correlation * (GROUPS[:, None] == GROUPS) + (1 - correlation) * np.eye(len(GROUPS))
    after = mapped.T @ before @ mapped
    return after / after[0, 0]


def test_a_subject_with_one_outcome_becomes_one_row():
    rows = independent_rows(GROUPS % 2, 2, GROUPS)
    assert rows.keeps_classes
    assert rows.apply(np.arange(900.0)).tolist() == list(range(1, 900, 3))


def test_a_random_intercept_is_removed():
    generator = np.random.default_rng(0)
    outcome = generator.standard_normal(300)[GROUPS] + generator.standard_normal(900)
    after = covariance_after(independent_rows(outcome, 0, GROUPS), 0.5)
    assert np.abs(after - np.eye(900)).max() < 0.1


def test_matched_sets_are_compared_only_within():
    outcome = np.tile([0, 1, 0], 300)
    rows = independent_rows(outcome, 2, GROUPS)
    assert np.allclose(covariance_after(rows, 0.9), np.eye(600))
    assert rows.apply(outcome).var() > 0.05


def test_a_rare_class_is_not_taken_for_a_trait_of_the_subject():
    outcome = (np.random.default_rng(0).random(900) < 0.04).astype(int)
    assert independent_rows(outcome, 2, GROUPS).apply(outcome) == pytest.approx(outcome, abs=0.1)
