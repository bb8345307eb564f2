import numpy as np
import pytest

from fanfold.methods.selection.association import association_p_values, excess_association


def p_values(values, outcome, classes, groups=None, levels=None):
    levels = np.zeros(values.shape[1], int) if levels is None else np.array(levels)
    groups = np.arange(len(values)) if groups is None else groups
    return association_p_values(values, levels, outcome, classes, groups, np.random.default_rng(1))


@pytest.mark.parametrize("classes", [0, 3])
def test_trends_curves_and_categories_are_found_and_noise_is_not(classes):
    generator = np.random.default_rng(0)
    values = generator.normal(size=(400, 5))
    values[:, 2], values[:, 4] = generator.integers(3, size=400), 1
    outcome = values[:, 0] + values[:, 1] ** 2 + 2 * (values[:, 2] == 1)
    values[generator.random(values.shape) < 0.1] = np.nan
    outcome = np.digitize(outcome, [1, 2]) if classes else outcome
    found = p_values(values, outcome, classes, levels=[0, 0, 3, 0, 0])
    assert found[:3].max() < 0.002
    assert found[3:].min() > 0.05


def test_features_shared_within_a_group_are_not_mistaken_for_signal():
    generator = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 6)
    found = p_values(generator.normal(size=(30, 400))[groups], groups % 2, 2, groups)
    assert 0.02 < np.mean(found <= 0.05) < 0.08


def test_rare_variants_against_a_rare_outcome_keep_their_level():
    tables = (np.random.default_rng(0).random((4, 100, 1000)) < 0.02).astype(float)
    found = np.array([p_values(values, (np.arange(100) < 5).astype(int), 2) for values in tables])
    assert np.mean(found <= 0.001) < 0.002


def test_the_excess_of_noise_is_zero_however_many_categories_it_has():
    generator = np.random.default_rng(0)
    values = generator.integers(8, size=(200, 300)).astype(float)
    excess = excess_association(values, np.full(300, 8), np.arange(200) % 3, 3)
    assert abs(excess.mean()) < 1
