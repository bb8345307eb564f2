import numpy as np
import pytest
from adaptive_protocol import autoregressive, cases, selected, selection_of, with_levels

from fanfold.jobs.cbda.adaptive import finalists
from fanfold.tables.study import study_from_arrays


@pytest.fixture
def generator():
    return np.random.default_rng(7)


def test_a_single_true_feature_is_found(generator):
    values = generator.standard_normal((150, 100))
    assert selected(values, cases(1.5 * values[:, 3], generator), 2) == {3}


@pytest.mark.slow
def test_a_pure_interaction_is_found_across_tiles(generator):
    values = generator.standard_normal((200, 1100))
    outcome = (values[:, 5] * values[:, 1050] > 0).astype(int)
    selection = selection_of(study_from_arrays(values, outcome, 2), jobs=25)
    assert np.flatnonzero(selection.q_values <= 0.1).tolist() == [5, 1050]
    assert selection.partners[5] == 1050


@pytest.mark.slow
def test_later_rounds_find_a_feature_that_shows_only_beside_another(generator):
    values = generator.standard_normal((200, 400))
    signal = generator.standard_normal(200)
    values[:, 1] -= signal * (signal @ values[:, 1]) / (signal @ signal)
    values[:, 0] = signal + values[:, 1]
    assert selected(values, signal + 0.2 * generator.standard_normal(200), 0) == {0, 1}


@pytest.mark.parametrize("missing", [0, 0.2])
def test_neighbours_of_true_features_are_not_selected(generator, missing):
    values = autoregressive(600, 20, 0.85, generator)
    outcome = values[:, [3, 10, 16]].sum(axis=1) + 0.5 * generator.standard_normal(600)
    values[generator.random(values.shape) < missing] = np.nan
    assert selected(values, outcome, 0) == {3, 10, 16}


def test_near_copies_are_one_discovery(generator):
    values = generator.standard_normal((200, 40))
    outcome = cases(2 * values[:, 0], generator)
    values[:, 1:4] = np.exp(values[:, :1] + 0.02 * generator.standard_normal((200, 3)))
    selection = selection_of(study_from_arrays(values, outcome, 2))
    assert np.flatnonzero(selection.q_values <= 0.1).tolist() == [0, 1, 2, 3]
    assert (
        len(set(selection.representatives[:4])) == np.isin(selection.panel(30), range(4)).sum() == 1
    )


def test_a_category_is_one_feature_and_many_levels_earn_nothing(generator):
    values = generator.standard_normal((240, 30))
    values[:, 0], values[:, 1] = generator.integers(6, size=240), generator.integers(60, size=240)
    study = study_from_arrays(values, cases(3 * (values[:, 0] % 2) - 1.5, generator), 2)
    selection = selection_of(with_levels(with_levels(study, 0, 6), 1, 60))
    assert np.flatnonzero(selection.q_values <= 0.1).tolist() == [0]


def test_each_class_s_marker_is_found(generator):
    values = generator.standard_normal((240, 40))
    outcome = (2 * values[:, :3] + generator.gumbel(size=(240, 3))).argmax(axis=1)
    assert selected(values, outcome, 3) == {0, 1, 2}


def test_outliers_and_constant_or_empty_columns_mislead_nothing(generator):
    values = generator.standard_normal((120, 30))
    outcome = values[:, 0] + 0.5 * generator.standard_normal(120)
    outcome[0], values[0, 1], values[:, 2], values[:, 3] = 1e9, 1e200, 5, np.nan
    assert selected(values, outcome, 0) == {0}


def test_a_table_of_constants_gives_nothing():
    assert selected(np.ones((20, 3)), np.arange(20) % 2, 2) == set()


def test_repeated_visits_count_as_one_subject(generator):
    groups = np.repeat(np.arange(50), 10)
    values = generator.standard_normal((50, 60))[groups] + 0.1 * generator.normal(size=(500, 60))
    outcome = generator.integers(2, size=50)[groups]
    assert selected(values, outcome, 2)
    assert not selected(values, outcome, 2, groups)


def test_matched_pairs_show_an_effect_that_differences_between_pairs_hide(generator):
    groups, outcome = np.repeat(np.arange(40), 2), np.tile([0, 1], 40)
    values = 8 * generator.standard_normal((40, 15))[groups] + generator.standard_normal((80, 15))
    values[:, 0] += 2 * outcome
    assert selected(values, outcome, 2, groups, copy_correlation=1) == {0}


@pytest.mark.parametrize(("rows", "classes"), [(200, 0), (300, 2)], ids=["fixed-x", "model-x"])
def test_knockoffs_find_many_features_but_never_a_few(generator, rows, classes):
    values = generator.standard_normal((rows, 40))

    def found(count):
        signal = 2 * values[:, :count].sum(axis=1)
        outcome = cases(signal, generator) if classes else signal + generator.normal(size=rows)
        return selected(values, outcome, classes, error_control="knockoffs", fdr=0.2)

    many = found(8)
    assert set(range(8)) <= many and len(many) < 14
    assert len(found(1)) not in range(1, 5)


@pytest.mark.slow
def test_a_long_table_trades_finalists_for_rows_and_finds_a_faint_effect(generator, monkeypatch):
    monkeypatch.setattr(finalists, "JOBS", 1)
    values = generator.standard_normal((90_000, 64))
    study = study_from_arrays(values, 0.03 * values[:, 9] + generator.standard_normal(90_000), 0)
    selection = selection_of(study, finalists=250)
    assert len(selection.finalists) < 64
    assert np.flatnonzero(selection.q_values <= 0.1).tolist() == [9]


def test_an_outcome_that_barely_varies_within_subjects_counts_each_once(generator):
    groups, traits = np.repeat(np.arange(80), 8), generator.standard_normal((80, 40))
    outcome = (traits[:, :3].sum(axis=1) + generator.standard_normal(80))[groups]
    outcome += 0.1 * generator.standard_normal(640)
    assert selected(traits[groups], outcome, 0, groups) == {0, 1, 2}


def test_knockoffs_name_the_probable_member_of_a_group(generator):
    values = generator.standard_normal((300, 10))
    values[:, 0] = values[:, 9] + 0.25 * generator.standard_normal(300)
    study = study_from_arrays(values, values[:, 9] + 0.3 * generator.standard_normal(300), 0)
    selection = selection_of(study, error_control="knockoffs")
    assert selection.representatives[0] == selection.panel(30)[0] == 9
