import numpy as np
import pandas as pd
import pytest
from named_study import analysed, named_study
from scipy import stats

from fanfold.errors import InputError
from fanfold.jobs.density import campaign
from fanfold.jobs.density.predict import predict
from fanfold.jobs.density.sample import Sample
from fanfold.jobs.density.settings import Settings
from fanfold.jobs.density.survey import read_survey
from fanfold.methods.densities.kolmogorov import Empirical, closest_mixture, shrunk_mixture

KEYS = {"value": "bmi", "weight": "weight", "thresholds": [40], "repeats": 1}
BMI = stats.gamma(3, 16, 4)


@pytest.fixture
def table():
    generator = np.random.default_rng(0)
    bmi = BMI.rvs(3000, random_state=generator).round(1)
    return pd.DataFrame({"bmi": bmi, "weight": generator.uniform(500, 1500, 3000)})


def above_40(table, **settings):
    return analysed(campaign, table, Settings(**KEYS | settings)).summary["thresholds"][0]


@pytest.mark.parametrize(("code", "rows"), [(999, [6]), (-9, [6, 7, 50])])
def test_a_missing_code_is_asked_about_by_row(table, code, rows):
    table.loc[rows, "bmi"] = code
    with pytest.raises(InputError, match=rf'(?s){code} in row 7.*missing_in."bmi" = \[{code}\]'):
        campaign.plan(named_study(table), Settings(**KEYS))


@pytest.mark.parametrize(("value", "as_given"), [(999, ["bmi"]), (275, [])])
def test_one_far_value_counts_for_one_person(table, value, as_given):
    clean = above_40(table)["share_above"]
    table.loc[6, "bmi"] = value
    assert above_40(table, as_given=as_given)["share_above"] == pytest.approx(clean, abs=0.002)
    cautions = campaign.plan(named_study(table), Settings(**KEYS, as_given=as_given)).cautions
    assert ["row 7" in caution.text for caution in cautions] == [True] * (not as_given)


def test_a_huge_weight_is_asked_about_and_can_be_trimmed(table):
    clean = above_40(table)["share_above"]
    table.loc[6, ["bmi", "weight"]] = 45, 1e6
    with pytest.raises(InputError, match=r"row 7,.*effective sample size from 2,7\d\d to 16\."):
        campaign.plan(named_study(table), Settings(**KEYS))
    assert above_40(table, max_weight=1500)["share_above"] == pytest.approx(clean, abs=0.003)
    kept = above_40(table, as_given="weight")
    assert kept["low"] < clean + 0.02 and kept["high"] > 0.6


def test_a_heap_is_a_point_mass_in_the_tables_and_in_predictions():
    generator = np.random.default_rng(0)
    drinks = generator.gamma(2, 5, 2000) * (generator.random(2000) < 0.6)
    settings = Settings(value="drinks", thresholds=[0, 14], repeats=2)
    findings = analysed(campaign, pd.DataFrame({"drinks": drinks}), settings)
    true = 0.6 * stats.gamma.sf([0, 14], 2, scale=5)
    assert findings.tables["thresholds"]["share_above"].tolist() == pytest.approx(true, abs=0.02)
    assert findings.tables["quantiles"]["quantile"][:2].tolist() == [0, 0]
    assert findings.summary["held_out_ks"] < 0.05
    rows = np.array([[14, np.nan, np.nan], [28, 2 * drinks.mean(), 2 * drinks.std()]])
    shares = predict(findings.model, rows)["share_above"]
    assert shares.tolist() == pytest.approx([true[1]] * 2, abs=0.02)


def test_rounded_values_and_counts_have_no_point_mass():
    generator = np.random.default_rng(0)
    for values in (generator.poisson(3, 5000), BMI.rvs(5000, random_state=1).round(1)):
        assert not Sample.of(1.0 * values, np.ones(5000), np.arange(5000)).masses


def test_intervals_cover_in_a_stratified_survey_of_clusters():
    generator, held = np.random.default_rng(0), []
    stratum, cluster, _ = np.indices((10, 3, 30)).reshape(3, -1)
    means, weights = np.linspace(-1, 1, 10), np.linspace(1, 3, 10)
    true = np.average(stats.norm.sf(1, means, 1.25**0.5), weights=weights)
    for _ in range(200):
        values = generator.normal(
            means[stratum] + generator.normal(0, 0.5, (10, 3))[stratum, cluster]
        )
        study = named_study(
            pd.DataFrame({"x": values, "w": weights[stratum], "s": stratum, "c": cluster})
        )
        designs = ({"design_strata": "s", "cluster": "c"}, {})
        surveys = (read_survey(study, Settings(value="x", weight="w", **each)) for each in designs)
        limits = (survey.domain().share_above(1)[1:] for survey in surveys)
        held.append([low <= true <= high for low, high in limits])
    with_design, without = np.mean(held, axis=0)
    assert 0.92 <= with_design <= 0.98
    assert without < 0.85


def test_the_standard_error_is_that_of_paired_clusters():
    table = pd.DataFrame(
        {"x": np.arange(12.0) ** 2, "s": np.arange(12) // 4, "c": np.arange(12) // 2 % 2}
    )
    survey = read_survey(named_study(table), Settings(value="x", design_strata="s", cluster="c"))
    differences = np.diff(table["x"].to_numpy().reshape(3, 2, 2).sum(axis=2)) / 12
    margin = stats.t.ppf(0.975, 3) * np.linalg.norm(differences)
    assert survey.domain().mean_interval() == pytest.approx(
        table["x"].mean() + np.array([-margin, margin])
    )


def test_where_one_family_is_right_the_ensemble_does_not_fit_noise():
    generator, distances = np.random.default_rng(0), []
    truth = Empirical.of(stats.gamma.ppf((np.arange(1000) + 0.5) / 1000, 4), np.ones(1000))
    for _ in range(20):
        sample = Sample.of(generator.gamma(4, size=1000), np.ones(1000), np.arange(1000))
        usable = ~np.isnan(sample.cdfs[:, 0])
        row = []
        for mixture in (shrunk_mixture, closest_mixture):
            weights = np.zeros(len(usable))
            weights[usable] = mixture([sample.rest], [sample.cdfs[usable]], np.ones(1))
            ensemble, families = sample.distances(truth, weights)
            row.append(ensemble)
        distances.append([*row, families[np.nanargmin(sample.rest.distance(sample.cdfs))]])
    shrunk, closest, single = np.mean(distances, axis=0)
    assert shrunk < 1.02 * single < 0.95 * closest
