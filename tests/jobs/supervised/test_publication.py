import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, cohort, worked_risks, worked_scores
from command_runner import every_file
from panel_noise import seems_better

import fanfold
from fanfold.errors import InputError

QUICK = {"folds": 2, "repeats": 1, "trees": 10}


def run(out, table, kind="clinical", data=OUTCOMES["binary"], **settings):
    config = {"kind": kind, "data": data, kind: settings}
    return fanfold.run(config, out, data=table, workers=0, quiet=True)


def written(campaign, name):
    return pd.read_csv(campaign.path / "tables" / f"{name}.csv")


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_printed_equation_gives_the_numbers_of_predict(campaign_of, outcome):
    campaign, new = campaign_of(outcome), cohort(outcome, seed=1)
    new.loc[:4, ["age", "enzyme", "smoking"]] = np.nan
    new.loc[5:6, "marker"] = [0, 1e6]
    equation = written(campaign, "equation")
    assert list(equation)[:5] == ["feature", "transform", "low", "high", "coefficient"]
    assert {"age", "marker", "enzyme", "smoking"} <= set(equation["feature"])
    scores = worked_scores(equation, new)
    needed = new[equation["feature"].unique()[1:]]
    predicted, chances = campaign.predict(needed, equation=True), 1 / (1 + np.exp(-scores))
    if outcome == "binary":
        worked = {"probability": chances["yes"]}
    elif outcome == "classes":
        worked = chances.div(chances.sum(axis=1), axis=0).add_prefix("probability_")
    elif outcome == "continuous":
        worked = {"prediction": scores["score"]}
    else:
        risks = worked_risks(scores, written(campaign, "baseline_hazard"))
        worked = {"risk": risks.mean(axis=1), "risk_at_12": risks[12]}
    for name, values in worked.items():
        np.testing.assert_allclose(predicted[name], values, atol=1e-9)


def test_the_campaign_writes_what_a_manuscript_needs(tmp_path):
    table = cohort("binary", 100)
    table.loc[:6, "ill"] = None
    campaign = run(tmp_path, table, **QUICK, top=[], threshold=0.3, prevalence=0.05)
    flow = campaign.tables["flow"].set_index("step")["rows"]
    assert flow.iloc[:3].tolist() == [100, 7, 93]
    assert flow["With ill = yes"] == (table["ill"] == "yes").sum()
    assert campaign.tables["panel_sizes"]["size"].tolist() == ["1", "2", "3", "5", "all"]
    for where in ", ".join(campaign.tables["tripod"]["where"].dropna()).split(", "):
        assert (campaign.path / where).exists()
    held_out, row = campaign.tables["predictions"], campaign.tables["thresholds"].iloc[0]
    called, ill = held_out["probability"] >= 0.3, held_out["outcome"] == "yes"
    hit, false = called[ill].mean(), called[~ill].mean()
    assert [row["sensitivity"], row["specificity"]] == pytest.approx([hit, 1 - false])
    assert row["ppv"] == pytest.approx(ill[called].mean())
    assert row["restated_ppv"] == pytest.approx(0.05 * hit / (0.05 * hit + 0.95 * false))


def test_a_panel_is_fixed_by_size_or_name_without_repeating_the_search(tmp_path):
    table, settings = cohort("binary", noise=20), {"validation_folds": 2, "learners": ["logistic"]}
    searched = run(tmp_path, table, "cbda", **settings)
    stored, sizes = every_file(tmp_path / "results.zarr"), searched.tables["panel_sizes"]
    assert not searched.summary["cautions"]

    sized = run(tmp_path, table, "cbda", **settings, panel=2, sensitivity=[0.8, 0.95])
    assert sized.summary["in_model"] == sizes["features"][1].split("; ")
    assert sized.summary["equation"]["features"] == sized.summary["in_model"]

    named = run(tmp_path, table, "cbda", **settings, panel=["Enzyme", "noise1?"])
    assert named.summary["in_model"] == ["enzyme", *(f"noise{n}" for n in range(10, 20))]
    assert "given by name" in named.summary["cautions"][0]["text"]
    assert named.predict(table[named.summary["in_model"]])["probability"].notna().all()
    assert every_file(tmp_path / "results.zarr") == stored
    with pytest.raises(InputError, match=r'cbda.panel: "enzime" is not a feature.*"enzyme"'):
        run(tmp_path, table, "cbda", **settings, panel=["enzime"])


