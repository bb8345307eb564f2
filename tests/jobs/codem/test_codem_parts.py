from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from named_study import named_study

from fanfold.jobs.codem import fitting
from fanfold.jobs.codem.example import simulate_panel
from fanfold.jobs.codem.intervals import DrawSummary
from fanfold.jobs.codem.ranking import HiddenRows, psi_weights, share_draws
from fanfold.jobs.codem.reading import read_mortality
from fanfold.jobs.codem.responses import ModelledQuantity, Observations
from fanfold.jobs.codem.settings import Settings
from fanfold.jobs.codem.validation import draw_splits

SETTINGS = Settings(location=["region", "country"], sex="sex", all_deaths="all_deaths")


def simulated(**options):
    table = simulate_panel(np.random.default_rng(3), **options)
    return table, read_mortality(named_study(table), SETTINGS).panel


@given(st.integers(0, 1000), st.integers(1, 60), st.floats(1, 3))
def test_draws_are_shared_by_psi_to_the_rank(seed, count, psi):
    ranks = np.random.default_rng(seed).permutation(count) + 1
    weights = psi_weights(ranks, psi)
    assert weights == pytest.approx(psi ** (count - ranks) / (psi ** np.arange(count)).sum())
    shares = share_draws(weights, 1000)
    assert shares.sum() == 1000
    assert (abs(shares - 1000 * weights) < 1).all()


@given(st.integers(0, 1000), st.sampled_from([1, 4, 20]))
def test_tails_kept_in_pieces_give_exact_percentiles(seed, pieces):
    draws = np.random.default_rng(seed).normal(size=(3, 1000))
    summary = DrawSummary(3, 1000)
    for piece in np.split(draws, pieces, axis=1):
        summary.add(piece)
    assert (np.column_stack([summary.low, summary.high]) == np.sort(draws)[:, [24, 975]]).all()
    assert summary.mean == pytest.approx(draws.mean(axis=1))


def test_test_2_is_hidden_from_every_knock_out():
    _, panel = simulated()
    *firsts, second = draw_splits(panel, 4, np.random.default_rng(0))
    for split in (*firsts, second):
        assert 0.145 < split.predicted.sum() / panel.observed.sum() < 0.19
        assert split.hidden[split.predicted | second.predicted].all()
    assert not any((split.predicted & second.predicted).any() for split in firsts)


def test_the_rmse_of_large_counts_is_that_of_the_log_rate():
    _, panel = simulated()
    panel = replace(panel, deaths=np.full(3200, 1e6), population=np.full(3200, 1e9))
    rates = np.full((1, 3200), 1e-3 * np.exp(0.03))
    hidden = HiddenRows.of(panel, panel.observed, rates)
    assert hidden.rmse(rates[0]) == pytest.approx(0.03, rel=0.02)
    assert hidden.trend(rates[0]) == 0
    assert hidden.trend(1e-3 * (1 + 0.01 * panel.year)) == pytest.approx(0.01, rel=0.04)


def test_the_errors_of_sparse_counts_are_least_at_the_true_rate():
    table, panel = simulated(rate=2e-6, noise=0)
    rates = np.outer([0.7, 1, 1.4], table["true_rate"][panel.observed])
    errors = HiddenRows.of(panel, panel.observed, rates).errors(rates)
    assert errors.sum(axis=1).argmin() == 1


@pytest.mark.parametrize(
    "response",
    [ModelledQuantity.LOG_RATE, ModelledQuantity.COUNTS, ModelledQuantity.CAUSE_FRACTION],
)
def test_zero_counts_bias_no_response(response):
    _, panel = simulated(rate=2e-6, drift=0.1)
    seen = Observations.of(panel, response)
    fit = fitting.fit_process(panel, response, []).fit
    assert np.mean(seen.events == 0) > 0.6
    for linear in (fit.expected, fitting.fit_mixed(panel, seen, [], fit.dispersion)):
        expected = seen.exposure @ np.exp(seen.log_value(seen.crude + linear.ravel()[seen.cell]))
        assert expected == pytest.approx(seen.events.sum(), rel=0.02)


@pytest.mark.parametrize("response", [ModelledQuantity.LOG_RATE, ModelledQuantity.CAUSE_FRACTION])
def test_a_handful_of_deaths_in_all_still_converges(response):
    _, panel = simulated(shape=(10, 1, 3, 12))
    deaths = 0 * panel.deaths
    deaths[np.flatnonzero(panel.observed)[:3]] = 1
    panel = replace(panel, deaths=deaths)
    seen = Observations.of(panel, response)
    linear = fitting.fit_process(panel, response, []).fit.expected.ravel()[seen.cell]
    assert 2.5 < seen.exposure @ np.exp(seen.log_value(seen.crude + linear)) < 4.5


def test_a_pilot_of_the_series_leads_to_the_same_fit(monkeypatch):
    _, panel = simulated(rate=2e-3)
    whole = fitting.fit_process(panel, ModelledQuantity.LOG_RATE, []).fit
    monkeypatch.setattr(fitting, "PILOT_SERIES", 50)
    piloted = fitting.fit_process(panel, ModelledQuantity.LOG_RATE, []).fit
    assert np.mean((piloted.expected - whole.expected) ** 2 / whole.variance) < 0.3**2
    assert np.mean(piloted.variance / whole.variance) == pytest.approx(1, abs=0.15)
