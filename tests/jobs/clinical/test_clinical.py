import numpy as np
import pandas as pd
import pytest
from samples import auroc

import fanfold
from fanfold.jobs.clinical import campaign
from fanfold.jobs.clinical.example import example
from fanfold.jobs.clinical.settings import Settings
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import study_from_arrays

QUICK = {"folds": 2, "repeats": 1, "trees": 20, "top": [3, 500]}


def analysed(study, **settings):
    planned = campaign.plan(study, Settings(**QUICK | settings)).settings
    return campaign.analyse(study, planned, MemoryRun(1))


def test_a_campaign_finds_the_risk_factors_and_predicts_for_new_patients(tmp_path):
    table = example().tables["study.csv"]
    table[:250].to_csv(tmp_path / "study.csv", index=False)
    data = {"path": str(tmp_path / "study.csv"), "outcome": "progression", "id": "patient"}
    config = {"kind": "clinical", "data": data, "clinical": QUICK | {"imputation": "minimum"}}
    done = fanfold.run(config, tmp_path / "out", workers=0, quiet=True)

    comparison = done.tables["comparison"].set_index("method")
    assert {"naive_bayes", "mlp_top3", "xgboost", "super_learner"} < set(comparison.index)
    assert not comparison.index.str.endswith("top500").any()
    assert comparison.loc["prevalence", "auroc"] == 0.5
    area = done.summary["performance"]["auroc"]["estimate"]
    assert area == pytest.approx(comparison.loc["auto", "auroc"])
    assert {"systolic", "urine_albumin"} < set(done.tables["features"]["feature"][:4])
    risks = done.predict(table[250:].iloc[:, ::-1])["probability"].to_numpy()
    cases = (table["progression"][250:] == "rapid").to_numpy(int)
    assert auroc(cases, np.column_stack([1 - risks, risks])) > 0.7


@pytest.mark.slow
def test_on_wide_noise_selection_and_all_else_are_at_chance():
    """Selecting before the split gives an AUROC of 0.8 here."""
    aurocs = []
    for seed in range(8):
        values = np.random.default_rng(seed).normal(size=(60, 300))
        findings = analysed(study_from_arrays(values, np.arange(60) % 2, 2), top=[10])
        aurocs.append(findings.tables["comparison"]["auroc"])
    assert np.abs(np.mean(aurocs, axis=0) - 0.5).max() < 0.1


def test_three_classes_each_get_a_decision_curve():
    outcome = np.arange(60) % 3
    values = np.random.default_rng(0).normal(size=(60, 3)) + 2 * np.eye(3)[outcome]
    findings = analysed(study_from_arrays(values, outcome, 3))
    assert findings.tables["decision_curves"]["class"].nunique() == 3
    assert findings.summary["performance"]["auroc"]["estimate"] > 0.85


def test_visits_named_only_in_their_ids_do_not_flatter_the_result(tmp_path):
    generator, subject = np.random.default_rng(0), np.repeat(np.arange(100), 4)
    values = generator.normal(size=(100, 12))[subject] + 0.1 * generator.normal(size=(400, 12))
    ids = [f"P{row // 4}_V{row % 4}" for row in range(400)]
    table = pd.DataFrame(values).add_prefix("x").assign(sample=ids, ill=subject % 2)

    def best_auroc(name, **data):
        config = {"kind": "clinical", "data": {"outcome": "ill", **data}, "clinical": QUICK}
        done = fanfold.run(config, tmp_path / name, data=table, workers=0, quiet=True)
        return done.tables["comparison"]["auroc"].max()

    assert best_auroc("default") < 0.65
    assert best_auroc("declined", group=False) > 0.85
