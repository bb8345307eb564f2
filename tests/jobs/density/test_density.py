import numpy as np
import pandas as pd
import pytest
from named_study import analysed, named_study
from scipy import stats

import fanfold
from fanfold.errors import InputError
from fanfold.jobs.density import campaign
from fanfold.jobs.density.example import example
from fanfold.jobs.density.settings import Settings

KEYS = {"value": "bmi", "by": ["sex"], "weight": "survey_weight", "thresholds": [30], "repeats": 3}


def run(folder, name, **changes):
    data = {"path": str(folder / "survey.csv")}
    config = {"kind": "density", "data": data, "density": KEYS | changes}
    return fanfold.run(config, out=folder / name, workers=0)


@pytest.fixture(scope="module")
def survey():
    return example().tables["survey.csv"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, survey):
    folder = tmp_path_factory.mktemp("density")
    survey.to_csv(folder / "survey.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def finished(folder):
    return run(folder, "run")


def test_each_stratum_has_weights_that_beat_every_family(finished):
    weights, fit = finished.tables["weights"].groupby("sex"), finished.tables["fit"]
    assert weights["weight"].sum().tolist() == pytest.approx([1, 1])
    assert weights.size().min() >= 9
    assert (fit["ks"].to_numpy() < weights["ks"].min().to_numpy()).all()
    shares = finished.tables["thresholds"]
    assert shares["share_above"].tolist() == pytest.approx(shares["observed"].tolist(), abs=0.02)


def test_the_answer_describes_everyone_and_owns_to_the_worst_stratum(finished, survey):
    answer, weights = finished.summary["answer"], survey["survey_weight"]
    mean = np.average(survey["bmi"], weights=weights)
    sd = np.average((survey["bmi"] - mean) ** 2, weights=weights) ** 0.5
    assert f"mean of {mean:.1f} (SD {sd:.2f})" in answer
    assert f"observed {np.average(survey['bmi'] > 30, weights=weights):.1%})" in answer
    assert f"within {100 * finished.tables['fit']['ks'].max():.1f} percentage" in answer


def test_a_small_stratum_that_fits_badly_is_not_averaged_away(survey):
    heap = pd.DataFrame({"bmi": [0.0] * 4 + [0.1] * 26 + [0.2] * 20 + [1, 2, 3, 5], "sex": "other"})
    table = pd.concat([survey[["bmi", "sex"]][:1000], heap], ignore_index=True)
    findings = analysed(campaign, table, Settings(value="bmi", by=["sex"], repeats=1))
    assert findings.summary["ks"] < 0.1
    assert "a poor fit in 1 of the 3 strata" in findings.answer


def test_the_report_owns_to_a_share_below_zero():
    table = pd.DataFrame({"x": stats.truncnorm.ppf(np.linspace(0.001, 0.999, 500), -1.8, 9, 1.8)})
    findings = analysed(campaign, table, Settings(value="x", repeats=1))
    assert "below zero" in str(findings.sections[0].parts)


def test_predicts_for_a_stratum_or_for_everyone(finished, survey):
    cdf = finished.predict(pd.DataFrame({"bmi": [22, 22], "sex": ["female", "male"]}))["cdf"]
    assert cdf.tolist() == pytest.approx(stats.gamma.cdf(6, [3, 5], scale=[4, 2.3]), abs=0.025)
    [everyone] = finished.predict(pd.DataFrame({"bmi": [22]}))["cdf"]
    shares = survey.groupby("sex")["survey_weight"].sum()
    assert everyone == pytest.approx(np.average(cdf, weights=shares))


def test_predicts_from_only_a_mean_and_an_sd(finished):
    truth = stats.gamma(4, loc=18, scale=3)
    rows = pd.DataFrame({"bmi": [25, 30, 40], "mean": truth.mean(), "sd": truth.std()})
    found = finished.predict(rows)
    assert found["share_above"].tolist() == pytest.approx(truth.sf(rows["bmi"]), abs=0.02)
    assert found["quantile_0.75"][0] == pytest.approx(truth.ppf(0.75), abs=0.4)
    with pytest.raises(InputError, match="SD of -1"):
        finished.predict(rows.assign(sd=-1))
    with pytest.raises(InputError, match="both, or neither"):
        finished.predict(rows.drop(columns="sd"))


@pytest.mark.slow
def test_an_amended_campaign_gives_the_bytes_of_a_fresh_one(folder, finished):
    run(folder, "amended", repeats=2, thresholds=[25])
    run(folder, "amended")
    for table in (folder / "run" / "tables").iterdir():
        assert (folder / "amended" / "tables" / table.name).read_bytes() == table.read_bytes()


def test_shared_weights_are_the_same_in_every_stratum(survey):
    weights = analysed(campaign, survey, Settings(**KEYS, shared_weights=True)).tables["weights"]
    assert (weights.groupby("family")["weight"].nunique() == 1).all()


def test_survey_weights_undo_oversampling():
    generator = np.random.default_rng(0)
    values = generator.normal(100, 10, 8000)
    chance = np.where(values > 100, 1, 0.25)
    table = pd.DataFrame({"x": values, "w": 1 / chance})[generator.random(8000) < chance]
    settings = Settings(value="x", weight="w", thresholds=[110], repeats=1)
    [share] = analysed(campaign, table, settings).tables["thresholds"]["share_above"]
    assert share == pytest.approx(stats.norm.sf(1), abs=0.015)


def test_a_family_that_cannot_fit_is_left_out_and_named():
    table = pd.DataFrame({"x": np.append(np.random.default_rng(0).normal(1, 1, 300), np.nan)})
    findings = analysed(campaign, table, Settings(value="x", repeats=1))
    assert "below 0" in findings.summary["left_out"]["log_normal"]
    assert set(findings.summary["left_out"]).isdisjoint(findings.tables["weights"]["family"])
    assert findings.summary["rows"] == 300


def test_copies_of_a_person_do_not_flatter_the_held_out_distance():
    table = pd.DataFrame({"x": np.repeat(np.random.default_rng(0).gamma(4, size=60), 30)})
    settings = Settings(value="x", repeats=6)
    summary = analysed(campaign, table, settings, groups=np.arange(1800) // 30).summary
    assert summary["held_out_ks"] > 2 * summary["ks"]


@pytest.mark.slow
def test_held_out_blood_lead_fits_better_than_any_one_family(real_data):
    table = pd.read_csv(real_data / "nhanes_2017_2018.csv.gz")
    findings = analysed(campaign, table, Settings(value="blood_lead", weight="exam_weight"))
    assert findings.summary["held_out_ks"] < findings.tables["weights"]["held_out_ks"].min()


@pytest.mark.parametrize(
    ("column", "rows", "value", "problem"),
    [
        ("survey_weight", [2], -1, 'row 3, column "survey_weight": -1 is negative'),
        ("survey_weight", [2], np.nan, 'row 3, column "survey_weight": the cell is empty'),
        ("sex", [2], "other", 'has 1 values in stratum "other"'),
        ("bmi", slice(None), 20, "only one value"),
        ("bmi", slice(None), np.nan, "no row has a value"),
    ],
)
def test_wrong_input_is_refused(survey, column, rows, value, problem):
    table = survey.copy()
    table.loc[rows, column] = value
    with pytest.raises(InputError, match=problem):
        campaign.plan(named_study(table), Settings(**KEYS))


def test_a_stratum_named_like_a_result_keeps_its_labels(survey, tmp_path):
    survey.rename(columns={"sex": "observed"}).to_csv(tmp_path / "survey.csv", index=False)
    shares = run(tmp_path, "run", by="observed").tables["thresholds"]
    assert shares["observed_input"].tolist() == ["female", "male"]
    assert shares["observed"].between(0, 1).all()
