from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_runner import command
from hypothesis import given
from hypothesis import strategies as st
from named_study import analysed, named_study
from scipy.special import expit, logit

import fanfold
from fanfold.errors import InputError
from fanfold.jobs.geostack import campaign
from fanfold.jobs.geostack.example import simulate_surveys
from fanfold.jobs.geostack.fitting import StackInputs, validate_fold
from fanfold.jobs.geostack.predict import predict
from fanfold.jobs.geostack.settings import Settings
from fanfold.jobs.geostack.surveys import read_surveys
from fanfold.jobs.geostack.validation import draw_folds, spatial_blocks
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.model import read_model

KEYS = {"coordinates": ["longitude", "latitude"], "covariates": ["elevation", "vegetation"]}
SETTINGS = Settings(**KEYS, folds=2)


def simulated(rows, seed=0):
    generator = np.random.default_rng(seed)
    return simulate_surveys(generator.random((rows, 2)), generator)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("geostack"), simulated(120)
    table.loc[0, "positive"] = table.loc[1, "elevation"] = np.nan
    table.to_csv(folder / "surveys.csv", index=False)
    data = {"path": str(folder / "surveys.csv")}
    config = {"kind": "geostack", "data": data, "geostack": KEYS | {"folds": 3}}
    return table, fanfold.run(config, out=folder / "run", workers=0)


def test_the_stack_beats_its_components_and_blocked_folds_are_harder(finished):
    tables = finished[1].tables
    errors = tables["validation"].set_index(["folds", "model"])["rmse"]
    assert errors["random"].idxmin() == "stack"
    assert errors["blocked", "stack"] > errors["random", "stack"]
    assert tables["weights"]["weight"].sum() == pytest.approx(1)
    assert tables["weights"]["weight"].min() >= 0


def test_the_answer_owns_to_intervals_that_are_too_narrow(monkeypatch):
    monkeypatch.setattr("fanfold.jobs.geostack.validation._coverage", lambda *_: 0.8)
    table = simulated(40)
    answer = analysed(campaign, table, SETTINGS).answer
    assert "only 80.0% of the counts: take them as too narrow" in answer
    assert f"would miss by {100 * np.std(table['positive'] / table['tested']):.1f}" in answer


def test_the_saved_model_gives_the_estimates_of_the_campaign(finished):
    table, result = finished
    cells = result.predict(table.drop(columns=["positive", "tested"]))
    assert cells["prevalence"].tolist() == pytest.approx(
        result.tables["estimates"]["prevalence"].tolist(), rel=1e-5
    )
    assert cells["prevalence"].between(cells["low"], cells["high"]).all()


def test_intervals_cover_the_true_prevalence_at_the_sites(finished):
    cells = finished[1].predict(simulated(120))
    assert cells["true_prevalence"].between(cells["low"], cells["high"]).mean() > 0.92


def test_a_cell_with_no_place_is_left_empty_and_one_in_metres_refused(finished):
    cells = finished[0][:2].assign(longitude=[np.nan, 11])
    assert finished[1].predict(cells)["prevalence"].isna().tolist() == [True, False]
    with pytest.raises(InputError, match="is not a latitude"):
        finished[1].predict(cells.assign(latitude=412_000))


def test_a_held_out_fold_does_not_inform_its_own_predictions():
    surveys = read_surveys(named_study(simulated(60)), SETTINGS)
    folds = draw_folds(surveys, 2, np.random.default_rng(0))
    before = validate_fold(StackInputs(surveys, 2, folds), 0, np.random.default_rng(1))
    surveys.positive.setflags(write=True)
    surveys.positive[folds[0] == 0] = 0
    after = validate_fold(StackInputs(surveys, 2, folds), 0, np.random.default_rng(1))
    assert (before["log_odds"] == after["log_odds"]).all()


