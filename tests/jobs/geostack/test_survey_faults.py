"""Tables as they really come: each gives the right map, or a question."""

import geostack_maps
import numpy as np
import pandas as pd
import pytest
from named_study import named_study
from scipy.special import logit

from fanfold.errors import InputError
from fanfold.jobs.geostack import campaign
from fanfold.jobs.geostack.cells import PrevalenceMap
from fanfold.jobs.geostack.example import simulate_surveys
from fanfold.jobs.geostack.fitting import fit_stack
from fanfold.jobs.geostack.saved_model import save
from fanfold.jobs.geostack.settings import Settings
from fanfold.jobs.geostack.surveys import read_surveys

KEYS = {"coordinates": ["longitude", "latitude"], "covariates": ["elevation", "vegetation"]}
SETTINGS = Settings(**KEYS)


def simulated(rows, seed=0, shift=0):
    generator = np.random.default_rng(seed)
    return simulate_surveys(generator.random((rows, 2)), generator, shift)


def mapped(table, new, settings=SETTINGS):
    surveys = read_surveys(named_study(table), settings)
    stack = fit_stack(surveys, 2, np.random.default_rng(0))
    surface = PrevalenceMap(save(stack, settings.predictors, surveys.reach))
    return surface.cells(new[settings.predictors].to_numpy(float)).table.set_axis(new.index)


def coverage(table, new, settings=SETTINGS):
    cells = mapped(table, new, settings)
    return new["true_prevalence"].between(cells["low"], cells["high"]).mean()


@pytest.mark.parametrize(
    ("unit", "whole", "digits"), [("percent", 100, 1), ("percent", 100, 0), ("share", 1, 3)]
)
def test_prevalences_given_as_counts_are_asked_about_and_then_right(unit, whole, digits):
    table = simulated(100).eval("tested = 100 + 5 * tested")
    shares = table["true_prevalence"].mask(table.index == 0, 1)
    table["positive"] = (whole * shares).round(digits)
    with pytest.raises(InputError, match=f'positive_as = "{unit}"'):
        campaign.plan(named_study(table), SETTINGS)
    surveys = read_surveys(named_study(table), Settings(**KEYS, positive_as=unit))
    assert surveys.observed == pytest.approx(shares, abs=0.005)


def test_true_counts_raise_no_question_or_caution():
    for seed in range(40):
        table = simulated(30 + seed, seed, shift=-(seed % 4))
        assert not campaign.plan(named_study(table), SETTINGS).cautions


def test_sites_at_the_placeholder_are_named_and_left_out():
    table = simulated(60)
    table.loc[[3, 4, 20], ["longitude", "latitude"]] = 0
    [caution] = campaign.plan(named_study(table), SETTINGS).cautions
    assert "row 4, row 5 and row 21" in caution.text
    assert mapped(table, table[5:9]).equals(mapped(table.drop([3, 4, 20]), table[5:9]))


def test_an_origin_among_the_sites_is_a_site_and_a_lost_sign_is_cautioned():
    table = simulated(60)
    table[["longitude", "latitude"]] -= table.loc[0, ["longitude", "latitude"]].to_numpy()
    assert len(read_surveys(named_study(table), SETTINGS).values) == 60
    table.loc[7, "longitude"] = -40
    [caution] = campaign.plan(named_study(table), SETTINGS).cautions
    assert "far from the others: row 8." in caution.text


def test_a_code_in_a_covariate_is_asked_about():
    table = simulated(30)
    table.loc[2, "elevation"] = -9999
    with pytest.raises(InputError, match=r'(?s)-9999 in row 3.*as_given = \["elevation"\]'):
        campaign.plan(named_study(table), SETTINGS)
    assert campaign.plan(named_study(table), Settings(**KEYS, as_given="elevation")).jobs


def test_people_listed_one_to_a_row_give_the_surveys_of_their_sites():
    table = simulated(30)
    people = table.loc[table.index.repeat(table["tested"])]
    is_positive = people.groupby(level=0).cumcount() < people["positive"]
    people = people.assign(tested=1, positive=is_positive.to_numpy(int))
    surveys = read_surveys(named_study(people), SETTINGS)
    assert surveys.positive.tolist() == table["positive"].tolist()
    assert surveys.tested.tolist() == table["tested"].tolist()


def test_cells_with_an_empty_covariate_are_flagged_and_still_covered():
    held = []
    for seed in range(4):
        table = simulated(400, seed)
        new = table[100:].assign(vegetation=np.nan)
        cells = mapped(table[:100], new)
        assert cells["reason"].str.contains("vegetation is empty").all()
        held.append(new["true_prevalence"].between(cells["low"], cells["high"]))
    assert np.mean(held) > 0.92


def test_only_cells_unlike_the_surveys_are_flagged():
    table = simulated(100)
    new = pd.concat([table[:1]] * 3, ignore_index=True)
    new.loc[1, "elevation"], new.loc[2, "longitude"] = 4000, 20
    cells = mapped(table, new)
    assert cells["reason"].tolist() == ["", "elevation is beyond the surveys", "no survey nearby"]
    assert cells["extrapolated"].tolist() == [False, True, True]
    widths = logit(cells["high"]) - logit(cells["low"])
    assert widths[1:].min() > 2 * widths[0]


def test_a_year_far_past_the_surveys_is_flagged_and_still_covered():
    year = np.append(2000 + np.arange(100) % 11, np.full(200, 2030))
    table = simulated(300, shift=-0.15 * (year - 2005)).assign(year=year)
    cells = mapped(table[:100], table[100:], Settings(**KEYS, time="year"))
    assert cells["reason"].str.contains("year is beyond").all()
    assert table["true_prevalence"][100:].between(cells["low"], cells["high"]).mean() > 0.92


@pytest.mark.slow
@pytest.mark.parametrize("design", ["plain", "rare", "one person", "clustered"])
def test_intervals_cover_where_the_surveys_say_little(design):
    held = []
    for seed in range(8):
        generator = np.random.default_rng(seed)
        points = generator.random((450, 2))
        if design == "clustered":
            points[:150] = points[np.arange(150) % 8] + generator.normal(0, 0.02, (150, 2))
        table = simulate_surveys(points, generator, -3.6 * (design == "rare"))
        if design == "one person":
            table = table.assign(tested=1, positive=generator.binomial(1, table["true_prevalence"]))
        held.append(coverage(table[:150], table[150:]))
    assert 0.92 < np.mean(held) < (0.98 if design == "plain" else 1)


@pytest.mark.slow
def test_areas_are_covered_and_a_forest_is_beaten_with_few_sites():
    found = pd.DataFrame(geostack_maps.measured("few sites", number) for number in range(8)).mean()
    assert found["areas"] > 0.9
    assert found["ends move"] < 0.1
    assert found["stack"] < 0.9 * found["forest"]
