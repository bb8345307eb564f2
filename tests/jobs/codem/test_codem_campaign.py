import tomllib

import numpy as np
import pandas as pd
import pytest
from named_study import analysed, named_study
from scipy.special import kl_div

import fanfold
from fanfold.jobs.codem import campaign
from fanfold.jobs.codem.example import CONFIG, simulate_panel
from fanfold.jobs.codem.reading import read_mortality
from fanfold.jobs.codem.settings import Settings
from fanfold.jobs.codem.validation import draw_splits
from fanfold.pipeline.memory_run import MemoryRun

FULL = tomllib.loads(CONFIG)["codem"] | {"knockouts": 2, "draws": 200}
PLAIN = Settings(location="country", sources=True, knockouts=2, draws=200)
INTERVALS = ["rate", "rate_low", "rate_high", "deaths_low", "deaths_high"]


def small(seed=0, **options):
    return simulate_panel(np.random.default_rng(seed), (10, 1, 2, 10), **options)


def run(folder, name, **changes):
    config = {
        "kind": "codem",
        "data": {"path": str(folder / "deaths.csv")},
        "codem": FULL | changes,
    }
    return fanfold.run(config, out=folder / name, workers=0)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("codem")
    table = simulate_panel(np.random.default_rng(0), (10, 2, 2, 10), rate=2e-3)
    table.loc[table["year"] == 2019, ["deaths", "all_deaths"]] = np.nan
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    table.to_csv(folder / "deaths.csv", index=False)
    return table, run(folder, "run"), folder


def test_estimates_follow_the_input_rows(finished):
    table, result, _ = finished
    keys, estimates = ["region", "country", "year", "age", "sex"], result.tables["estimates"]
    assert list(estimates.columns[:10]) == keys + INTERVALS
    assert estimates[keys].to_numpy().tolist() == table[keys].to_numpy().tolist()
    assert estimates["rate"].between(estimates["rate_low"], estimates["rate_high"]).all()
    assert np.log(estimates["rate"] / table["true_rate"]).abs().median() < 0.1
    assert (estimates["extrapolated"] == (table["year"] == 2019)).all()


def test_totals_are_sums_of_the_stored_draws(finished):
    table, result, _ = finished
    rates = np.hstack(result.results["draws"]["rate"].to_numpy())
    assert rates.mean(axis=1) == pytest.approx(result.tables["estimates"]["rate"], rel=1e-5)
    rows = (table["region"] == "Region 1") & (table["year"] == 2015)
    draws = np.sort(table["population"][rows].to_numpy() @ rates[rows])
    totals = result.tables["totals"].query("region == 'Region 1' and year == 2015")
    [total] = totals[totals["country"].isna() & totals["age"].isna()].itertuples()
    assert total.expected_deaths == pytest.approx(draws.mean())
    assert (total.expected_deaths_low, total.expected_deaths_high) == pytest.approx(draws[[4, -5]])


def test_every_kind_of_component_is_tried_and_gets_its_draws(finished):
    components = finished[1].tables["components"].sort_values("component")
    assert len(components.groupby(["response", "smoothing"])) == 9
    drawn = finished[1].results["draws"]["component"].to_numpy().ravel()
    assert (np.bincount(drawn, minlength=len(components)) == components["draws"]).all()


@pytest.mark.slow
def test_more_draws_give_the_bytes_of_a_fresh_campaign(finished):
    folder = finished[2]
    run(folder, "amended", draws=100)
    run(folder, "amended")
    for table in (folder / "run" / "tables").iterdir():
        assert (folder / "amended" / "tables" / table.name).read_bytes() == table.read_bytes()


