import numpy as np
import pytest
from named_study import named_study
from pydantic import ValidationError

from fanfold.errors import InputError
from fanfold.jobs.codem.ages import sorted_ages
from fanfold.jobs.codem.campaign import plan
from fanfold.jobs.codem.example import simulate_panel
from fanfold.jobs.codem.reading import read_mortality
from fanfold.jobs.codem.settings import Settings

SETTINGS = Settings(
    location=["region", "country"], all_deaths="all_deaths", covariates={"smoking": {"sign": "+"}}
)


@pytest.fixture
def table():
    table = simulate_panel(np.random.default_rng(0), (10, 1, 2, 10))
    table.loc[7, ["deaths", "all_deaths", "population"]] = 5, 50, 1000
    return table


@pytest.mark.parametrize(
    "ages",
    [
        ["<1", "1-4", "5-9", "10-14", "80+", "100+"],
        ["Under 5", "5 to 14", "15 to 49", "70 plus"],
        ["0-6 days", "7-27 days", "1-5 months", "12-23 months", "2-4 years"],
        ["Early Neonatal", "Late Neonatal", "Post Neonatal", "1 to 4"],
        ["0", "0.5", "2", "10"],
    ],
)
def test_ages_sort_as_ages(ages):
    assert sorted_ages(ages[::-1]) == ages


@pytest.mark.parametrize(
    ("column", "value", "problem"),
    [
        ("deaths", -1, "-1 is negative"),
        ("deaths", 1001, "1001 is more deaths than people"),
        ("deaths", 51, "51 is more than the deaths from all causes"),
        ("population", -3, "-3 is negative"),
        ("population", np.nan, "the cell is empty"),
        ("country", None, "the cell is empty"),
    ],
)
def test_a_wrong_row_is_refused_by_name(table, column, value, problem):
    table.loc[7, column] = value
    with pytest.raises(InputError, match=f'row 8, column "{column}": {problem}'):
        plan(named_study(table), SETTINGS)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"deaths": 0.0}, "no rate to model"),
        ({"deaths": np.nan}, "has data for 0 cells"),
        ({"all_deaths": np.nan}, "codem.all_deaths"),
        ({"smoking": 1.0}, "can explain nothing"),
    ],
)
def test_a_useless_column_is_refused(table, change, problem):
    with pytest.raises(InputError, match=problem):
        plan(named_study(table.assign(**change)), SETTINGS)


def test_a_column_has_one_role():
    with pytest.raises(ValidationError, match="named twice"):
        Settings(covariates={"year": {}})


def test_namesakes_in_different_regions_are_different_places(table):
    table["country"] = table["country"].replace({"Country 6": "Country 1"})
    assert read_mortality(named_study(table), SETTINGS).panel.locations == 10


def test_a_missing_covariate_is_interpolated_within_its_series(table):
    table.loc[3, "smoking"] = np.nan
    panel = read_mortality(named_study(table), SETTINGS).panel
    before, filled, after = panel.covariates.ravel()[panel.cell[2:5]]
    assert filled == pytest.approx((before + after) / 2)


def test_all_cause_deaths_are_hidden_unless_the_real_gaps_have_them(table):
    rows = np.arange(len(table)) == 7
    assert np.isnan(read_mortality(named_study(table), SETTINGS).panel.hiding(rows).all_deaths[7])
    known = named_study(table.fillna({"all_deaths": 99}))
    assert read_mortality(known, SETTINGS).panel.hiding(rows).all_deaths[7] == 50
