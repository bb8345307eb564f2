import shutil

import numpy as np
import pandas as pd
import pytest
from adaptive_protocol import QUICK, cases
from command_runner import table_bytes
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import fanfold
from fanfold.errors import InputError
from fanfold.jobs.cbda.adaptive import rounds
from fanfold.jobs.cbda.campaign import analyse, plan
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.pipeline.findings import Plot
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import study_from_arrays


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(3)
    table = pd.DataFrame(generator.standard_normal((200, 20)).round(3)).add_prefix("x")
    table["site"], table["x0_twin"] = generator.choice(["a", "b", "c"], 200), table["x0"]
    ill = cases(2 * table["x0"] - 2 * table["x1"] + 3 * (table["site"] == "b") - 1, generator)
    return table.assign(state=np.where(ill, "ill", "well"))


def run(folder, out, data=(), **keys):
    data = {"path": str(folder / "study.csv"), "outcome": "state", "positive": "ill", **dict(data)}
    config = {"kind": "cbda", "seed": 1, "data": data, "cbda": {**QUICK, "jobs": 20, **keys}}
    return fanfold.run(config, out, workers=0, quiet=True)


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adaptive")
    table.to_csv(folder / "study.csv", index=False)
    run(folder, folder / "out")
    return folder


def findings_of(study, **keys):
    return analyse(study, plan(study, Settings(**QUICK, **keys)).settings, MemoryRun(0))


def test_discoveries_have_a_q_value_a_stability_a_shape_and_their_copies(folder):
    campaign = fanfold.open(folder / "out")
    features = campaign.tables["features"].set_index("feature")
    assert (
        set(features.index[:4])
        == set(campaign.summary["selected"])
        == {"x0", "x0_twin", "x1", "site"}
    )
    assert features["rank"].tolist() == list(range(1, 23))
    assert (features["stability"][:4] == 1).all()
    assert features.loc["x0", "group"] == features.loc["x0_twin", "group"] == "x0"
    effects = features.loc[["x0", "x1", "site"], "effect"].tolist()
    assert effects == ["rising", "falling", "differs by category"]
    assert campaign.summary["performance"]["auroc"]["low"] > 0.75


def test_predict_takes_one_row_with_a_gap_and_a_new_category(folder, table):
    campaign = fanfold.open(folder / "out")
    row = table.iloc[:1, ::-1].assign(x0=3.0, x1=np.nan, site="new")
    assert campaign.predict(row)["probability"].item() > 0.8
    with pytest.raises(InputError, match="x1"):
        campaign.predict(row.drop(columns="x1"))


def test_the_selector_agrees_with_the_campaign_in_any_column_order(folder, table):
    features = fanfold.open(folder / "out").tables["features"].set_index("feature")
    given = table.drop(columns=["state", "x0_twin"]).iloc[:, ::-1]
    selector = fanfold.CBDASelector(jobs=20, finalists=20, permutations=20, random_state=1)
    selector.fit(given, table["state"] == "ill")
    assert selector.q_values_ == pytest.approx(features.loc[given.columns, "q_value"].to_numpy())
    assert list(selector.transform(given)) == ["site", "x1", "x0"]


def test_amending_keeps_finished_subsamples_and_equals_a_fresh_run(folder, tmp_path, monkeypatch):
    amended, ran, deal = {"jobs": 30, "fdr": 0.3, "top": 2}, [], rounds._dealt
    run(folder, tmp_path / "fresh", **amended)
    monkeypatch.setattr(rounds, "_dealt", lambda *given: ran.append(1) or deal(*given))
    shutil.copytree(folder / "out", tmp_path / "amended")
    campaign = run(folder, tmp_path / "amended", **amended)
    assert len(ran) == 10
    assert len(campaign.summary["in_model"]) == 2
    assert table_bytes(tmp_path / "amended") == table_bytes(tmp_path / "fresh")


def test_noise_is_called_nothing_and_shared_signal_is_not():
    generator, outcome = np.random.default_rng(1), np.arange(60) % 2
    noise = generator.standard_normal((60, 60))
    assert findings_of(study_from_arrays(noise, outcome, 2)).answer.startswith("Nothing found")
    echoes = outcome[:, None] + 0.5 * generator.standard_normal((60, 1)) + 0.3 * noise
    answer = findings_of(study_from_arrays(echoes, outcome, 2), copy_correlation=1).answer
    assert answer.startswith(("No feature could be singled out", "Among 60 features, 1 separate"))


def test_the_effect_plot_names_the_outcome_and_not_only_its_code():
    outcome = np.arange(80) % 2
    values = np.random.default_rng(0).standard_normal((80, 3)) + np.outer(outcome, [2, 0, 0])
    study = study_from_arrays(values, outcome, 2)
    [plot, _] = findings_of(study).sections[1].parts
    plot.draw(figure := Figure())
    assert figure.get_supylabel() == f"Share with\n{study.outcome.name} = 1"


def test_curves_are_named():
    generator = np.random.default_rng(4)
    values = generator.standard_normal((300, 5))
    outcome = values[:, 0] ** 2 - values[:, 1] ** 2 + 2 * np.sin(3 * values[:, 2])
    findings = findings_of(study_from_arrays(values, outcome + generator.normal(size=300), 0))
    effects = findings.tables["features"].sort_values("feature")["effect"]
    assert effects.tolist() == ["U-shaped", "arch-shaped", "curved", "", ""]


