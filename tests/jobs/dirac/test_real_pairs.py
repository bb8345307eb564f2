from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from fanfold.errors import InputError
from fanfold.jobs.dirac import campaign, pairs
from fanfold.jobs.dirac.analyses import extremes
from fanfold.jobs.dirac.settings import Settings
from fanfold.jobs.dirac.sizes import Size, sizes_like
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import Feature, study_from_arrays

OUTCOME = np.arange(200) % 2


def signal(*shifts):
    return np.random.default_rng(1).normal(size=(200, len(shifts))) + np.outer(OUTCOME, shifts)


def findings_of(study, **settings):
    planned = campaign.plan(study, Settings(fusions=1000, **settings))
    return campaign.analyse(study, planned.settings, MemoryRun(1))


def with_targets(values, **targets):
    return replace(study_from_arrays(values, OUTCOME, 2), outcome=None, named=pd.DataFrame(targets))


def test_every_pair_is_fused_once_across_jobs(monkeypatch):
    monkeypatch.setattr(pairs, "MOST_IN_A_JOB", 4)
    values = signal(1, -1, 0.5, 0, 0.7).round(1)
    values[:30, 2] = np.nan
    table = findings_of(study_from_arrays(values, OUTCOME, 2)).tables["pairs"]
    for row, (a, b) in zip(table.itertuples(), combinations(range(5), 2), strict=True):
        assert (row.system_a, row.system_b) == (f"x{a:05d}", f"x{b:05d}")
        shared = pd.DataFrame(values[:, [a, b]] * [row.sign_a, row.sign_b]).dropna()
        fused = roc_auc_score(OUTCOME[shared.index], shared.rank().sum(axis=1))
        assert row.rank_auroc == pytest.approx(fused)
        assert row.predicted_auroc == pytest.approx(fused, abs=0.02)
    assert (table.loc[table["system_a"] == "x00001", "sign_a"] == -1).all()


@pytest.mark.parametrize("as_scores", [True, False])
def test_a_target_scores_the_other_targets_but_never_itself(as_scores):
    values = signal(1, 1, 1, 1)
    study = with_targets(values[:, :2], fat=values[:, 2], liver=values[:, 3])
    tables = findings_of(study, targets=("fat", "liver"), targets_as_scores=as_scores).tables
    for target, other in (("fat", "liver"), ("liver", "fat")):
        own = tables["pairs"].query("target == @target")
        assert {*own["system_a"], *own["system_b"]} == {"x00000", "x00001", *[other] * as_scores}
        assert set(own["quantiles"]) == {3, 4, 5}
        assert not tables["advice"].query("target == @target")["systems"].str.contains(target).any()


def test_strongest_narrows_the_pairs_and_leaves_the_advice():
    study = study_from_arrays(signal(0, 1, 0, -1, 0, 0), OUTCOME, 2)
    narrow, full = findings_of(study, strongest=2).tables, findings_of(study).tables
    assert narrow["pairs"][["system_a", "system_b"]].values.tolist() == [["x00001", "x00003"]]
    pd.testing.assert_frame_equal(narrow["advice"], full["advice"])


def test_columns_that_share_no_rows_are_reported_not_scored():
    values = signal(1, 1)
    values[:100, 0] = values[100:, 1] = np.nan
    findings = findings_of(study_from_arrays(values, OUTCOME, 2))
    assert findings.tables["pairs"]["predicted_auroc"].isna().all()
    assert findings.summary["calls"] == {}


def test_unordered_categories_are_no_scores():
    study = study_from_arrays(np.column_stack([signal(1, 1), np.arange(200) % 3]), OUTCOME, 2)
    study = replace(study, features=(*study.features[:2], Feature("site", ("a", "b", "c"))))
    assert len(findings_of(study).tables["pairs"]) == 1


@given(st.lists(st.integers(0, 5), min_size=2, max_size=40, unique=False), st.integers(2, 6))
def test_cuts_never_part_equal_values(numbers, quantiles):
    values = np.array([*numbers, np.nan])
    bottom, top = extremes(values, quantiles)
    assert not bottom[-1] and not top[-1]
    if len(set(numbers)) > 1:
        assert (bottom[:-1] == (values[:-1] <= values[bottom].max())).all()
        assert (top[:-1] == (values[:-1] >= values[top].min())).all()
        assert values[bottom].max() < values[top].min()


def test_cuts_take_a_quantile_from_each_end():
    bottom, top = extremes(np.arange(100.0), 4)
    assert bottom.sum() == top.sum() == 25


@given(st.integers(2, 30))
def test_numbered_pairs_follow_combinations(systems):
    expected = list(map(list, combinations(range(systems), 2)))
    assert pairs.numbered_pairs(np.arange(len(expected)), systems).tolist() == expected


def test_simulated_sizes_follow_the_data():
    samples = [Size(62, 61), Size(46, 47), Size(37, 37), Size(90_000, 900)]
    assert sizes_like(samples) == ((2000, 600), (62, 61), (37, 37))


@pytest.mark.parametrize(
    ("study", "settings", "message"),
    [
        (study_from_arrays(signal(1, 1), np.arange(200) % 3, 3), {}, "two classes"),
        (study_from_arrays(signal(1), OUTCOME, 2), {}, "two columns"),
        (study_from_arrays(signal(1, 1), OUTCOME, 2, np.arange(200) % 8), {}, "4 independent"),
        (with_targets(signal(1, 1), flat=np.ones(200)), {"targets": ("flat",)}, "targets.*flat"),
        (study_from_arrays(np.zeros((10, 5000)), OUTCOME[:10], 2), {}, "dirac.strongest to 3162"),
        (None, {"quantiles": (4,)}, "without dirac.targets"),
    ],
)
def test_what_cannot_be_analysed_is_refused_by_the_plan(study, settings, message):
    with pytest.raises(InputError, match=message):
        campaign.plan(study, Settings(**settings))


@pytest.mark.parametrize(
    ("shifts", "words"),
    [((0, 0, 0), "to beat chance"), ((2, 0, 0), "That is x00000"), ((1.5, 1.5, 0), "Fusion helps")],
)
def test_the_answer_gives_the_verdict(shifts, words):
    assert words in findings_of(study_from_arrays(signal(*shifts), OUTCOME, 2)).answer


def test_calls_beat_lowess_on_a_small_sample_that_is_mostly_ties():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(70, 40)) + np.outer(OUTCOME[:70], generator.random(40))
    values = np.maximum(values - generator.uniform(0, 1.5, 40), 0)
    findings = findings_of(study_from_arrays(values, OUTCOME[:70], 2))
    calls = findings.summary["calls"]["rank"]
    assert calls["wrong_model"] < 0.75 * calls["wrong_lowess"]
    zeros = np.sum(values[:, 0] == 0)
    assert findings.tables["pairs"]["ties_a"][0] == pytest.approx((zeros**3 - zeros) / (70**3 - 70))
