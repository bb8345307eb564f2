"""Estimates against statsmodels, and their intervals against the truth."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.discrete.conditional_models import ConditionalLogit

from fanfold.methods.common.rows import Rows
from fanfold.methods.outcomes import Binary, Continuous, Survival
from fanfold.methods.selection.effect_sizes import effect_sizes, mean_differences, nuisance_design


def estimated(rows):
    [contrast] = rows.outcome.contrasts(rows.groups, rows.batch)
    return effect_sizes(rows, contrast.regression, rows.values.T)


def outcomes(scores, generator):
    times, follow_up = generator.exponential(np.exp(-scores)), generator.uniform(0, 3, len(scores))
    return {
        "linear": Continuous(scores + generator.normal(size=len(scores))),
        "logistic": Binary((generator.logistic(size=len(scores)) < scores).astype(int)),
        "Cox": Survival.of(np.minimum(times, follow_up).round(1), times < follow_up),
    }


@pytest.mark.parametrize("model", ["linear", "logistic", "Cox"])
def test_estimates_are_those_of_statsmodels_with_blanks_covariates_and_batch(model):
    generator = np.random.default_rng(0)
    values, age, batch = (
        generator.normal(size=(200, 3)),
        generator.normal(size=200),
        np.arange(200) % 3,
    )
    outcome = outcomes(values[:, 0] + age**2 / 3 + batch / 2 - 1, generator)[model]
    values[:, 1], values[::5, 0] = np.exp(2 * values[:, 0]) / 10, np.nan
    rows = Rows.of(values, outcome, covariates=age[:, None], batch=batch)
    for column, (slope, margin, _) in zip(values.T, estimated(rows), strict=True):
        used = ~np.isnan(column)
        design = np.vstack([column, nuisance_design(rows, model == "Cox")]).T[used]
        known = outcome[used]
        if model == "Cox":
            fit = sm.PHReg(known.time, design, known.status, strata=batch[used])
            fit = fit.fit(start_params=fit.fit(method="bfgs").params)
        else:
            fit = (sm.OLS if model == "linear" else sm.Logit)(known.values, design).fit(disp=0)
        assert slope == pytest.approx(fit.params[0], abs=1e-5)
        assert slope + margin == pytest.approx(fit.conf_int()[0, 1], abs=1e-3 * margin)


def test_matched_sets_get_conditional_logistic_regression():
    generator, groups = np.random.default_rng(0), np.arange(150) // 3
    cases = (np.arange(150) % 3 == 0).astype(int)
    values = (3 * generator.normal(size=50)[groups] + cases + generator.normal(size=150))[:, None]
    expected = ConditionalLogit(cases, values, groups=groups).fit(method="newton").params[0]
    assert estimated(Rows.of(values, Binary(cases), groups))[0, 0] == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("model", ["linear", "logistic", "Cox"])
def test_intervals_cover_when_subjects_repeat(model):
    generator, groups, covered = np.random.default_rng(0), np.arange(240) // 8, []
    for _ in range(4):
        values = generator.normal(size=(30, 301))[groups] + 0.5 * generator.normal(size=(240, 301))
        slopes, margins, _ = estimated(
            Rows.of(values[:, 1:], outcomes(values[:, 0], generator)[model], groups)
        ).T
        covered.append(np.abs(slopes) <= margins)
    assert 0.93 < np.mean(covered) < 0.99


def test_proportional_hazards_are_rejected_as_often_as_the_level_says():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(300, 1000))
    p_values = estimated(Rows.of(values, outcomes(values[:, 0], generator)["Cox"]))[:, 2]
    assert 0.03 < np.mean(p_values < 0.05) < 0.07


def test_a_constant_has_no_estimate_and_a_separating_feature_only_a_direction():
    cases = np.arange(40) % 2
    values = np.column_stack([np.zeros(40), np.full(40, np.nan), np.arange(40) / 80 - cases])
    slopes, margins, _ = estimated(Rows.of(values, Binary(cases))).T
    assert np.isnan(slopes[:2]).all() and slopes[2] == -np.inf and np.isnan(margins).all()


def test_a_difference_in_means_is_taken_within_batches():
    batch, cases = np.arange(40) // 20, np.arange(40) % 20 < np.repeat([4, 16], 20)
    values = np.tile(2.0 * cases + 10 * batch, (2, 1))
    values[1, ::3] = np.nan
    rows = Rows.of(values.T, Binary(cases.astype(int)), batch=batch)
    assert mean_differences(rows, cases, values) == pytest.approx([2, 2])