def test_surveys_of_one_site_or_group_are_held_out_together():
    table = pd.concat([simulated(60), simulated(60).eval("elevation = elevation + 1")])
    groups = np.append(np.arange(60) // 2, np.arange(60) + 30)
    surveys = read_surveys(named_study(table, groups), SETTINGS)
    folds = draw_folds(surveys, 5, np.random.default_rng(0))
    assert (folds[:, :60] == folds[:, 60:]).all()
    assert (folds[:, ::2] == folds[:, 1::2]).all()


@given(st.integers(0, 1000), st.integers(2, 9))
def test_blocks_are_equal_and_do_not_interleave(seed, count):
    points = np.random.default_rng(seed).random((90, 2)) * [1e4, 1]
    blocks = spatial_blocks(points, count)
    assert np.ptp(np.bincount(blocks, minlength=count)) <= 1
    assert np.count_nonzero(np.diff(blocks[points[:, 0].argsort()])) == count - 1


@pytest.mark.slow
def test_follows_a_pattern_that_moves_over_time_in_metres():
    generator = np.random.default_rng(0)
    east, north = generator.uniform(0, 1e5, (2, 500))
    year = generator.integers(2000, 2011, 500)
    truth = expit(1.5 * np.sin(east / 2e4 + (year - 2000) / 3))
    table = pd.DataFrame({"x": east, "y": north, "year": year, "tested": 100})
    table["positive"] = generator.binomial(100, truth)
    settings = Settings(coordinates=["x", "y"], units="metres", time="year", folds=2)
    model = analysed(campaign, table[:200], settings).model
    cells = predict(model, table[["x", "y", "year"]][200:].to_numpy(float))
    assert np.std(logit(cells["prevalence"]) - logit(truth[200:])) < 0.35


@pytest.mark.slow
def test_unrelated_counts_are_predicted_no_better_than_by_their_mean():
    table = simulated(150)
    table[["positive", "tested"]] = (
        table[["positive", "tested"]].sample(frac=1, random_state=0).values
    )
    settings = Settings(coordinates=KEYS["coordinates"], folds=3)
    errors = analysed(campaign, table, settings).tables["validation"]["rmse"]
    assert errors.min() > 0.97 * (table["positive"] / table["tested"]).std()


@pytest.mark.slow
def test_on_loaloa_the_stack_beats_its_components(real_data):
    settings = Settings(
        coordinates=["LATITUDE", "LONGITUDE"],
        positive="NO_INF",
        tested="NO_EXAM",
        covariates=["ELEVATION", "MEAN9901", "MAX9901", "MIN9901", "STDEV9901"],
    )
    findings = analysed(campaign, pd.read_csv(real_data / "loaloa.csv.gz"), settings)
    errors = findings.tables["validation"].set_index(["folds", "model"])["rmse"]
    assert errors["random"].idxmin() == "stack"
    assert findings.model["columns"][:2] == ["LONGITUDE", "LATITUDE"]


@pytest.mark.parametrize(
    ("column", "value", "problem"),
    [
        ("positive", -1, "is negative"),
        ("positive", 999, "is more than the people tested"),
        ("tested", np.nan, "is empty"),
        ("longitude", np.nan, "is empty"),
        ("latitude", 412_000, "(?s)is no latitude.*metres"),
    ],
)
def test_a_wrong_row_is_refused_by_name(column, value, problem):
    table = simulated(30).astype(float)
    table.loc[4, column] = value
    with pytest.raises(InputError, match=problem) as refusal:
        campaign.plan(named_study(table), SETTINGS)
    assert f'row 5, column "{column}"' in str(refusal.value)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"positive": 0}, "nothing to map"),
        ({"positive": 0.3}, 'positive_as = "share"'),
        ({"elevation": 5}, "can explain nothing"),
        ({"longitude": 1, "latitude": 2}, "1 separate sites"),
    ],
)
def test_a_useless_column_is_refused(change, problem):
    with pytest.raises(InputError, match=problem):
        campaign.plan(named_study(simulated(30).assign(**change)), SETTINGS)


@pytest.fixture(scope="module")
def grid():
    cells = simulated(720)[120:].reset_index(drop=True)
    return cells.assign(
        district=np.where(cells["longitude"] < 12, "west", "east"), people=cells.index
    )


def test_areas_are_weighted_sums_of_the_joint_draws_of_their_cells(finished, grid):
    cells = finished[1].predict(grid, draws=1000, above=0.2)
    areas = finished[1].predict(grid, by="district", population="people", above=0.2)
    draws = cells.filter(like="draw_").to_numpy()
    assert cells["chance_above_0.2"].to_numpy() == pytest.approx((draws > 0.2).mean(1), abs=0.1)
    for area in areas.to_dict("records"):
        people = grid["people"] * (grid["district"] == area["district"])
        summed = np.average(draws, axis=0, weights=people)
        assert area["prevalence"] == pytest.approx(np.average(cells["prevalence"], weights=people))
        assert [area["low"], area["high"]] == pytest.approx(np.quantile(summed, [0.025, 0.975]))
        assert area["chance_above_0.2"] == pytest.approx(np.mean(summed > 0.2), abs=0.002)
        independent = np.sqrt(people**2 @ draws.var(axis=1)) / people.sum()
        assert summed.std() > 2 * independent


def test_the_command_sums_areas_and_says_what_it_left_out(finished, grid, tmp_path):
    grid.assign(people=grid["people"].mask(grid.index < 3)).to_csv(tmp_path / "grid.csv")
    options = ["--by", "district", "--population", "people", "--out", tmp_path / "areas.csv"]
    done = command("predict", finished[1].path, tmp_path / "grid.csv", *options)
    assert "leave out 3 cells" in done.stderr
    assert pd.read_csv(tmp_path / "areas.csv")["cells"].sum() == 597


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"by": "county", "population": "people"}, 'no column "county"'),
        ({"by": "district"}, 'lacks "population"'),
        ({"population": "people"}, "Name the area"),
        ({"above": 20}, "give 0.2"),
        ({"panel": 3}, "no effect on a geostack"),
    ],
)
def test_wrong_options_are_refused(finished, grid, options, problem):
    with pytest.raises(InputError, match=problem):
        finished[1].predict(grid, **options)


def test_a_model_over_time_saved_by_release_0_2_0_predicts_as_it_did():
    folder = Path(__file__).parents[2] / "reference" / "geostack_format_1"
    model, then = read_model(Folder(folder)), pd.read_csv(folder / "predicted.csv")
    now = predict(model, then[model["columns"]].to_numpy())
    pd.testing.assert_frame_equal(now, then[["prevalence", "low", "high"]], rtol=1e-9)
