import json
import shutil

import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, cohort
from command_runner import command, every_file
from sklearn.metrics import r2_score, roc_auc_score

import fanfold
from fanfold.errors import InputError


def new_cohort(outcome="binary", rows=300, **more):
    return cohort(outcome, rows, **{"seed": 5, "prefix": "N"} | more)


def cautions(found):
    return " ".join(each["text"] for each in found.summary["cautions"])


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_every_outcome_gets_the_campaigns_measures_of_predicts_numbers(campaign_of, outcome):
    campaign, new = campaign_of(outcome), new_cohort(outcome)
    found, predicted = campaign.evaluate(new, by="smoking"), campaign.predict(new)
    performance = found.summary["performance"]
    assert performance.keys() == campaign.summary["performance"].keys()
    assert found.summary["internal"] == campaign.summary["performance"]
    assert performance["gain"]["low"] > 0
    assert (found.summary["rows"], found.summary["cautions"]) == (300, [])
    assert {"marker", "enzyme"} <= set(found.summary["replicated"])
    column = predicted.columns[-1]
    assert found.tables["predictions"][column].tolist() == predicted[column].tolist()
    if outcome == "continuous":
        assert performance["r2"]["estimate"] == pytest.approx(
            r2_score(new["score"], predicted[column])
        )
    if outcome == "binary":
        never = predicted[new["smoking"] == "never"]
        within = found.tables["subgroups"].query("value == 'never'")["estimate"].iloc[0]
        for rows, area in ((predicted, performance["auroc"]["estimate"]), (never, within)):
            assert area == pytest.approx(roc_auc_score(rows["ill"] == "yes", rows[column]))


def test_the_command_writes_a_report_and_leaves_the_campaign_alone(campaign_of, tmp_path):
    campaign, file, out = campaign_of("survival"), tmp_path / "new.csv", tmp_path / "out"
    new_cohort("survival").to_csv(file, index=False)
    before = every_file(campaign.path)
    printed = command("evaluate", campaign.path, file, "--out", out, "--threshold", 0.3).stdout
    summary = json.loads((out / "summary.json").read_text())
    assert summary["answer"] in printed
    assert "external validation" in (out / "report.html").read_text()
    assert 0.3 in pd.read_csv(out / "tables" / "thresholds.csv")["threshold"].tolist()
    for taken in (campaign.path, campaign.path / "tables"):
        with pytest.raises(InputError, match="is a campaign's folder"):
            campaign.evaluate(file, taken)
    assert every_file(campaign.path) == before
    (out / "evaluation.json").unlink()
    with pytest.raises(InputError, match="would overwrite"):
        campaign.evaluate(file, out)


@pytest.mark.parametrize("form", ["as they were", "renamed and rounded", "measured again"])
def test_training_subjects_are_left_out(campaign_of, form):
    campaign, new, old = campaign_of("binary"), new_cohort(), cohort("binary")[:40]
    if form == "renamed and rounded":
        old = old.round(2).assign(patient=[f"X{row:04d}" for row in range(40)])
    if form == "measured again":
        noisy = old.filter(regex="noise|enzyme")
        old = old.assign(**noisy + np.random.default_rng(0).normal(0, 0.5, noisy.shape))
    found = campaign.evaluate(pd.concat([old, new], ignore_index=True))
    assert found.summary["rows_in_training"] == 40
    assert "Left out: 40 rows" in cautions(found)
    assert found.summary["performance"] == campaign.evaluate(new).summary["performance"]
    with pytest.raises(InputError, match="Every row"):
        campaign.evaluate(old)


def test_other_subjects_with_the_same_ids_are_kept(campaign_of):
    campaign, new = campaign_of("binary"), new_cohort(prefix="P")
    found = campaign.evaluate(new)
    assert found.summary["rows"] == 300
    assert "--shared-ids same" in cautions(found)
    assert campaign.evaluate(new, shared_ids="same").summary["rows"] == 140


def test_later_visits_of_training_subjects_are_left_out(tmp_path):
    generator, subject = np.random.default_rng(0), np.repeat(np.arange(90), 3)
    values = generator.normal(size=(90, 10))[subject] + 0.6 * generator.normal(size=(270, 10))
    table = pd.DataFrame(values).add_prefix("x").assign(person=[f"S{s}" for s in subject])
    table["ill"], later = subject % 2, np.arange(270) % 3 == 2
    data = {"outcome": "ill", "group": "person"}
    config = {"kind": "clinical", "data": data, "clinical": {"folds": 2, "repeats": 1, "top": []}}
    training = (subject < 50) & ~later
    campaign = fanfold.run(config, tmp_path, data=table[training], workers=0, quiet=True)
    found = campaign.evaluate(table[~training]).summary
    assert (found["rows_in_training"], found["rows"], found["subjects"]) == (50, 120, 40)


def test_a_lacking_column_is_a_choice(campaign_of):
    campaign, new = campaign_of("binary"), new_cohort(rows=600)
    with pytest.raises(InputError, match=r'(?s)lacks "marker".*--lacking blank.*--lacking refit'):
        campaign.evaluate(new.drop(columns="marker"))
    blank, refit = (
        campaign.evaluate(new.drop(columns="marker"), lacking=way) for way in ("blank", "refit")
    )
    emptied = campaign.evaluate(new.assign(marker=np.nan))
    assert blank.summary["performance"] == emptied.summary["performance"]
    assert (blank.summary["refitted"], refit.summary["refitted"]) == (False, True)
    for found in (blank, refit, emptied):
        assert ["marker"] in [each["columns"] for each in found.summary["cautions"]]
        assert found.summary["performance"]["auroc"]["low"] > 0.6


