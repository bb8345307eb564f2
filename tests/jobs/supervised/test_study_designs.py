"""Follow-up, covariates, batch and counts, through whole campaigns of every predicting kind."""

import numpy as np
import pandas as pd
import pytest
from designed_studies import QUICK, campaign, followed_cohort, markers
from sklearn.metrics import roc_auc_score

from fanfold.methods.outcomes.cox import cumulative_incidence

pytestmark = pytest.mark.slow
every_kind = pytest.mark.parametrize("name", QUICK)


@every_kind
def test_competing_risks_are_cumulative_incidences_and_a_marker_adds_to_age(name, tmp_path):
    follow_up = {"outcome": "status", "time": "months", "positive": "relapse"}
    data = follow_up | {"competing": ["death"], "horizons": [12, 36], "covariates": ["age"]}
    done = campaign(name, followed_cohort(600), tmp_path, **data)
    performance = done.summary["performance"]
    assert performance["c_index"]["low"] > 0.62
    assert performance["gain"]["low"] > 0.05
    assert done.summary["answer"].startswith("Adding the features to age gives a clear gain")
    assert {"risk_groups", "decision_curves"} <= set(done.tables)

    new = followed_cohort(4000, seed=1)
    risks = done.predict(new.drop(columns=["months", "status"]))
    assert (risks["risk_at_12"] <= risks["risk_at_36"]).all()
    assert np.corrcoef(risks["risk"], new["m0"])[0, 1] > 0.7
    status = new["status"].map({"well": 0, "relapse": 1, "death": 2}).to_numpy()
    observed, as_if_none_died = (
        cumulative_incidence(new["months"].to_numpy(), codes).at(36)
        for codes in (status, status % 2)
    )
    assert as_if_none_died > observed + 0.07
    assert risks["risk_at_36"].mean() == pytest.approx(observed, abs=0.045)


def sited(rows, seed, sites=4):
    """The site shifts every marker and sets the prevalence. No marker matters within a site."""
    generator = np.random.default_rng(seed)
    site = np.arange(rows) % sites
    table = markers(rows, generator) + 2 * np.linspace(-1, 1, sites)[site, None]
    cases = generator.random(rows) < np.linspace(0.15, 0.85, sites)[site]
    return table.assign(site=np.array(list("abcdefgh"))[site], ill=cases.astype(int))


@every_kind
def test_nothing_is_predicted_through_the_batch(name, tmp_path):
    done = campaign(name, sited(400, 0), tmp_path, outcome="ill", batch="site")
    score = done.summary["performance"]["auroc"]
    assert score["low"] < 0.5 < score["high"]
    assert not done.summary.get("selected")
    new = sited(2000, 1)
    risks = done.predict(new.assign(site="new"))["probability"]
    # Through the site, the risks would run from 0.15 to 0.85.
    assert np.ptp(risks.groupby(new["site"]).mean()) < 0.25
    assert done.predict(new[:1].drop(columns="site"))["probability"][0] == pytest.approx(risks[0])
    if name != "cbda-paper":
        assert done.tables["batches"]["batch"].tolist() == list("abcd")
        pooled = done.summary["left_out_batches"]["pooled"]
        assert pooled["low"] < 0.5 < pooled["high"]


@pytest.mark.parametrize("name", ["cbda", "clinical"])
def test_a_marker_is_found_beneath_the_batch_and_a_batch_of_one_class_is_no_harm(name, tmp_path):
    table = sited(400, 0)
    table.loc[table["site"] == "a", "ill"] = 0
    table["m0"] += 1.5 * table["ill"]
    done = campaign(name, table, tmp_path, outcome="ill", batch="site")
    assert done.summary["performance"]["auroc"]["estimate"] > 0.73
    assert done.tables["batches"]["batch"].tolist() == list("bcd")


@pytest.mark.parametrize("name", ["cbda", "clinical"])
def test_markers_that_track_a_curved_covariate_add_nothing_to_it(name, tmp_path):
    generator = np.random.default_rng(0)
    age = generator.standard_normal(500)
    table = markers(500, generator) + age[:, None] ** 2
    table = table.assign(age=age, ill=(generator.logistic(size=500) < 1.5 * age**2 - 1.5) * 1)
    summary = campaign(name, table, tmp_path, outcome="ill", covariates=["age"]).summary
    assert summary["covariates_alone"]["estimate"] > 0.7 and summary["features_alone"]["low"] > 0.6
    assert summary["performance"]["gain"]["low"] < 0
    assert summary["performance"]["gain"]["estimate"] > -0.01


def sequenced(rows, seed, effect=0.0):
    """Cases are sequenced to about a third of the depth. Only with `effect` does a taxon matter."""
    generator, cases = np.random.default_rng(seed), np.arange(rows) % 2
    shares = np.exp(generator.normal(np.linspace(4, -4, 60), 1, (rows, 60)))
    shares[:, 20] *= np.exp(effect * cases)
    depth = 3000 * np.exp(0.5 * generator.standard_normal(rows)) / (1 + 2 * cases)
    counts = generator.poisson(shares / shares.sum(axis=1, keepdims=True) * depth[:, None])
    return pd.DataFrame(counts).add_prefix("m").assign(ill=cases)


@pytest.mark.parametrize("name", ["cbda", "clinical"])
def test_nothing_is_predicted_from_the_depth_of_sequencing(name, tmp_path):
    done = campaign(name, sequenced(400, 0), tmp_path, outcome="ill", counts=True)
    score, new = done.summary["performance"]["auroc"], sequenced(2000, 1)
    assert score["low"] < 0.5 < score["high"]
    assert roc_auc_score(new["ill"], -new.filter(regex="^m").sum(axis=1)) > 0.9
    assert roc_auc_score(new["ill"], done.predict(new)["probability"]) < 0.62


def test_a_small_panel_of_counts_is_normalised_by_the_whole_rows_total(tmp_path):
    done = campaign("cbda", sequenced(400, 0, effect=3), tmp_path, outcome="ill", counts=True)
    new = sequenced(1000, 1, effect=3)
    assert len(done.summary["in_model"]) < 30
    assert roc_auc_score(new["ill"], done.predict(new)["probability"]) > 0.85
    assert done.predict(new[:1])["probability"][0] == pytest.approx(
        done.predict(new)["probability"][0]
    )


def test_a_planned_comparison_is_not_adjusted_for_the_others(tmp_path, monkeypatch):
    monkeypatch.setitem(QUICK["clinical"], "primary", ["auto", "naive_bayes_top3"])
    table = markers(200, np.random.default_rng(0))
    done = campaign("clinical", table.assign(ill=table.sum(axis=1) > 0), tmp_path, outcome="ill")
    pair = done.tables["pairwise"].query("method_a == 'auto' and method_b == 'naive_bayes_top3'")
    assert done.summary["primary"]["p_value"] == pytest.approx(pair["p_value"].item())
    assert done.summary["answer"].startswith("The planned comparison, Recommended (auto) against")
