"""Campaigns written in every released format open, whole, in this one."""

import shutil
import tarfile

import pandas as pd
import pytest
from stored_formats import ARCHIVES, TINY

import fanfold
from fanfold.pipeline.folder import folder_at
from fanfold.pipeline.record import FORMAT
from fanfold.pipeline.replay import redo_report
from fanfold.pipeline.verify import damage


@pytest.fixture(scope="module", params=range(1, FORMAT + 1))
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(ARCHIVES / f"{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def assert_same_tables(campaign, expected):
    for name, table in expected.items():
        # Geostack's reduce fits boosted trees, whose random draws differ between xgboost releases.
        refitted = campaign.settings["kind"] == "geostack"
        tolerance = {"rtol": 0.1, "atol": 0.1} if refitted else {"rtol": 1e-3, "atol": 1e-6}
        pd.testing.assert_frame_equal(campaign.tables[name], table, **tolerance)


@pytest.mark.parametrize("name", TINY)
def test_a_finished_campaign_opens_predicts_reports_and_resumes(stored, name, tmp_path):
    folder = shutil.copytree(stored / name, tmp_path / name)
    campaign = fanfold.open(folder)
    assert damage(folder_at(folder)) == []
    assert all(results["succeeded"].all() for results in campaign.results.values())
    if (stored / f"{name}.csv").exists():
        campaign.predict(stored / f"{name}.csv").to_csv(tmp_path / "now.csv", index=False)
        now, then = map(pd.read_csv, (tmp_path / "now.csv", stored / f"{name}-predicted.csv"))
        pd.testing.assert_frame_equal(now, then, rtol=1e-4)
    tables = campaign.tables
    ledger = {path: path.read_bytes() for path in folder.glob("ledger/*/*.json")}
    shutil.rmtree(folder / "tables")
    redo_report(folder_at(folder), print)
    assert_same_tables(fanfold.resume(folder, workers=0, quiet=True), tables)
    assert ledger == {path: path.read_bytes() for path in folder.glob("ledger/*/*.json")}


def test_an_interrupted_campaign_resumes(stored):
    before = fanfold.open(stored / "interrupted").status
    assert before["state"] == "interrupted"
    assert 0 < before["jobs_done"] < before["jobs_total"]
    resumed = fanfold.resume(stored / "interrupted", workers=0, quiet=True)
    assert_same_tables(
        resumed, {"features": fanfold.open(stored / "cbda-paper").tables["features"]}
    )
