import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from fanfold.methods.common.rows import Rows
from fanfold.methods.equations.equation import LOGARITHM, NUMBER
from fanfold.methods.equations.fitting import EquationFitter
from fanfold.methods.equations.wide_ridge import RowKernel
from fanfold.methods.evaluation.concordance import auroc
from fanfold.methods.outcomes import Binary, Continuous


def fitted(rows, sparse=True):
    fitter = EquationFitter.of(rows, "auto", np.random.default_rng(0))
    return fitter.fit(fitter.ranked(30), rows.width, sparse).equation


def slope(equation, column):
    return equation.coefficients[equation.source == column][0, 0]


def test_a_covariate_is_not_shrunk_among_features_that_are():
    generator = np.random.default_rng(0)
    values, age = generator.normal(size=(100, 200)), generator.uniform(size=(100, 1))
    outcome = 2 * age[:, 0] + generator.normal(size=100)
    equation = fitted(Rows.of(values, Continuous(outcome), covariates=age))
    residuals = outcome - equation.predict(np.hstack([values, age]))[:, 0]
    assert abs(np.polyfit(age[:, 0], residuals, 1)[0]) < 0.02


def test_a_feature_that_only_marks_the_batch_earns_nothing():
    generator, batch = np.random.default_rng(0), np.arange(400) % 2
    values = generator.normal(size=(400, 2)) + np.outer(batch, [4, 0])
    cases = generator.random(400) < expit(3 * batch - 2 + values[:, 1])
    rows = Rows.of(values, Binary(cases.astype(int)), batch=batch)
    equation = fitted(rows, sparse=False)
    assert abs(slope(equation, 0)) < 0.2 < 0.6 < slope(equation, 1)
    assert equation.predict(values)[:, 1].mean() == pytest.approx(cases.mean(), abs=1e-3)


@pytest.mark.parametrize(("effect", "form"), [(np.log, LOGARITHM), (np.positive, NUMBER)])
def test_a_skewed_feature_is_logged_unless_the_outcome_says_otherwise(effect, form):
    generator = np.random.default_rng(0)
    values = generator.lognormal(size=(300, 1))
    outcome = effect(values[:, 0]) + 0.5 * generator.normal(size=300)
    assert fitted(Rows.of(values, Continuous(outcome))).form[0] == form


@given(st.integers(-9, 9), st.sampled_from([0, -3, 1e4]))
def test_units_and_a_distant_zero_change_no_prediction(power, shift):
    generator = np.random.default_rng(0)
    values = generator.normal(size=(80, 2))
    outcome = Binary((values.sum(axis=1) > generator.logistic(size=80)).astype(int))
    values[:9, 0] = np.nan
    moved = (values + shift) * 10.0**power
    before, after = (fitted(Rows.of(each, outcome)).predict(each) for each in (values, moved))
    np.testing.assert_allclose(before, after, atol=0.01)


def test_a_panel_of_noise_gives_no_confident_risks():
    generator = np.random.default_rng(0)
    values, outcome = generator.normal(size=(600, 2000)), Binary(np.arange(100) % 2)
    risks = fitted(Rows.of(values[:100], outcome)).predict(values[100:])[:, 1]
    assert np.mean((risks - 0.5) ** 2) < 0.03


def test_the_wide_ridge_finds_a_spread_signal_and_never_reads_held_out_outcomes():
    generator, codes = np.random.default_rng(0), np.arange(200) % 2
    values = generator.normal(size=(200, 800)) + 0.2 * np.outer(
        codes, generator.choice([-1, 1], 800)
    )
    values[generator.random(values.shape) < 0.05] = np.nan

    def predicted(codes):
        rows = Rows.of(values, Binary(codes))
        return RowKernel.of(rows).predict(rows[:140], rows[140:], np.random.default_rng(0))[:, 1]

    assert auroc(codes[140:] == 1, predicted(codes)) > 0.95
    np.testing.assert_array_equal(
        predicted(codes), predicted(np.append(codes[:140], 1 - codes[140:]))
    )