@pytest.mark.parametrize("classes", [0, 3])
def test_an_interaction_is_described_and_drawn(classes):
    generator = np.random.default_rng(2)
    values = generator.standard_normal((200, 6))
    outcome = values[:, 0] * values[:, 1] + 0.2 * generator.standard_normal(200)
    outcome = np.digitize(outcome, [-0.3, 0.3]) if classes else outcome
    findings = findings_of(study_from_arrays(values, outcome, classes))
    effects = findings.tables["features"].set_index("feature")["effect"]
    assert effects["x00000"].endswith("interacts with x00001")
    [plot] = [part for part in findings.sections[1].parts if isinstance(part, Plot)]
    plot.draw(figure := Figure())
    assert len(figure.axes[0].containers) == 2 * max(classes, 1)
    assert ("logistic" in findings.methods) == bool(classes)


@given(st.integers(1, 60_000), st.integers(1, 30_000), st.integers(1, 5_000))
def test_more_jobs_only_add_to_the_rounds(width, jobs, more):
    design = rounds.Design(100, width, (0.05, 0.06), (0.75, 0.75))
    fewer, extended = list(design.rounds(jobs)), list(design.rounds(jobs + more))
    assert sum(each.jobs for each in fewer) == jobs
    assert fewer[:-1] == extended[: len(fewer) - 1]
    assert fewer[-1][2:] == extended[len(fewer) - 1][2:]


@pytest.mark.parametrize("width", [1, 50, 3000])
def test_the_default_jobs_try_every_feature_alone_and_beside_the_leaders(width):
    study = study_from_arrays(np.random.default_rng(0).random((9, width)), np.arange(9.0), 0)
    settings = plan(study, Settings()).settings
    design = rounds.Design(9, width, settings.feature_range, settings.case_range)
    [screening] = rounds.run_rounds(MemoryRun(0), [study_rows(study)], design, settings.jobs)
    assert screening.tries.min() >= 1
    assert np.count_nonzero(screening.tries[1] > 1) >= min(width, 2000)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"jobs": 5}, "cbda.jobs is 5"),
        ({"case_range": (0.5, 1)}, "cbda.case_range"),
        ({"error_control": "knockoffs"}, "at most 3,000 columns"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_the_plan(keys, message):
    with pytest.raises(InputError, match=message):
        plan(study_from_arrays(np.zeros((10, 4000)), np.arange(10) % 2, 2), Settings(**keys))


def test_a_set_is_listed_with_its_copies_and_explains_its_neighbours(tmp_path):
    generator = np.random.default_rng(0)
    shared = generator.standard_normal((100, 1))
    values = np.hstack(
        [shared + 0.15 * generator.normal(size=(100, 6)), generator.normal(size=(100, 9))]
    )
    values[:, 6] += shared[:, 0]
    table = pd.DataFrame(np.exp(values)).add_prefix("g")
    table["state"] = np.where(cases(2 * values[:, 0], generator), "ill", "well")
    table.join(table.iloc[:, :6].add_suffix("_again")).to_csv(tmp_path / "study.csv", index=False)
    campaign = run(tmp_path, tmp_path / "out", copy_correlation=1)
    sets, features = campaign.tables["sets"], campaign.tables["features"].set_index("feature")

    assert list(sets.columns[:4]) == ["set", "feature", "probability", "q_value"]
    assert campaign.summary["discoveries"] == 1 and not campaign.summary["selected"]
    assert 4 <= len(sets) <= 12 and sets["feature"].str.endswith("_again").mean() == 0.5
    assert set(features.index[: len(sets)]) == set(sets["feature"])
    assert features.loc[sets["feature"][0], "in_model"]
    assert features.loc["g6", "explained_by"] == sets["feature"][0]
    assert features.loc["g6", "direction"] == "up" and features.loc["g6", "fold_change"] > 2
    rest = features[features["set"].isna() & (features["score"] <= 0.5)]
    assert rest["p_value_alone"].is_monotonic_increasing
    effects = campaign.tables["effects"]
    assert effects["low"].min() >= 0 and effects["high"].max() <= 1
    assert {"volcano.svg", "heatmap.svg"} <= {p.name for p in (tmp_path / "out/figures").iterdir()}


def test_survival_has_hazard_ratios_given_covariates_and_a_check_of_them(tmp_path):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.standard_normal((300, 8))).add_prefix("x")
    table["age"], table["arm"] = table["x2"] + 0.3 * table["x3"], generator.choice(["a", "b"], 300)
    late = generator.exponential(np.exp(-0.8 * table["x0"] - table["age"]))
    early = generator.exponential(np.exp(-3 * table["x1"]))
    times, follow_up = np.where(early < 0.1, early, 0.1 + late), generator.uniform(0, 6, 300)
    table["months"], table["state"] = (
        np.minimum(times, follow_up),
        np.where(times < follow_up, "ill", "well"),
    )
    table.drop(columns="x3").to_csv(tmp_path / "study.csv", index=False)
    campaign = run(tmp_path, tmp_path / "out", data={"time": "months", "covariates": ["age"]})
    features = campaign.tables["features"].set_index("feature")

    assert set(campaign.summary["selected"]) == {"x0", "x1"}
    assert features.loc["x2", "q_value_alone"] > 0.1
    assert features.loc["x0", "low"] > 1 and features.loc["x0", "measure"] == "hazard ratio per SD"
    assert features.loc["arm", "measure"] == "hazard ratio of b against a"
    assert features.loc["x1", "proportional_hazards_p"] < 1e-4
