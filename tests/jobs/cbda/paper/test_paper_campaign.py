"""The protocol as a user runs it, on the inputs that break R's CBDA."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from paper_protocol import CHEAP, cheap_settings, signal_study

import fanfold
from fanfold.jobs.cbda.campaign import analyse
from fanfold.jobs.cbda.paper import protocol
from fanfold.pipeline.findings import Plot
from fanfold.pipeline.memory_run import MemoryRun


@pytest.fixture(scope="module")
def table():
    """7% prevalence coded 1/2, a factor, gaps, a constant, a copy and a recoding of the outcome."""
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(200, 8)).round(4)).add_prefix("noise")
    frame["status"] = np.where(np.arange(200) < 14, 2, 1)
    frame["marker"] = (3 * frame["status"] + generator.normal(size=200)).round(4)
    frame["site"] = generator.choice(["north", "south", "east"], 200)
    frame.loc[::9, "noise1"] = np.nan
    recoded = frame["status"].map({1: "well", 2: "ill"})
    return frame.assign(constant=7, noise0_again=frame["noise0"], recoded=recoded)


def run(table, folder, **changes):
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "study.csv", index=False)
    data = {"path": str(folder / "study.csv"), "outcome": "status", "positive": "2"}
    config = {"kind": "cbda", "data": data, "cbda": CHEAP | {"jobs": 60} | changes}
    return fanfold.run(config, out=folder / "out", workers=0)


def table_bytes(folder):
    return {path.name: path.read_bytes() for path in (folder / "out/tables").iterdir()}


def test_a_messy_table_gives_a_row_per_column_and_a_model(table, tmp_path):
    campaign = run(table, tmp_path, top=12)
    features = campaign.tables["features"].set_index("feature")
    assert set(features.index) == set(table) - {"status"}
    assert features["rank"].tolist() == list(range(1, 14))
    assert features.index[features["selected"]].tolist() == ["marker"]
    assert set(features.index[-3:]) == {"constant", "noise0_again", "recoded"}
    assert not features["in_model"].iloc[-3:].any()
    assert campaign.summary["performance"]["auroc"]["estimate"] > 0.9
    stored = campaign.tables["test_predictions"]
    again = campaign.predict(table.iloc[stored["id"].astype(int) - 1].drop(columns="status"))
    assert again["probability"].tolist() == pytest.approx(stored["probability"].tolist(), abs=1e-5)
    assert stored["probability"].mean() < 0.15  # SMOTE has not inflated the risks.


@pytest.mark.slow
def test_amending_keeps_finished_jobs_and_equals_a_fresh_run(table, tmp_path, monkeypatch):
    computed, score = [], protocol.score_subsample

    def counting(inputs, job, generator):
        computed.append(job)
        return score(inputs, job, generator)

    monkeypatch.setattr(protocol, "score_subsample", counting)
    experiments = {"experiments": {"missing": [0, 0.2]}}
    changed = {"top": 9, "fdr": 0.2, "rank_by": "accuracy", "stopping_rule": "f-test"}
    run(table, tmp_path / "amended", jobs=20, **experiments)
    run(table, tmp_path / "amended", jobs=30, **experiments)
    run(table, tmp_path / "amended", jobs=30, **experiments, **changed)
    assert sorted(computed) == sorted([*range(30)] * 2)
    run(table, tmp_path / "fresh", jobs=30, **experiments, **changed)
    assert table_bytes(tmp_path / "amended") == table_bytes(tmp_path / "fresh")


@pytest.mark.parametrize(
    ("shape", "changes"),
    [
        ({"classes": 3}, {"experiments": {"missing": [0, 0.3]}, "true_features": ["x00000"]}),
        ({"classes": 0, "groups": np.arange(100) // 2}, {"score_on": "fixed"}),
        ({"rows": 16, "features": 1}, {"jobs": 1, "knockoff_method": "none"}),
    ],
)
def test_every_kind_of_outcome_ranks_the_signal_first_and_draws_its_report(shape, changes):
    study = signal_study(**shape)
    findings = analyse(study, cheap_settings(study, **{"jobs": 40} | changes), MemoryRun(0))
    assert findings.tables["features"]["feature"][0] == "x00000"
    assert ("rmse" in findings.summary["performance"]) == (shape.get("classes") == 0)
    plots = [part for each in findings.sections for part in each.parts if isinstance(part, Plot)]
    assert len(plots) == 5 + (shape.get("classes") != 0) + ("experiments" in changes)
    for plot in plots:
        plot.draw(figure := Figure(layout="constrained"))
        assert figure.axes[0].has_data()


def test_a_failing_learner_is_dropped_and_counted():
    failing = {"name": "KNeighborsClassifier", "parameters": {"n_neighbors": 500}}
    study = signal_study()
    findings = analyse(study, cheap_settings(study, learners=["logistic", failing]), MemoryRun(0))
    assert findings.tables["learners"]["failed_in_jobs"].tolist() == [0, 0, 20]
    assert findings.summary["performance"]["auroc"]["estimate"] > 0.8
    assert "KNeighborsClassifier failed in 20 jobs" in str(findings.sections[4].parts)


def test_learners_that_are_all_worse_than_the_mean_do_not_predict_zero():
    never = {"name": "DummyClassifier", "parameters": {"strategy": "constant", "constant": 0}}
    study = signal_study()
    findings = analyse(study, cheap_settings(study, jobs=2, learners=[never]), MemoryRun(0))
    assert findings.tables["test_predictions"]["probability"].mean() == pytest.approx(0.5, abs=0.05)
