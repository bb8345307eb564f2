import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from fanfold import FusionClassifier, SuperLearnerClassifier
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.learners.encoding import prepare
from fanfold.methods.outcomes import Binary
from fanfold.methods.preparation.blanks import in_absent_blocks
from fanfold.tables.study import study_from_arrays

MODELS = [
    FusionClassifier(trees=30),
    SuperLearnerClassifier(["logistic", "random_forest"], trees=30),
]


def area(model, values, cases):
    risks = model.fit(values[:250], cases[:250]).predict_proba(values[250:])[:, 1]
    return roc_auc_score(cases[250:], risks)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("model", MODELS)
def test_values_beyond_a_limit_predict_as_well_blank_as_with_the_limit_written_in(model, side):
    generator = np.random.default_rng(0)
    values = generator.standard_normal((2250, 30))
    cases = generator.logistic(size=2250) < 1.2 * values[:, :5].sum(axis=1)
    written, blank = side * np.maximum(values, 0), side * np.where(values > 0, values, np.nan)
    assert area(model, blank, cases) > area(model, written, cases) - 0.01


@pytest.mark.parametrize("model", MODELS)
def test_blanks_at_random_are_not_taken_for_low_values(model):
    generator = np.random.default_rng(0)
    values = generator.standard_normal((2250, 10))
    cases = generator.logistic(size=2250) < 1.2 * values[:, :5].sum(axis=1)
    values[generator.random(values.shape) < 0.25] = np.nan
    by_median = area(clone(model).set_params(imputation="median"), values, cases)
    assert area(model, values, cases) > by_median - 0.005


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_being_blank_is_used_where_the_value_says_nothing(model, words):
    generator = np.random.default_rng(0)
    cases, table = np.arange(2250) % 2, pd.DataFrame(generator.standard_normal((2250, 10)))
    if words:
        table[0] = generator.choice(["a", "b", "c"], 2250)
    table[0] = table[0].where(generator.random(2250) < np.where(cases, 0.8, 0.3))
    assert area(model, table, cases) > 0.7


def two_sources(seed):
    """Noise. The source that lacks a block of columns holds most of the cases."""
    generator = np.random.default_rng(seed)
    values, source = generator.standard_normal((1250, 45)), np.arange(1250) % 2 == 1
    values[source, :15] = values[generator.random(values.shape) < 0.03] = np.nan
    return values, generator.random(1250) < np.where(source, 0.85, 0.15)


@pytest.mark.parametrize("model", MODELS)
def test_a_block_that_a_source_lacks_is_no_marker(model):
    """With medians alone, a forest recognises the source and reaches 0.85."""
    assert np.mean([area(model, *two_sources(seed)) for seed in range(6)]) < 0.6


def test_recognising_such_a_source_earns_nothing():
    values, cases = two_sources(0)
    rows = Rows.of(values, Binary(cases), neutral_blanks=in_absent_blocks(np.isnan(values)))
    risks = np.isnan(values).mean(axis=1)
    scores = HeldOut.of(rows).performance(np.column_stack([1 - risks, risks])[None])
    assert roc_auc_score(cases, risks) > 0.8
    assert scores["auroc"]["estimate"] < 0.58


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.05, 0.3]))
def test_absent_blocks_are_told_from_correlated_values_below_a_limit(seed, scattered):
    generator = np.random.default_rng(seed)
    values = 0.8 * generator.standard_normal((300, 1)) + 0.6 * generator.standard_normal((300, 40))
    missing = np.hstack([values < -0.3, generator.random((300, 20)) < scattered])
    missing[:100, 40:] = True
    absent = in_absent_blocks(missing)
    assert absent[40:].mean() > 0.9
    assert absent[:40].mean() < 0.1


@pytest.mark.parametrize("below_a_limit", [True, False])
def test_a_marker_with_no_blanks_in_training_follows_the_rest_of_its_table(below_a_limit):
    generator = np.random.default_rng(0)
    values = generator.standard_normal((120, 3)) @ generator.standard_normal((3, 100))
    values += 2 * generator.standard_normal(values.shape)
    hidden = values < -1.5 if below_a_limit else generator.random(values.shape) < 0.3
    values[:, 1:][hidden[:, 1:]] = np.nan
    rows = study_rows(study_from_arrays(values, (values[:, 0] > 0) * 1, 2))
    preparation, _ = prepare(rows.only(np.array([0])), "auto", generator)
    assert preparation.fill[0] == (np.min if below_a_limit else np.median)(values[:, 0])
