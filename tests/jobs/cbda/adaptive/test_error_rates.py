"""What is promised about false discoveries and about held-out performance."""

from dataclasses import replace

import numpy as np
import pytest
from adaptive_protocol import autoregressive, cases, quick_settings, selected

from fanfold.jobs.cbda.adaptive import validation
from fanfold.jobs.cbda.adaptive.steps import at_most
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.jobs.supervised.cross_validation import CrossValidation
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import MemoryMatrix, study_from_arrays


def analysed(study, seed=0):
    return validation.mine_and_validate(study, quick_settings(study), MemoryRun(seed))


def test_a_held_out_row_is_predicted_the_same_whatever_else_its_fold_holds(monkeypatch):
    generator, folds = np.random.default_rng(0), np.arange(90) % 3
    dealt = folds[None], folds >= 0, np.arange(90)
    monkeypatch.setattr(validation, "deal_folds", lambda rows, *_: CrossValidation(rows, *dealt))
    values = generator.standard_normal((90, 40))
    values[generator.random(values.shape) < 0.05] = np.nan
    study = study_from_arrays(values, cases(np.nan_to_num(values[:, 0]), generator), 2)
    altered, outcome = values.copy(), study.outcome.values.copy()
    altered[3::3] = 50 + generator.standard_normal((29, 40))
    outcome[::3] = 1 - outcome[::3]
    other = replace(
        study, matrix=MemoryMatrix(altered), outcome=replace(study.outcome, values=outcome)
    )
    before, after = analysed(study), analysed(other)
    one, other = (each.assessment.scores.pooled("panel") for each in (before, after))
    assert np.array_equal(one[0], other[0])
    assert np.array_equal(*(each.fold_selections[0].screening.credit for each in (before, after)))
    assert not np.array_equal(one[1], other[1])


def test_a_bounded_draw_keeps_a_rare_class_and_no_held_out_row():
    outcome, folds = (np.arange(10_000) < 30).astype(int), np.arange(10_000) % 3
    training = study_rows(study_from_arrays(np.zeros((10_000, 1)), outcome, 2))[folds > 0]
    sample = at_most(training, 500, np.random.default_rng(0))
    assert np.bincount(sample.outcome.values).tolist() == [480, 20]
    assert folds[sample.positions].all()


@pytest.mark.slow
def test_noise_gives_no_discovery_and_an_area_of_one_half():
    runs = []
    for seed in range(12):
        values = np.random.default_rng(seed).lognormal(size=(80, 100))
        runs.append(analysed(study_from_arrays(values, (np.arange(80) < 24).astype(int), 2), seed))
    areas = [run.assessment.summary()["performance"]["auroc"] for run in runs]
    assert sum(len(run.discoveries) > 0 for run in runs) <= 1
    assert np.mean([area["estimate"] for area in areas]) == pytest.approx(0.5, abs=0.07)
    assert sum(area["low"] <= 0.5 <= area["high"] for area in areas) >= 11


@pytest.mark.slow
@pytest.mark.parametrize("error_control", ["posterior", "knockoffs"])
def test_the_false_discovery_rate_holds_among_correlated_features(error_control):
    true, proportions, found = set(range(2, 60, 6)), [], 0
    for seed in range(12):
        generator = np.random.default_rng(seed)
        values = autoregressive(200, 60, 0.6, generator)
        signal = values[:, sorted(true)] @ np.geomspace(0.2, 1, 10)
        keys = {"fdr": 0.2, "finalists": 40, "error_control": error_control}
        chosen = selected(values, signal + generator.standard_normal(200), 0, seed=seed, **keys)
        proportions.append(len(chosen - true) / max(len(chosen), 1))
        found += len(chosen & true)
    assert np.mean(proportions) <= 0.2
    assert found > 60
