"""Tables as statistics offices publish them: each gives the right deaths, or a question."""

import tomllib

import codem_intervals
import numpy as np
import pandas as pd
import pytest
from named_study import analysed, named_study

import fanfold
from fanfold.errors import InputError
from fanfold.jobs.codem import campaign
from fanfold.jobs.codem.example import simulate_panel
from fanfold.jobs.codem.reading import read_mortality
from fanfold.jobs.codem.settings import Settings

KEYS = ["region", "country", "year", "age", "sex"]
QUICK = {"location": KEYS[:2], "sex": "sex", "knockouts": 2, "draws": 200}
COUNTS = ["deaths", "all_deaths", "population"]


def complete(rate=1e-3, seed=0, shape=(10, 2, 3, 10)):
    table = simulate_panel(np.random.default_rng(seed), shape, rate)
    deaths = table["deaths"].fillna(table["hidden_deaths"])
    people = (table["population"] * np.where(table["sex"] == "male", 0.95, 1.05)).round()
    return table.assign(deaths=deaths, all_deaths=deaths + people // 200, population=people)


def read(table, **settings):
    return read_mortality(named_study(table), Settings(**QUICK | settings))


def tables(table, **settings):
    return analysed(campaign, table, Settings(**QUICK | settings)).tables


def by_year(found):
    return found["totals"].query("region.isna() and age.isna()").set_index("year")


def answers(table, **settings):
    """The config line of each answer to the question that the table raises."""
    with pytest.raises(InputError) as question:
        read(table, **settings)
    lines = str(question.value).split("\n")
    return [tomllib.loads(line.split("[codem]: ")[1]) for line in lines if "[codem]: " in line]


def with_total(table, **labels):
    kept = [key for key in KEYS if key not in labels]
    total = table.groupby(kept, as_index=False)[COUNTS].sum().assign(**labels)
    return pd.concat([table, total], ignore_index=True)


@pytest.fixture(scope="module")
def table():
    return complete()


@pytest.fixture(scope="module")
def plain(table):
    return tables(table)


@pytest.mark.parametrize(
    "labels",
    [
        {"sex": "Both"},
        {"sex": "Insgesamt"},
        {"age": "All ages"},
        {"age": "0+"},
        {"age": "Tous"},
        {"country": "Total"},
        {"country": "Ensemble"},
        {"region": "Utopia", "country": "Utopia"},
    ],
)
def test_rows_of_totals_are_recognised_by_name_or_by_their_sums(table, labels):
    found = read(with_total(table, **labels))
    assert found.in_panel.tolist() == (found.table.index < len(table)).tolist()
    assert found.parts @ table["deaths"] == pytest.approx(found.table["deaths"])
    assert next(iter(labels.values())) in found.cautions[0].text


def test_crossed_totals_change_no_estimate_and_get_the_sums_of_their_parts(table, plain):
    published = with_total(with_total(table, sex="Both"), age="All ages")
    published = with_total(published, region="Utopia", country="Utopia")
    found = tables(published)
    pd.testing.assert_frame_equal(found["totals"], plain["totals"], rtol=1e-5)
    grand = found["estimates"].query("country == 'Utopia' and sex == 'Both' and age == 'All ages'")
    for name in ("expected_deaths", "rate_low"):
        assert grand[name].tolist() == pytest.approx(by_year(plain)[name].tolist(), rel=1e-5)


def test_a_wider_age_group_is_a_total_only_where_its_parts_are_given(table):
    young = with_total(table[table["age"] != "10+"], age="0-9").query("age == '0-9'")
    parts = table[(table["country"] != "Country 1") | (table["age"] == "10+")]
    found = read(pd.concat([parts, young]))
    assert found.panel.deaths.sum() == table["deaths"].sum()


def test_a_total_whose_deaths_do_not_add_up_is_asked_about(table):
    published = with_total(table, region="Utopia", country="Utopia")
    published.loc[len(table) :, "deaths"] *= 1.2
    is_total, is_not = answers(published)
    assert read(published, **is_total).in_panel.sum() == len(table)
    assert read(published, **is_not).in_panel.all()


@pytest.mark.parametrize("column", ["sex", "group"])
def test_sexes_that_are_not_named_are_asked_about(table, column):
    with pytest.raises(InputError, match=r'(?s)300 of the 300 cells.*sex = ".*sources = true'):
        read(table.rename(columns={"sex": column}), sex=None)


def test_with_complete_registration_totals_are_as_certain_as_a_count(table, plain):
    registered, totals = table.groupby("year")["deaths"].sum(), by_year(plain)
    width = totals["expected_deaths_high"] - totals["expected_deaths_low"]
    assert (totals["observed_deaths"] == registered).all()
    assert totals["expected_deaths"].tolist() == pytest.approx(registered.tolist(), rel=0.04)
    assert (width < 8 * np.sqrt(registered)).all()


def test_a_shock_is_counted_flagged_and_kept_from_other_years(table, plain):
    hit = (table["country"] == "Country 3") & (table["year"] == 2014)
    struck = table.assign(deaths=table["deaths"].mask(hit, 3 * table["deaths"]))
    [caution] = read(struck).cautions
    assert "Country 3, 2014" in caution.text
    found, usual = tables(struck)["estimates"], plain["estimates"]
    assert found["outlier"].equals(hit)
    assert found["expected_deaths"][hit].sum() == pytest.approx(struck["deaths"][hit].sum(), 0.01)
    for name in ("rate", "rate_high"):
        assert (found[name] / usual[name])[~hit].mean() == pytest.approx(1, abs=0.01)


def test_a_shock_to_every_place_is_counted_and_one_may_be_declared(table):
    struck = table.assign(deaths=table["deaths"].mask(table["year"] == 2015, 2 * table["deaths"]))
    assert (read(struck).use == "shock").equals(table["year"] == 2015)
    declared = read(table, shocks=[{"country": "country 2", "year": [2012, 2013]}])
    assert (declared.use == "shock").sum() == 12
    with pytest.raises(InputError, match="no row matches"):
        read(table, shocks=[{"country": "Atlantis"}])


def test_ordinary_tables_raise_no_question_and_seldom_a_caution():
    panels = [complete(rate, seed) for seed in range(10) for rate in (1e-2, 3e-4, 1e-5)]
    assert sum(bool(read(each, all_deaths="all_deaths").cautions) for each in panels) <= 2


def test_suppressed_counts_are_ranges(tmp_path):
    table = complete(rate=1e-4)
    small = table["deaths"] < 10
    assert small.mean() > 0.5
    table.assign(deaths=table["deaths"].astype(object).mask(small, "<10")).to_csv(
        tmp_path / "d.csv"
    )
    config = {"kind": "codem", "data": {"path": str(tmp_path / "d.csv")}, "codem": QUICK}
    found = fanfold.run(config, tmp_path / "run", workers=0).tables["estimates"]
    true = table["true_rate"] * table["population"]
    assert (found["used_as"] == "range").equals(small)
    assert found["expected_deaths"][small].sum() == pytest.approx(true[small].sum(), 0.06)
    ratios = (
        found.groupby("country")["expected_deaths"].sum() / table.groupby("country")["deaths"].sum()
    )
    assert ratios.between(0.7, 1.4).all()


@pytest.mark.parametrize(
    ("mark", "settings", "ends"),
    [
        ("<5", {}, [1, 4]),
        ("≤5", {}, [1, 5]),
        ("1-9", {}, [1, 9]),
        ("*", {"suppressed_below": 7}, [1, 6]),
    ],
)
def test_each_way_to_write_a_range(table, mark, settings, ends):
    marked = table.assign(**{"deaths (marks)": None})
    marked.loc[0, "deaths"], marked.loc[1, ["deaths", "deaths (marks)"]] = 0, (np.nan, mark)
    panel = read(marked, **settings, find_outliers=False).panel
    assert [panel.deaths[1], panel.deaths[1] + panel.deaths_width[1]] == ends


def test_small_counts_that_were_blanked_are_asked_about():
    table = complete(rate=1e-4)
    blanked = table.assign(deaths=table["deaths"].mask(table["deaths"] < 10))
    suppressed, _ = answers(blanked)
    assert (read(blanked, **suppressed).panel.deaths_width == 9 * (table["deaths"] < 10)).all()


@pytest.mark.parametrize("years", [range(2010, 2020), [2013]])
def test_a_place_with_no_deaths_at_all_did_not_report(table, years):
    silent = (table["country"] == "Country 4") & table["year"].isin(years)
    zeros, blanks = table.copy(), table.copy()
    zeros.loc[silent, COUNTS[:2]], blanks.loc[silent, COUNTS[:2]] = 0, np.nan
    found = read(zeros, all_deaths="all_deaths")
    assert "Country 4" in found.cautions[0].text
    np.testing.assert_array_equal(found.panel.deaths, blanks["deaths"])
    not_reported, _ = answers(zeros)
    np.testing.assert_array_equal(read(zeros, **not_reported).panel.deaths, blanks["deaths"])


def test_a_half_reported_last_year_is_asked_about_and_then_right(table, plain):
    last = table["year"] == 2019
    half = table.assign(deaths=table["deaths"].mask(last, (table["deaths"] / 2).round()))
    not_reported, real = answers(half)
    assert not_reported == {"registration": [{"year": 2019, "completeness": 0}]}
    assert (read(half, **real).use == "shock").equals(last)
    true = by_year(plain)["expected_deaths"][2019]
    for settings in (not_reported, {"completeness": "share"}):
        found = by_year(tables(half.assign(share=1 - last / 2), **settings))
        assert found["expected_deaths"][2019] == pytest.approx(true, rel=0.06)


def test_a_code_in_a_covariate_is_asked_about_and_never_extrapolated(table, plain):
    gap = table["country"] == "Country 5"
    coded = table.assign(deaths=table["deaths"].mask(gap), smoking=table["smoking"].mask(gap, -99))
    [real] = answers(coded, covariates={"smoking": {}})
    found = tables(coded, covariates={"smoking": {}}, **real)["estimates"]
    assert found["extrapolated"].equals(gap)
    assert 0.25 < found["expected_deaths"][gap].sum() / table["deaths"][gap].sum() < 4


def test_standardised_rates_years_lost_and_change_are_those_of_the_saved_draws(table):
    found = tables(table, save_draws=True, compare_years=[(2011, 2018)])
    draws = found["draws"].filter(like="draw_").mul(table["population"], axis=0)
    women = (table["sex"] == "female") & (table["region"] == "Region 2")
    groups = [table["year"][women], table["age"][women]]
    deaths, people = draws[women].groupby(groups).sum(), table["population"].groupby(groups).sum()
    standard = pd.Series({"0-4": 8.86, "5-9": 8.69, "10+": 82.485}) / 100.035
    years_left = pd.Series({"0-4": 86.511, "5-9": 81.54, "10+": 37.27})
    rates = deaths.div(people, axis=0).mul(standard, axis=0, level=1).groupby(level=0).sum()
    lost = deaths.mul(years_left, axis=0, level=1).groupby(level=0).sum()

    chosen = "region == 'Region 2' and country.isna() and sex == 'female'"
    row = found["totals_by_sex"].query(f"{chosen} and year == 2018").iloc[0]
    for name, expected in (("standardised_rate", rates), ("years_of_life_lost", lost)):
        ends = [expected.loc[2018].mean(), *np.sort(expected.loc[2018])[[4, -5]]]
        assert row[[name, f"{name}_low", f"{name}_high"]].tolist() == pytest.approx(ends, 1e-4)
    [change] = found["change"].query(f"{chosen} and measure == 'standardised_rate'").itertuples()
    ratios = np.sort(rates.loc[2018] / rates.loc[2011])[[4, -5]]
    assert [change.low, change.high] == pytest.approx(100 * (ratios - 1), abs=0.01)


def test_ages_that_are_only_codes_are_standardised_only_by_given_weights(table):
    coded = table.replace({"age": {"0-4": "1", "5-9": "2", "10+": "3"}})
    with pytest.raises(InputError, match="needs a number for each age"):
        campaign.plan(named_study(coded), Settings(**QUICK, standard_population={"1": 1}))
    found = tables(coded, standard_population={"1": 1, "2": 0, "3": 0})
    youngest = found["totals_by_age"].query("region.isna() and age == '1'")["rate"]
    assert by_year(found)["standardised_rate"].tolist() == pytest.approx(youngest.tolist())
    assert "years_of_life_lost" not in found["totals"]


@pytest.mark.slow
def test_intervals_of_totals_cover_and_do_not_depend_on_the_seed():
    found = pd.DataFrame(codem_intervals.measured("moderate", number) for number in range(5)).mean()
    assert found[[*codem_intervals.MEASURES, "change"]].min() > 0.9
    assert found["ends move"] < 0.1


@pytest.mark.slow
def test_a_fully_registered_national_total_has_the_same_interval_for_any_seed(real_data):
    table = pd.read_csv(real_data / "us_youth_mortality.csv.gz").query("year > 1984")
    keys = {"location": ["region", "state"], "age": "age_group", "deaths": "deaths_homicide"}
    for seed in (1, 2):
        totals = analysed(campaign, table, Settings(**keys, knockouts=2), seed).tables["totals"]
        [row] = totals.query("region.isna() and age_group.isna() and year == 1993").itertuples()
        ends = [row.expected_deaths_low, row.expected_deaths_high]
        assert ends == pytest.approx([8450 - 200, 8450 + 180], abs=70)
