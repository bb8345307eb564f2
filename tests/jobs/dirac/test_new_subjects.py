import numpy as np
import pandas as pd
import pytest
from scipy.stats import percentileofscore
from sklearn.metrics import roc_auc_score

import fanfold
from fanfold.errors import InputError


def cohort(seed, rows=400):
    generator = np.random.default_rng(seed)
    ill = np.arange(rows) % 2
    crp, albumin, noise = generator.normal(size=(3, rows)) + np.outer([1.2, -1.2, 0], ill)
    table = {"crp": np.exp(crp).round(1), "albumin": albumin, "noise": noise}
    return pd.DataFrame({"ill": np.where(ill, "yes", "no"), "fat": ill + crp - albumin, **table})


def run(folder, data, **settings):
    config = {"kind": "dirac", "data": data, "dirac": {"fusions": 2000, **settings}}
    return fanfold.run(config, folder, data=cohort(0), workers=0, quiet=True)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return run(tmp_path_factory.mktemp("dirac") / "run", {"outcome": "ill", "drop": ["fat"]})


def test_a_patient_gets_the_mean_of_their_ranks_among_the_training_subjects(finished):
    training, new = cohort(0), cohort(1, 5)[["albumin", "crp"]]
    new.loc[3, "crp"] = new.loc[4] = np.nan
    crp, albumin = (
        percentileofscore(training[x], new[x], "mean") / 100 for x in ("crp", "albumin")
    )
    expected = (np.nan_to_num(crp, nan=0.5) + 1 - albumin) / 2
    found = finished.predict(new.assign(patient=list("abcde")))
    assert found["fused_score"].tolist() == pytest.approx(expected, nan_ok=True)
    assert found["scores_used"].tolist() == [2, 2, 2, 1, 0]


def test_the_training_rows_get_the_apparent_auroc_of_the_advice(finished):
    found = finished.predict(cohort(0))
    advice = finished.tables["advice"].set_index("strategy")["apparent_auroc"]
    assert roc_auc_score(found["ill"], found["fused_score"]) == pytest.approx(
        advice["pair 1"], 1e-5
    )


def test_three_numbers_still_get_a_forecast_and_a_lacking_score_is_refused(finished):
    numbers = pd.DataFrame({"auroc_a": [0.8], "auroc_b": 0.75, "correlation": 0.1})
    assert list(finished.predict(numbers))[3:] == ["predicted_auroc", "gain_probability"]
    with pytest.raises(InputError, match='lacks "albumin"'):
        finished.predict(cohort(1)[["crp"]])


def test_evaluate_scores_new_subjects_and_leaves_out_those_of_training(finished, tmp_path):
    new = cohort(1).assign(site=np.arange(400) // 200)
    found = finished.evaluate(pd.concat([new, cohort(0)[:30]]), tmp_path / "out", by="site")
    performance, fused = found.summary["performance"], finished.predict(new)["fused_score"]
    assert found.summary["rows_in_training"] == 30
    assert performance["auroc"]["estimate"] == pytest.approx(roc_auc_score(new["ill"], fused))
    # Two independent shifts of 1.2 give Φ(1.2) = 0.885, and one gives 0.802.
    assert performance["auroc"]["low"] < 0.885 < performance["auroc"]["high"]
    gain = performance["gain_over_single"]
    singles = (roc_auc_score(new["ill"], x) for x in (new["crp"], -new["albumin"]))
    assert performance["single_auroc"]["estimate"] in [pytest.approx(x, abs=1e-3) for x in singles]
    assert 0 < gain["low"] < gain["estimate"] < gain["high"]
    site = found.tables["performance"].query("value == '1' and measure == 'auroc'")
    assert site["estimate"].item() == pytest.approx(roc_auc_score(new["ill"][200:], fused[200:]))
    assert found.report.exists()


def test_a_chosen_score_is_evaluated_at_the_cuts_of_the_campaign(tmp_path):
    settings = {"targets": ["fat"], "quantiles": [3]}
    run(tmp_path / "run", {"drop": ["ill"]}, **settings)
    amended = run(tmp_path / "run", {"drop": ["ill"]}, **settings, apply="single", apply_to="fat")
    new, cuts = cohort(1).eval("fat = fat + 1"), np.sort(cohort(0)["fat"])[[133, -134]]
    extreme = new[(new["fat"] <= cuts[0]) | (new["fat"] >= cuts[1])]
    expected = roc_auc_score(extreme["fat"] >= cuts[1], amended.predict(extreme)["fused_score"])
    performance = amended.evaluate(new).summary["performance"]
    assert performance["auroc"]["estimate"] == pytest.approx(expected)
    assert performance["gain_over_single"]["estimate"] == 0
