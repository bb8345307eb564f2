import numpy as np
import pytest
from samples import as_outcome

from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.association import association_p_values, excess_association
from fanfold.methods.selection.null_model import null_model


def p_values(values, outcome, classes, groups=None, levels=None, **given):
    levels = None if levels is None else np.array(levels)
    rows = Rows.of(values, as_outcome(outcome, classes), groups, levels=levels, **given)
    return association_p_values(null_model(rows), np.arange(rows.width), np.random.default_rng(1))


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
    rows = Rows.of(values, as_outcome(np.arange(200) % 3, 3), levels=np.full(300, 8))
    excess = excess_association(null_model(rows), np.arange(300))
    assert abs(excess.mean()) < 1


def test_being_detected_is_an_association_unless_the_source_is_absent():
    generator, outcome = np.random.default_rng(0), np.arange(200) % 2
    values = generator.normal(size=(200, 2))
    values[generator.random(200) > np.where(outcome, 0.73, 0.31)] = np.nan
    detected, absent = p_values(values, outcome, 2, neutral_blanks=np.array([False, True]))
    assert detected < 1e-5 and absent > 0.05


@pytest.mark.parametrize(("subjects", "visits"), [(30, 8), (8, 30)])
def test_drift_within_subjects_is_no_association_and_hides_none(subjects, visits):
    groups, time = (
        np.repeat(np.arange(subjects), visits),
        np.tile(np.linspace(-2, 2, visits), subjects),
    )
    found = []
    for generator in np.random.default_rng(0).spawn(5):
        drift = generator.normal(size=(subjects, 201))[groups] * time[:, None]
        drift += 0.4 * generator.normal(size=drift.shape)
        found.append(p_values(drift[:, 1:], drift[:, 0] + 0.6 * drift[:, 1], 0, groups))
    assert np.mean(np.array(found)[:, 1:] <= 0.01) <= 0.015
    assert np.array(found)[:, 0].max() < 0.001


@pytest.mark.parametrize("nuisance", ["batch", "covariates"])
def test_a_nuisance_that_sets_the_spread_of_features_and_outcome_is_no_association(nuisance):
    generator, level = np.random.default_rng(0), np.arange(400) % 4
    values = (
        generator.normal(size=(400, 1000)) * np.where(level == 1, 8, 1)[:, None] + level[:, None]
    )
    outcome = (generator.random(400) < np.where(level == 1, 0.5, 0.04)).astype(int)
    given = {nuisance: level if nuisance == "batch" else level[:, None].astype(float)}
    assert np.mean(p_values(values, outcome, 2, **given) <= 0.01) < 0.02


def test_a_file_sorted_by_outcome_loses_no_power_to_a_tied_covariate():
    generator, outcome = np.random.default_rng(0), np.arange(120) // 60
    values = generator.normal(size=(120, 20)) + np.outer(outcome, np.arange(20) == 0)
    sex = generator.integers(2, size=(120, 1)).astype(float)
    assert p_values(values, outcome, 2, covariates=sex)[0] < 1e-4
