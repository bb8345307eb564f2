import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_runner import table_bytes
from pydantic import ValidationError

import fanfold
from fanfold.errors import InputError
from fanfold.jobs.dirac import campaign, predict
from fanfold.jobs.dirac.example import example
from fanfold.jobs.dirac.settings import Settings
from fanfold.methods.score_fusion.pair_fusion import MEASURES
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.pipeline.stage import Results

CONFIGS = Path(__file__).parents[3] / "configs"


@dataclass
class RunInBlocks(MemoryRun):
    jobs_in_a_block: int = 1

    def __call__(self, *stages):
        return [self._in_blocks(results) for results in super().__call__(*stages)]

    def _in_blocks(self, results):
        [whole] = results.blocks()
        step = self.jobs_in_a_block
        blocks = [
            {name: array[start : start + step] for name, array in whole.items()}
            for start in range(0, len(whole["job"]), step)
        ]
        return Results(results.outputs, lambda names: iter(blocks))


def simulated(run, **settings):
    planned = campaign.plan(None, Settings(families=("gaussian",), **settings))
    return campaign.analyse(None, planned.settings, run)


@pytest.fixture(scope="module")
def findings():
    return simulated(MemoryRun(1), fusions=20_000, cases_per_class=(10, (120, 40), 200))


def test_every_fit_is_scored_on_fusions_that_it_did_not_see(findings):
    accuracy = findings.tables["accuracy"]
    assert len(accuracy) == 3 * 2
    assert (accuracy["scored"] == 5000).all()
    assert (accuracy["wrong_model"] < accuracy["wrong_lowess"]).all()
    assert (accuracy["calibration_error"] < 0.02).all()


def test_the_band_narrows_with_size_and_is_narrower_for_ranks(findings):
    widths = findings.tables["accuracy"].pivot(index="cases", columns="fusion", values="band_width")
    assert (widths.diff().dropna() < 0).all(axis=None)
    assert (widths["rank"] < widths["score"]).all()
    assert findings.tables["band"]["exponent"].between(-0.8, -0.3).all()


def test_boundaries_rise_with_correlation(findings):
    table = findings.tables["boundaries"].query("cases == 200 and fusion == 'rank'")
    curve = table.query("auroc_best == 0.8 and correlation_low >= -0.3")
    assert table["correlation_low"].nunique() == 20
    assert curve["partner_model"].is_monotonic_increasing
    np.testing.assert_allclose(curve["partner_lowess"], curve["partner_model"], atol=0.025)


def test_predict_uses_the_size_asked_for(findings):
    rows = np.array([[0.8, 0.72, 0, size] for size in (np.nan, 200, 12)] + [[np.nan, 0.7, 0, 50]])
    usual, large, small, unknown = predict.predict(findings.model, rows)["gain_probability"]
    assert usual == pytest.approx(large)
    assert 0.5 < small < 0.97 < large
    assert np.isnan(unknown)


def test_predict_refuses_percentages(findings):
    with pytest.raises(InputError, match="auroc_b must be from 0 to 1, not 72"):
        predict.predict(findings.model, np.array([[0.8, 72, 0, np.nan]]))


def test_tables_do_not_depend_on_blocks(monkeypatch):
    monkeypatch.setattr("fanfold.jobs.dirac.fits.PIECE", 700)
    one, other = (
        simulated(RunInBlocks(1, jobs_in_a_block=jobs), fusions=7000, cases_per_class=(15,))
        for jobs in (1, 4)
    )
    assert all(one.tables[name].equals(other.tables[name]) for name in one.tables)


@pytest.mark.parametrize(
    "settings",
    [
        {"cases_per_class": [20, [20, 20]]},
        {"cases_per_class": [1]},
        {"families": []},
        {"quantiles": [0.25]},
        {"targets": ["a", "a"]},
    ],
)
def test_wrong_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        Settings(**settings)


@pytest.mark.slow
def test_raising_fusions_keeps_the_work_and_equals_a_fresh_campaign(tmp_path):
    def run(fusions, folder):
        settings = {"fusions": fusions, "families": ["emg"], "cases_per_class": [12]}
        return fanfold.run({"kind": "dirac", "dirac": settings}, out=tmp_path / folder, workers=0)

    before = run(2000, "extended").results["emg-12x12"].load()
    after = run(5000, "extended").results["emg-12x12"]
    run(5000, "fresh")
    assert table_bytes(tmp_path / "extended") == table_bytes(tmp_path / "fresh")
    for name in MEASURES:
        assert after[name].size == 5000
        np.testing.assert_array_equal(after[name][:2], before[name])


def test_the_example_advises_a_fusion_and_predicts(tmp_path):
    study = example()
    study.tables["markers.csv"].to_csv(tmp_path / "markers.csv", index=False)
    (tmp_path / "study.toml").write_text(study.config.replace("50_000", "2000"))
    finished = fanfold.run(tmp_path / "study.toml", out=tmp_path / "out", workers=0)
    assert finished.summary["fusion_helps"]
    assert "egfr (reversed)" in finished.tables["advice"]["systems"][1]
    pairs = finished.tables["pairs"]
    asked = pd.DataFrame({"correlation": pairs["spearman"], **pairs[["auroc_a", "auroc_b"]]})
    predicted = finished.predict(asked)["predicted_auroc"]
    np.testing.assert_allclose(predicted, pairs["rank_auroc"], atol=0.015)


@pytest.mark.slow
def test_body_fat_gains_are_foretold_better_than_by_the_commoner_result(real_data, tmp_path):
    config = tomllib.loads((CONFIGS / "dirac-bodyfat.toml").read_text())
    config["data"]["path"] = str(real_data / "bodyfat_women.csv.gz")
    summary = fanfold.run(config, out=tmp_path / "out", workers=0).summary
    assert summary["pairs"] == 3 * 153
    assert summary["calls"]["rank"]["wrong_model"] < summary["calls"]["rank"]["wrong_commoner"] / 2
