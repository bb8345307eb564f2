import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import through_json

from fanfold.methods.learners.saved_form import from_saved, to_saved
from fanfold.methods.preparation.design import fit_preparation
from fanfold.methods.preparation.smote import shortfalls, smote

NAN = np.nan


@pytest.mark.parametrize(("imputation", "filled"), [("median", 3), ("minimum", 1)])
def test_gaps_are_filled_from_the_training_rows(imputation, filled):
    values = np.array([[1, 2, 1], [2, 2, 1], [4, 0, 0], [9, 1, NAN], [NAN, NAN, 1]])
    preparation = fit_preparation(values, np.array([0, 3, 2]), imputation, scale=False)
    design = preparation.apply(np.array([[NAN, NAN, NAN], [100, 1, 0]]))
    assert design.tolist() == [[filled, 0, 0, 1, 1], [100, 0, 1, 0, 0]]
    assert preparation.source.tolist() == [0, 1, 1, 1, 2]
    assert preparation.category.tolist() == [-1, 0, 1, 2, 1]


def test_a_column_that_never_varied_stays_at_zero():
    values = np.column_stack([np.full(7, 0.1), np.full(7, NAN), np.arange(7)])
    preparation = fit_preparation(values, np.zeros(3, int))
    assert preparation.apply(np.array([[5.0, 5, 5]])).tolist() == [[0, 0, 1]]


def test_a_feature_with_thousands_of_categories_gets_a_bounded_number_of_dummies():
    codes = np.append(np.arange(3000.0), [2999, 2999])[:, None]
    category = fit_preparation(codes, np.array([3000])).category
    assert len(category) == 100
    assert 2999 in category


@given(st.integers(0, 1000), st.integers(1, 15), st.sampled_from(["median", "minimum", "forest"]))
def test_a_new_row_is_prepared_alone_as_among_others_and_after_saving(seed, rows, imputation):
    generator = np.random.default_rng(seed)
    values = generator.integers(3, size=(rows + 4, 4)).astype(float)
    values[generator.random(values.shape) < 0.3] = NAN
    preparation = fit_preparation(values[:rows], np.array([0, 3, 0, 5]), imputation, generator)
    together = preparation.apply(values[rows:])
    assert np.isfinite(together).all()
    restored = from_saved(through_json(to_saved(preparation)))
    alone = np.vstack([restored.apply(row[None]) for row in values[rows:]])
    np.testing.assert_array_equal(alone, together)


@pytest.mark.parametrize("noise", [1, 200])
def test_forest_imputation_recovers_numbers_and_categories_of_new_rows(noise):
    generator = np.random.default_rng(0)
    base = generator.standard_normal(500)
    values = np.column_stack(
        [3 * base + 10, np.digitize(base, [-0.5, 0.5]), base, generator.random((500, noise))]
    )
    levels = np.array([0, 3, 0] + [0] * noise)
    gappy = values.copy()
    gappy[:, :2][generator.random((500, 2)) < 0.3] = NAN
    errors = {}
    for imputation in ("median", "forest"):
        preparation = fit_preparation(gappy[:300], levels, imputation, generator)
        wrong = preparation.apply(gappy[300:]) - preparation.apply(values[300:])
        errors[imputation] = (wrong[:, :4] ** 2).sum(axis=0)
    assert (errors["forest"] < 0.2 * errors["median"]).all()


def test_only_clearly_smaller_classes_are_topped_up():
    assert shortfalls(np.repeat([0, 1, 3], [100, 70, 7])).tolist() == [0, 0, 0, 93]


@given(st.integers(0, 1000), st.integers(1, 12))
def test_smote_stays_within_a_class_and_keeps_categories(seed, rare):
    generator = np.random.default_rng(seed)
    outcome = np.repeat([0, 1], [30, rare])
    design = np.column_stack([10 * outcome + generator.random(30 + rare), np.arange(30 + rare) % 2])
    grown, parents = smote(design, outcome, shortfalls(outcome), np.array([True, False]), generator)
    assert np.bincount(outcome[parents]).tolist() == [30, 30]
    np.testing.assert_array_equal(grown[: len(design)], design)
    np.testing.assert_array_equal(grown[:, 1], design[parents, 1])
    new = grown[len(design) :, 0]
    assert design[30:, 0].min() <= new.min() <= new.max() <= design[30:, 0].max()
    assert np.isin(new, design[:, 0]).any() == (rare == 1)
