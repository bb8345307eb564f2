"""What learners that add to covariates, batch and depth predict for new rows."""

import numpy as np
import pytest
from scipy.special import expit

from fanfold.methods.common.rows import Rows
from fanfold.methods.equations.fitting import EquationFitter
from fanfold.methods.learners.baseline import with_baseline
from fanfold.methods.learners.fitting import UNTUNED, fit_learner
from fanfold.methods.learners.options import Options
from fanfold.methods.outcomes import Binary, Continuous, Survival
from fanfold.methods.preparation.counts import normalised


def predicted(choice, rows, inputs=None):
    rows, inputs = with_baseline(rows), rows.inputs if inputs is None else inputs
    learner = fit_learner(choice, rows, np.random.default_rng(0), Options(trees=10, rounds=10))
    return learner.predict(inputs[:, : rows.width], rows.baseline.context.of_new(inputs))


@pytest.mark.parametrize("choice", ["mean", "logistic"])
@pytest.mark.parametrize("size", [4, 100])
def test_batches_of_controls_alone_leave_the_mean_risk_right(choice, size):
    generator, batch = np.random.default_rng(0), np.arange(400) // size
    values = generator.standard_normal((400, 3))
    cases = (generator.random(400) < expit(values[:, 0])) & (batch % 4 > 0)
    risks = predicted(choice, Rows.of(values, Binary(cases * 1), batch=batch))[:, 1]
    assert risks.mean() == pytest.approx(cases.mean(), abs=0.025)


@pytest.mark.parametrize("choice", ["mean", "linear"])
def test_risks_over_time_are_right_when_a_predictor_differs_between_batches(choice):
    generator, batch = np.random.default_rng(0), np.arange(400) % 4
    stage = (generator.normal(batch - 1.5, 0.5))[:, None]
    time = generator.exponential(np.exp(-stage[:, 0]))
    outcome = Survival.of(np.minimum(time, 3), time < 3, [0.2, 2])
    rows = Rows.of(stage, outcome, batch=batch, covariates=stage if choice == "mean" else None)
    np.testing.assert_allclose(predicted(choice, rows).mean(axis=0), outcome.average, atol=0.02)


@pytest.mark.parametrize("choice", ["elastic_net", UNTUNED, "random_forest"])
@pytest.mark.parametrize("unit", [2.0**-14, 2.0**14])
def test_a_measured_outcome_is_predicted_alike_in_any_units(choice, unit):
    generator = np.random.default_rng(0)
    values, age = np.hsplit(generator.standard_normal((100, 11)), [10])
    outcome = 5 + values[:, 0] + age[:, 0] + generator.standard_normal(100)
    plain, scaled = (
        predicted(choice, Rows.of(values, Continuous(each * outcome), covariates=age)) / each
        for each in (1, unit)
    )
    np.testing.assert_allclose(scaled, plain, atol=1e-6)
    assert np.mean((plain[:, 0] - outcome) ** 2) < outcome.var() / 2


def test_a_modality_that_one_batch_alone_has_is_fitted_as_any_other():
    values, batch = np.random.default_rng(0).standard_normal((90, 3)), np.arange(90) % 3
    rows = with_baseline(Rows.of(values, Binary((values[:, 0] > 0) * 1), batch=batch))
    risks = predicted("logistic", rows[batch == 0], values)[:, 1]
    assert np.mean((risks > 0.5) == (values[:, 0] > 0)) > 0.8


def test_one_case_of_unknown_age_does_not_make_every_such_subject_a_case():
    age, cases = np.random.default_rng(0).standard_normal((200, 1)), np.arange(200) % 4 == 0
    age[0] = np.nan
    rows = Rows.of(np.arange(200.0)[:, None], Binary(cases * 1), covariates=age)
    assert 0.25 < predicted("mean", rows)[0, 1] < 0.45
    fitted = EquationFitter.of(rows, "auto", np.random.default_rng(0)).fit(np.arange(1), 1, False)
    assert 0.25 < fitted.equation.predict(rows.inputs)[0, 1] < 0.45


def test_relative_abundances_in_other_units_give_the_same_risks():
    generator, tables = np.random.default_rng(0), np.zeros(30, dtype=int)
    logs = generator.standard_normal((200, 30))
    cases = generator.random(200) < expit(1.5 * logs[:, 0])
    percentages = (100 * np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)).round(1)
    values, depth = normalised(percentages, tables)
    values -= values.mean(axis=0)
    rows = Rows.of(values, Binary(cases * 1), depth=depth)
    as_shares = np.hstack([values, normalised(percentages / 100, tables)[1]])
    assert np.abs(predicted("logistic", rows, as_shares) - predicted("logistic", rows)).max() < 0.1
