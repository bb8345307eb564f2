import numpy as np
import pandas as pd
import pytest
from command_runner import table_bytes
from fusion_problems import as_study

import fanfold
from fanfold.errors import InputError
from fanfold.jobs.multimodal import campaign
from fanfold.jobs.multimodal.example import example
from fanfold.jobs.multimodal.settings import Settings
from fanfold.pipeline.memory_run import MemoryRun

QUICK = {"folds": 2, "repeats": 1, "trees": 20}
TABLES = example().tables


def analysed(study, **settings):
    planned = campaign.plan(study, Settings(**QUICK | settings)).settings
    return campaign.analyse(study, planned, MemoryRun(1))


def run(folder, out, **settings):
    for name, table in TABLES.items():
        table.to_csv(folder / name, index=False)
    tables = {name: str(folder / f"{name}.csv") for name in ("imaging", "protein", "methylation")}
    data = {"path": str(folder / "study.csv"), "outcome": "diagnosis", "id": "patient"}
    config = {
        "kind": "multimodal",
        "data": data | {"tables": tables},
        "multimodal": QUICK | settings,
    }
    return fanfold.run(config, folder / out, workers=0, quiet=True)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    own = {"mine": {"representation": "pca", "fusion": "direct"}}
    return run(tmp_path_factory.mktemp("multimodal"), "out", strategies=own)


def test_all_methods_are_compared_on_the_complete_subjects(done):
    methods = {"auto", "imaging", "protein", "concatenation", "dd", "ec", "kc", "es", "mine"}
    assert methods < set(done.tables["comparison"]["method"])
    assert (done.summary["rows"], done.summary["rows_compared"]) == (170, 150)
    assert done.tables["availability"]["rows"].tolist() == [150, 20]


def test_dirac_foretells_the_fusion_of_each_pair(done):
    pairs = done.tables["pairs"].set_index(["modality_a", "modality_b"])
    np.testing.assert_allclose(pairs["predicted_auroc"], pairs["fused_auroc"], atol=0.03)
    gain = pairs["gain_probability"]
    assert gain["imaging", "protein"] > 0.5 > gain["imaging", "methylation"]


def test_predict_takes_whole_modalities_or_none(done):
    imaging = TABLES["imaging.csv"].copy()
    imaging.iloc[0, 1:] = np.nan
    predicted = done.predict(imaging)
    assert predicted.loc[0, ["prediction", "probability"]].isna().all()
    assert (predicted["prediction"] == TABLES["study.csv"]["diagnosis"]).mean() > 0.7
    with pytest.raises(InputError, match="region_030"):
        done.predict(imaging.drop(columns="region_030"))


@pytest.mark.slow
def test_raising_repeats_gives_the_bytes_of_a_fresh_campaign(tmp_path):
    run(tmp_path, "amended")
    for out in ("amended", "fresh"):
        run(tmp_path, out, repeats=2)
    assert table_bytes(tmp_path / "amended") == table_bytes(tmp_path / "fresh")


def test_subjects_who_lack_a_modality_train_the_others():
    outcome = np.arange(300) % 2
    tables = np.random.default_rng(0).normal(size=(2, 300, 2))
    tables[0, :, 0] = np.abs(tables[0, :, 0]) * np.sign(tables[0, :, 1]) * (2 * outcome - 1)
    tables[1, 20:] = np.nan
    area = (
        analysed(as_study(list(tables), outcome)).tables["comparison"].set_index("method")["auroc"]
    )
    assert min(area[["a", "stacking", "auto"]]) > 0.9 > area["concatenation"]


def test_a_better_learner_is_not_taken_for_a_gain_from_fusing():
    tables = np.random.default_rng(0).normal(size=(2, 300, 20))
    outcome = (tables[0].sum(axis=1) > 0).astype(int)
    findings = analysed(as_study(list(tables), outcome), folds=5)
    area = findings.tables["comparison"].set_index("method")["auroc"]
    assert area["auto"] > area["a"] + 0.1
    assert "(Auto on a), it shows no clear difference" in findings.answer


def test_settings_reach_the_modality_that_they_name():
    outcome = np.arange(40) % 2
    tables = np.random.default_rng(0).normal(size=(2, 40, 4))
    tables[:, ::3, 0] = np.nan
    plain, changed = (
        analysed(as_study(list(tables), outcome), modalities=own).tables["comparison"]
        for own in ({}, {"b": {"imputation": "minimum"}})
    )
    differing = set(plain["method"][plain["brier"] != changed["brier"]])
    assert "b" in differing and "a" not in differing


@pytest.mark.slow
@pytest.mark.parametrize("visits", [1, 3])
def test_on_noise_every_method_is_at_chance_even_with_repeated_visits(visits):
    aurocs, claims, groups = [], 0, np.repeat(np.arange(60), visits)
    for seed in range(12):
        generator = np.random.default_rng(seed)
        tables = generator.normal(size=(2, 60, 70))[:, groups]
        tables += 0.1 * generator.normal(size=tables.shape)
        findings = analysed(as_study(list(tables), groups % 2, groups), trees=10)
        aurocs.append(findings.tables["comparison"]["auroc"])
        claims += "chance alone" not in findings.answer
    assert np.abs(np.mean(aurocs, axis=0) - 0.5).max() < 0.08 and claims <= 1


@pytest.mark.slow
def test_auto_is_not_dragged_down_by_a_useless_modality(real_data):
    outcome, *tables = (
        pd.read_csv(real_data / f"ssi_{name}.csv.gz", index_col="id")
        for name in ("outcome", "cytof", "proteomics")
    )
    values = [table.reindex(outcome.index).to_numpy(float) for table in tables]
    findings = analysed(
        as_study(values, outcome["ssi"].factorize(sort=True)[0]), folds=3, repeats=8, trees=100
    )
    area = findings.tables["comparison"].set_index("method")["auroc"]
    assert area["auto"] >= area[["a", "b", "concatenation"]].max() - 0.02


@pytest.mark.parametrize(
    ("count", "settings", "message"),
    [
        (1, {}, "two or more modalities"),
        (2, {"modalities": {"c": {}}}, "no such modality. Name one of a and b"),
        (2, {"strategies": {"a": {"representation": "pca", "fusion": "direct"}}}, "Rename it"),
    ],
)
def test_bad_names_are_refused_before_the_first_job(count, settings, message):
    study = as_study([np.ones((12, 2))] * count, np.arange(12) % 2)
    with pytest.raises(InputError, match=message):
        campaign.plan(study, Settings(**settings))
