import numpy as np
import pytest

from fanfold.jobs.dirac.advice import advice_table
from fanfold.jobs.dirac.analyses import ScoreColumns, analyses_of
from fanfold.jobs.dirac.choices import ChoiceInputs, choices_stage
from fanfold.jobs.dirac.settings import Settings
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import study_from_arrays


def advice_on(values, outcome, groups=None):
    scores = ScoreColumns.of(study_from_arrays(values, outcome, 2, groups), Settings())
    choosing = ChoiceInputs(scores, analyses_of(scores, Settings()))
    [results] = MemoryRun(0)(choices_stage(choosing))
    return advice_table(choosing, results).set_index("strategy")


def table(seed, rows, shifts):
    outcome = np.arange(rows) % 2
    noise = np.random.default_rng(seed).normal(size=(rows, len(shifts)))
    return noise + np.outer(outcome, shifts), outcome


@pytest.mark.parametrize(
    ("tables", "allowed"), [(8, 0), pytest.param(100, 2, marks=pytest.mark.slow)]
)
def test_on_noise_nothing_helps_however_good_it_looks(tables, allowed):
    advice = [advice_on(*table(seed, 60, [0] * 30)) for seed in range(tables)]
    stepwise = [each.loc["stepwise"] for each in advice]
    assert sum(each["helps"].any() for each in advice) <= allowed
    assert sum(each.loc["single", "beats_chance"] for each in advice) <= allowed
    assert np.mean([each["apparent_auroc"] for each in stepwise]) > 0.8
    assert np.mean([each["held_out_auroc"] for each in stepwise]) == pytest.approx(0.5, abs=0.07)


def test_repeated_rows_of_one_subject_do_not_make_noise_help():
    values, outcome = (each.repeat(8, axis=0) for each in table(0, 40, [0] * 30))
    assert advice_on(values, outcome)["helps"].any()
    assert not advice_on(values, outcome, np.arange(40).repeat(8))["helps"].any()


def test_one_good_score_is_not_helped_by_noise():
    advice = advice_on(*table(0, 300, [1.5, 0, 0, 0]))
    assert advice.loc["single", "beats_chance"]
    assert not advice["helps"].any()


def test_independent_scores_help_and_more_of_them_help_more():
    advice = advice_on(*table(0, 600, [1, -1, 1, 0, 0]))
    assert advice.loc[["pair 1", "stepwise"], "helps"].all()
    assert set(advice.loc["stepwise", "systems"].split(" + ")) == {
        "x00000",
        "x00001 (reversed)",
        "x00002",
    }
    # Three independent unit shifts give Φ(√(3/2)) = 0.89.
    assert advice.loc["stepwise", "held_out_auroc"] == pytest.approx(0.89, abs=0.03)
    assert not advice.loc["pair 5", "helps"]


def test_a_weak_score_helps_by_cancelling_the_noise_of_a_strong_one():
    values, outcome = table(0, 1000, [1.5, 0.7, 0.5])
    values[:, :2] += np.outer(np.random.default_rng(1).normal(size=1000), [1.5, -1.5])
    best = advice_on(values, outcome).loc["pair 1"]
    assert best["systems"] == "x00000 + x00001"
    assert best["helps"]