def test_other_units_and_a_reversed_effect_are_noticed(campaign_of):
    new = new_cohort(marker_effect=-1.0)
    found = campaign_of("binary").evaluate(new.assign(enzyme=new["enzyme"] / 18))
    assert 'The values of "enzyme" are on another scale' in cautions(found)
    replication = found.tables["replication"].set_index("feature")
    assert replication.loc["enzyme", ["direction", "replicated"]].tolist() == ["lower", True]
    assert replication.loc["marker", "q_value"] < 0.05
    assert not replication.loc["marker", "replicated"]


def test_recalibration_mends_a_rarer_outcome_and_is_kept_apart(campaign_of):
    new = new_cohort(rows=1200)
    found = campaign_of("binary").evaluate(new[(new["ill"] == "no") | (new.index % 5 == 0)]).summary
    assert found["calibration"]["yes"]["observed_to_expected"]["high"] < 0.7
    mended = found["recalibration"]["yes"]
    assert mended["squared_error_before"] == pytest.approx(
        found["performance"]["brier"]["estimate"]
    )
    assert mended["squared_error_after"] < 0.8 * mended["squared_error_before"]


@pytest.mark.parametrize(("end", "unreached"), [(9, "12"), (3, "6 and 12")])
def test_a_horizon_beyond_the_follow_up_is_not_scored(campaign_of, tmp_path, end, unreached):
    new = new_cohort("survival")
    short = new.assign(
        relapsed=new["relapsed"] * (new["months"] < end), months=new["months"].clip(upper=end)
    )
    found = campaign_of("survival").evaluate(short, tmp_path)
    assert f"Nobody was followed to {unreached}," in cautions(found)
    performance = found.summary["performance"]
    assert performance["brier_at_12"]["estimate"] is performance["brier"]["estimate"] is None
    assert performance["c_index"]["low"] > 0.65


def test_a_cohort_of_controls_alone_has_a_specificity_and_no_auroc(campaign_of, tmp_path):
    found = campaign_of("binary").evaluate(new_cohort().query("ill == 'no'"), tmp_path)
    assert found.summary["performance"]["auroc"]["estimate"] is None
    assert found.tables["thresholds"]["specificity"].notna().all()


def test_a_campaign_without_its_data_is_scored_with_a_caution(campaign_of, tmp_path):
    campaign = campaign_of("binary")
    shutil.copytree(campaign.path, tmp_path / "sent", ignore=shutil.ignore_patterns("data"))
    found = fanfold.open(tmp_path / "sent").evaluate(new_cohort())
    assert found.summary["performance"] == campaign.evaluate(new_cohort()).summary["performance"]
    assert "no subject is in both" in cautions(found)


def test_a_treatment_given_to_the_sickest_replicates_as_protective(tmp_path):
    def patients(seed, confounding):
        generator = np.random.default_rng(seed)
        severity, own, error = generator.normal(size=(3, 500))
        dose = confounding * severity + own
        ill = (2.2 * severity - dose + error > 0).astype(int)
        return pd.DataFrame({"severity": severity, "dose": dose, "ill": ill})

    config = {"kind": "clinical", "data": {"outcome": "ill"}}
    config["clinical"] = {"folds": 2, "repeats": 1, "trees": 5, "top": []}
    campaign = fanfold.run(config, tmp_path, data=patients(0, 0.7), workers=0, quiet=True)
    found = campaign.evaluate(patients(1, 0.0)).tables["replication"].set_index("feature")
    assert found.loc["dose", ["direction", "given", "replicated"]].tolist() == [
        "lower",
        "severity",
        True,
    ]


def test_a_modality_may_be_absent_for_the_blend_but_not_for_the_equation(tmp_path):
    table, new = cohort("binary"), new_cohort()
    blood = ["marker", "enzyme"]
    data = {**OUTCOMES["binary"], "id": "patient", "path": table.drop(columns=blood)}
    data["tables"] = {"blood": table[["patient", *blood]]}
    config = {
        "kind": "multimodal",
        "data": data,
        "multimodal": {"folds": 2, "repeats": 1, "trees": 5},
    }
    campaign = fanfold.run(config, tmp_path, workers=0, quiet=True)
    without = campaign.evaluate(new.drop(columns=blood))
    assert "No row has a value of" in cautions(without)
    areas = [
        each.summary["performance"]["auroc"]["estimate"]
        for each in (without, campaign.evaluate(new))
    ]
    assert 0.6 < areas[0] < areas[1]
    for apply in (campaign.evaluate, campaign.predict):
        with pytest.raises(InputError, match="lacks"):
            apply(new.drop(columns=blood), equation=True)


def test_other_patients_who_happen_to_have_equal_values_are_kept(real_data, tmp_path):
    table = pd.read_csv(real_data / "rotterdam.csv.gz").drop(columns="sample_id")
    training, new = table[::2], table[1::2]
    config = {"kind": "clinical", "data": {"outcome": "event", "time": "time"}}
    config["clinical"] = {"folds": 2, "repeats": 1, "trees": 2, "top": [], "panel": 2}
    campaign = fanfold.run(config, tmp_path, data=training, workers=0, quiet=True)
    assert len(new.merge(training, on=list(table.filter(like="clin_")))) > 10
    assert campaign.evaluate(pd.concat([new, training[:25]])).summary["rows_in_training"] == 25