def test_the_rows_of_test_2_take_no_part_in_any_choice():
    table = small()
    settings = PLAIN.model_copy(
        update={"covariates": Settings(**FULL).covariates, "find_outliers": False}
    )
    panel = read_mortality(named_study(table), settings).panel
    second = draw_splits(panel, 2, MemoryRun(1).generator("knock-outs"))[-1].predicted
    spoilt = table.assign(deaths=table["deaths"].mask(second, 5 * table["deaths"]))
    before, after = (analysed(campaign, each, settings) for each in (table, spoilt))
    chosen = ["component", "covariates", "weight", "test_1_rmse"]
    assert before.tables["components"][chosen].equals(after.tables["components"][chosen])
    assert after.summary["test_2"]["coverage"] < 0.5
    assert "too narrow" in after.answer


def test_sources_for_one_cell_share_a_rate_and_count_once():
    table = small()
    findings = analysed(campaign, pd.concat([table, table]), PLAIN)
    first, second = np.split(findings.tables["estimates"]["rate"].to_numpy(), 2)
    assert first == pytest.approx(second)
    by_year = findings.tables["totals"]["population"][:10]
    assert by_year.tolist() == table.groupby("year")["population"].sum().tolist()


@pytest.mark.parametrize("edge", ["one series", "one year", "an age with no deaths", "nobody"])
def test_odd_panels_give_sound_estimates(edge):
    generator, settings = np.random.default_rng(0), PLAIN
    if edge == "one series":
        table = simulate_panel(generator, (1, 1, 1, 30))
        settings = PLAIN.model_copy(update={"age": ""})
    elif edge == "one year":
        table = simulate_panel(generator, (10, 1, 5, 5)).query("year == 2019")
    else:
        table = small()
        table.loc[table["age"] == "0-4", "deaths"] *= 0
        table.loc[:3, "population"] *= edge != "nobody"
    estimates = analysed(campaign, table, settings).tables["estimates"]
    assert np.isfinite(estimates[INTERVALS]).all(axis=None)
    seen = table["deaths"].notna().to_numpy()
    assert estimates["expected_deaths"][seen].sum() == pytest.approx(table["deaths"].sum(), 0.06)


@pytest.mark.slow
def test_intervals_cover_and_the_ensemble_matches_its_best_component():
    settings, results = Settings(**FULL | {"all_deaths": None, "knockouts": 3}), []
    for seed, rate in enumerate([5e-3, 1e-3, 3e-4, 3e-5] * 2):
        table = simulate_panel(np.random.default_rng(seed), (20, 1, 4, 15), rate)
        findings = analysed(campaign, table, settings)
        found, test = findings.tables["estimates"], findings.summary["test_2"]
        counts = table["hidden_deaths"].between(found["deaths_low"], found["deaths_high"])
        rates = table["true_rate"].between(found["rate_low"], found["rate_high"])
        ratio = test["ensemble"]["rmse"] / test["best_component"]["rmse"]
        results.append((rates.mean(), counts[table["deaths"].isna()].mean(), ratio))
    rates, counts, ratio = np.mean(results, axis=0)
    assert 0.92 < rates < 0.98
    assert 0.92 < counts < 0.98
    assert ratio < 1.005


@pytest.mark.slow
def test_beats_interpolation_on_a_real_cause_with_many_zeros(real_data):
    table = pd.read_csv(real_data / "us_youth_mortality.csv.gz").sort_values("year")
    start = 1970 + table["fips"] * 7 % 21
    hidden, truth = table["year"].between(start, start + 5).to_numpy(), table["deaths_homicide"]
    table["deaths"] = truth.mask(hidden)
    settings = Settings(location=["region", "state"], age="age_group", knockouts=2, draws=200)
    ours = analysed(campaign, table, settings).tables["estimates"]["expected_deaths"].to_numpy()
    rates = (table["deaths"].clip(lower=0.5) / table["population"]).groupby(
        [table["state"], table["age_group"]]
    )
    peer = rates.transform(lambda s: s.interpolate(limit_direction="both")) * table["population"]
    assert kl_div(truth, ours)[hidden].mean() < 0.85 * kl_div(truth, peer)[hidden].mean()