def test_a_chosen_panel_is_all_that_a_comparisons_model_reads(tmp_path):
    table = cohort("binary", 100)
    campaign = run(tmp_path, table, **QUICK, top=[], panel=2)
    panel = campaign.summary["equation"]["features"]
    assert len(panel) == 2
    assert campaign.predict(table[panel])["probability"].notna().all()


def test_a_signal_in_every_feature_is_said_to_be_too_spread_for_a_panel(tmp_path):
    generator, ill = np.random.default_rng(0), np.arange(300) % 2
    values = generator.normal(size=(300, 600)) + 0.14 * ill[:, None] * generator.choice(
        [-1, 1], 600
    )
    table = pd.DataFrame(values).add_prefix("g").assign(ill=np.where(ill, "yes", "no"))
    campaign = run(tmp_path, table, "cbda", learners=["logistic"], validation_folds=3)
    assert campaign.summary["too_spread_for_a_panel"]
    assert "too spread" in campaign.summary["answer"]


def test_the_equation_reads_counts_per_million_of_the_whole_table(tmp_path):
    generator, ill = np.random.default_rng(0), np.arange(120) % 2
    means = np.exp(generator.normal(3, 1, 80) + generator.normal(0, 0.4, (120, 80)))
    means[:, :3] *= 1 + ill[:, None]
    counts = pd.DataFrame(generator.poisson(means * generator.uniform(1, 5, (120, 1)))).add_prefix(
        "g"
    )
    table, data = (
        counts.assign(ill=np.where(ill, "yes", "no")),
        {**OUTCOMES["binary"], "counts": True},
    )
    campaign = run(tmp_path, table, data=data, **QUICK, top=[], panel=3)
    equation = written(campaign, "equation")
    assert set(equation["unit"].dropna()) == {"counts per million"}
    scores = worked_scores(equation, 1e6 * counts.div(counts.sum(axis=1), axis=0))
    predicted = campaign.predict(counts, equation=True)["probability"]
    np.testing.assert_allclose(predicted, 1 / (1 + np.exp(-scores["yes"])), atol=1e-9)


def test_a_continuous_outcome_refuses_a_threshold(tmp_path):
    with pytest.raises(InputError, match='"score" is continuous'):
        run(tmp_path, cohort("continuous"), "cbda", OUTCOMES["continuous"], threshold=0.2)


@pytest.mark.slow
def test_on_noise_no_panel_size_or_threshold_seems_better_than_chance():
    """The benchmark has the rates. Here every subject has three rows."""
    found = pd.DataFrame([seems_better(seed, 40, 3) for seed in range(4)])
    assert found.to_numpy().mean() < 0.1


def test_the_papers_protocol_takes_a_panel_without_repeating_its_jobs(tmp_path):
    table, data = cohort("survival"), {**OUTCOMES["survival"], "covariates": ["age", "smoking"]}
    settings = {"protocol": "paper", "jobs": 20, "learners": ["logistic"]}
    run(tmp_path, table, "cbda", data, **settings)
    stored = every_file(tmp_path / "results.zarr")
    named = run(tmp_path, table, "cbda", data, **settings, panel=["marker", "enzyme"])
    assert every_file(tmp_path / "results.zarr") == stored
    assert named.summary["equation"]["features"] == ["marker", "enzyme"]
    assert set(named.tables["panel_sizes"]["rows"]) == {named.summary["test_rows"]}
    new = cohort("survival", 300, seed=3, prefix="N")
    for lacked in (["age"], ["age", "smoking"]):
        found = named.evaluate(new.drop(columns=lacked), lacking="refit").summary["performance"]
        assert ("gain" in found) == (len(lacked) == 1)
        assert found["c_index"]["low"] > 0.6
