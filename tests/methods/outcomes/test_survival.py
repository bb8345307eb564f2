"""Against R's survival and riskRegression, on times with ties and zeros."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.concordance import Concordance, Pairs
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.learners.penalised import Penalty, Problem, with_intercept
from fanfold.methods.outcomes import Survival


@pytest.fixture
def r(r_reference):
    reference = json.loads((r_reference / "survival.json").read_text())
    return reference | {name: np.array(column) for name, column in reference["data"].items()}


def outcome_of(r, status="event"):
    values = np.column_stack([r["time"], r[status]]).astype(float)
    labels = ("censored", "event", "competing")[: r[status].max() + 1]
    return Survival(values, (3.0, 8.0), (3.0, 8.0), labels)


def estimates(r, status="event", **more):
    risks = expit(r["x1"][:, None] - [1, 0])
    scores = HeldOut.of(Rows.of(risks, outcome_of(r, status), **more)).performance(risks[None])
    return {name: score["estimate"] for name, score in scores.items()}


def test_concordance_agrees(r):
    assert estimates(r)["c_index"] == pytest.approx(r["harrell"], abs=1e-9)
    assert estimates(r)["uno_c"] == pytest.approx(r["uno"], abs=1e-9)
    assert estimates(r, batch=r["site"])["c_index"] == pytest.approx(r["harrell_by_site"], abs=1e-9)


@pytest.mark.parametrize(("status", "key"), [("event", "single"), ("status", "competing")])
@pytest.mark.parametrize("measure", ["auroc", "brier"])
def test_scores_at_the_horizons_agree(r, status, key, measure):
    ours = [estimates(r, status)[f"{measure}_at_{horizon}"] for horizon in r["horizons"]]
    np.testing.assert_allclose(ours, r[key][measure], atol=1e-9)


def test_incidence_is_aalen_and_johansens_and_so_is_the_weighted_average(r):
    competing, single = outcome_of(r, "status"), outcome_of(r)
    np.testing.assert_allclose(
        competing.follow_up().incidence.at([3, 8]), r["incidence"], atol=1e-9
    )
    np.testing.assert_allclose(competing.average, r["incidence"], atol=1e-9)
    np.testing.assert_allclose(1 - single.average, r["kaplan_meier"], atol=1e-9)
    assert competing.average[1] < single.average[1] - 0.03


def cox_fits(r, status="event", batch=None):
    terms = with_intercept(np.column_stack([r["x1"], r["x2"]]))
    problems = [Problem(terms, *each) for each in outcome_of(r, status).responses(batch)]
    points = np.transpose([each.solve(Penalty(0, 0), np.zeros(3), 1e-16) for each in problems])
    return points[1:], terms @ points


def test_cox_coefficients_and_residuals_agree(r):
    slopes, scores = cox_fits(r)
    np.testing.assert_allclose(slopes[:, 0], r["cox"], atol=1e-6)
    np.testing.assert_allclose(cox_fits(r, batch=r["site"])[0][:, 0], r["cox_by_site"], atol=1e-6)
    np.testing.assert_allclose(cox_fits(r, "status")[0], r["cause_slopes"], atol=1e-6)
    [response] = outcome_of(r).responses()
    np.testing.assert_allclose(response.loss(scores[:, 0])[1], r["martingale"], atol=1e-6)


@pytest.mark.parametrize(("status", "key"), [("event", "cox_risks"), ("status", "cause_risks")])
def test_absolute_risks_agree(r, status, key):
    _, scores = cox_fits(r, status)
    np.testing.assert_allclose(outcome_of(r, status).link(scores)(scores[:5]), r[key], atol=1e-6)


@pytest.mark.parametrize("causes", [1, 2])
def test_events_that_are_seen_only_at_yearly_visits_have_the_right_risks(causes):
    years = np.random.default_rng(0).geometric(0.3, 2000)
    status = (years <= 5) * (1 + np.arange(2000) % causes)
    outcome, scores = Survival.of(np.minimum(years, 5), status, [1, 3]), np.zeros((2000, causes))
    np.testing.assert_allclose(outcome.link(scores)(scores)[0], outcome.average, atol=1e-3)


def test_no_hazard_takes_a_competing_risk_past_one(r):
    link = outcome_of(r, "status").link(np.zeros((150, 2)))
    np.testing.assert_allclose(link(np.array([[20.0, 0], [0, 20]])), [[1, 1], [0, 0]], atol=0.1)


@given(st.integers(0, 1000))
def test_concordance_matches_a_count_of_every_pair(seed):
    generator = np.random.default_rng(seed)
    order, scores, batch = generator.integers([[9], [4], [2]], size=(3, 40))
    as_case, as_control = generator.random((2, 40))
    weights = np.outer(as_case, as_control) * (order[:, None] < order) * (batch[:, None] == batch)
    right = (np.sign(scores[:, None] - scores) + 1) / 2
    measure = Concordance("C", [Pairs(0, order, as_case, as_control)])
    found = measure.estimate(scores[:, None], np.zeros(40, int), batch)
    assert found.value == pytest.approx((weights * right).sum() / weights.sum())
    assert found.influence.sum() == pytest.approx(0, abs=1e-12)


@given(st.integers(0, 1000), st.floats(1e-3, 1e4))
def test_default_horizons_lie_within_the_follow_up_and_after_an_event(seed, unit):
    generator = np.random.default_rng(seed)
    time, status = unit * generator.integers(12, size=30), np.arange(30) % 3
    outcome = Survival.of(time, status)
    assert time[status == 1].min() <= min(outcome.horizons) <= max(outcome.horizons) <= time.max()
    assert set(outcome.horizons) <= set(outcome.times)
    assert np.isfinite(outcome.weights).all()


def test_those_who_reach_the_end_of_follow_up_are_controls_there_and_unknown_after():
    time, status = np.array([1.0, 2, 3, 3, 3, 3]), np.array([1, 1, 1, 0, 0, 0])
    outcome = Survival(np.column_stack([time, status]), (3.0, 5.0), (3.0, 5.0))
    risks = np.column_stack([0.1 + 0.8 * status, np.zeros(6)])
    scores = HeldOut.of(Rows.of(risks, outcome.within_follow_up())).performance(risks[None])
    assert scores["auroc_at_3"]["estimate"] == 1
    assert "auroc_at_5" not in scores
    assert scores["brier_at_3"]["estimate"] == pytest.approx(0.01)
    assert scores["brier"]["estimate"] == pytest.approx(0.01)
