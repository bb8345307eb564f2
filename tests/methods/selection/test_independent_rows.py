import numpy as np
import pytest

from fanfold.methods.common.rows import Rows
from fanfold.methods.outcomes import Binary, Continuous
from fanfold.methods.selection.null_model import null_model

GROUPS = np.repeat(np.arange(300), 3)
SAME = GROUPS[:, None] == GROUPS


def mapping(outcome, values=None):
    values = np.random.default_rng(9).normal(size=(900, 30)) if values is None else values
    return null_model(Rows.of(values, outcome, GROUPS)).independent


def covariance_after(rows, covariance):
    mapped = rows(np.eye(len(GROUPS)))
    after = mapped.T @ covariance @ mapped
    return after / np.diag(after).mean()


def test_a_subject_with_one_outcome_becomes_one_row():
    rows = mapping(Binary(GROUPS % 2))
    assert rows.keeps_outcomes
    assert rows(np.arange(900.0)[None])[0].tolist() == list(range(1, 900, 3))


def test_a_random_intercept_is_removed():
    generator = np.random.default_rng(0)
    outcome = Continuous(generator.standard_normal(300)[GROUPS] + generator.standard_normal(900))
    after = covariance_after(mapping(outcome), SAME + np.eye(900))
    assert np.abs(after - np.eye(900)).max() < 0.1


def test_drift_is_removed_whatever_the_order_of_the_visits():
    generator = np.random.default_rng(0)
    time = generator.permuted(np.tile([-2, 0, 2], (300, 1)), axis=1).ravel()
    drift = generator.normal(size=(300, 100))[GROUPS] * time[:, None] + generator.normal(
        size=(900, 100)
    )
    drift += generator.normal(size=(300, 100))[GROUPS]
    rows = mapping(Continuous(drift[:, 0]), drift[:, 1:])
    after = covariance_after(rows, SAME * (1 + np.outer(time, time)) + np.eye(900))
    assert np.abs(after - np.eye(900))[SAME].mean() < 0.1


def test_matched_sets_are_compared_only_within():
    outcome = Binary(np.tile([0, 1, 0], 300))
    rows = mapping(outcome)
    assert np.allclose(covariance_after(rows, 9 * SAME + np.eye(900)), np.eye(600), atol=1e-4)
    assert rows(outcome.working).var() > 0.05


def test_a_rare_class_is_not_taken_for_a_trait_of_the_subject():
    outcome = Binary((np.random.default_rng(0).random(900) < 0.04).astype(int))
    assert mapping(outcome)(outcome.working) == pytest.approx(outcome.working, abs=0.1)
