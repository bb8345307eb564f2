"""Campaigns written in every released format open, whole, in this one."""

import shutil
import tarfile

import numpy as np
import pandas as pd
import pytest
from command_runner import every_file
from sklearn.metrics import roc_auc_score
from stored_formats import ARCHIVES, SORTS, TINY

import fanfold
from fanfold.pipeline.replay import write_report
from fanfold.pipeline.storage.folder import folder_at
from fanfold.pipeline.storage.record import FORMAT
from fanfold.pipeline.storage.verify import damage

FORMATS = range(1, FORMAT + 1)
EVERY = [(number, name) for number in FORMATS for name in [*TINY, *(SORTS if number > 1 else ())]]


@pytest.fixture(scope="module", params=FORMATS)
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(ARCHIVES / f"{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize(("stored", "name"), EVERY, indirect=["stored"], scope="module")
def test_a_finished_campaign_opens_verifies_predicts_and_is_never_rewritten(stored, name, tmp_path):
    folder = shutil.copytree(stored / name, tmp_path / name)
    before, campaign = every_file(folder), fanfold.open(folder)
    assert damage(folder_at(folder)) == []
    assert campaign.summary["answer"]
    assert all(len(table.columns) for table in campaign.tables.values())
    assert all(results["succeeded"].all() for results in campaign.results.values())
    if (stored / f"{name}.csv").exists():
        campaign.predict(stored / f"{name}.csv").to_csv(tmp_path / "now.csv", index=False)
        now, then = map(pd.read_csv, (tmp_path / "now.csv", stored / f"{name}-predicted.csv"))
        pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-6)
    write_report(folder_at(folder), print)
    fanfold.resume(folder, workers=0, quiet=True)
    assert every_file(folder) == before


@pytest.mark.parametrize("name", ["cbda", "cbda-paper", "clinical", "multimodal"])
def test_a_stored_model_is_evaluated_on_new_rows(stored, name):
    campaign, known = fanfold.open(stored / name), pd.read_csv(stored / f"{name}.csv")
    outcome, labels = campaign.settings["data"]["outcome"], campaign.summary["classes"]
    new = known.apply(
        lambda column: np.random.default_rng(list(column.name.encode())).choice(column, 40)
    )
    new = new.assign(patient=[f"N{row}" for row in range(40)], **{outcome: labels * 20})
    found = campaign.evaluate(pd.concat([new, known]), threshold=0.5).summary
    area = roc_auc_score(new[outcome] == labels[1], campaign.predict(new)["probability"])
    assert found["rows_in_training"] == 3
    assert found["performance"]["auroc"]["estimate"] == pytest.approx(area)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cbda", "clinical", "multimodal", "codem", "geostack", "density"])
def test_stored_data_can_be_analysed_by_todays_methods(stored, name, tmp_path):
    redone = fanfold.redo(stored / name, tmp_path / name, workers=0, quiet=True)
    assert redone.summary["jobs_failed"] == 0


def test_an_interrupted_campaign_ends_as_one_run_wholly_by_todays_methods(stored, tmp_path):
    before = fanfold.open(stored / "interrupted").status
    assert before["state"] == "interrupted"
    assert 0 < before["jobs_done"] < before["jobs_total"]
    resumed = fanfold.resume(stored / "interrupted", workers=0, quiet=True)
    redone = fanfold.redo(stored / "cbda-paper", tmp_path / "redone", workers=0, quiet=True)
    pd.testing.assert_frame_equal(resumed.tables["features"], redone.tables["features"], rtol=1e-3)
