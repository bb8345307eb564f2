"""What the protocol promises about rows that it must not see, and about noise."""

from dataclasses import replace

import numpy as np
import pytest
from paper_protocol import cheap_settings, signal_study

from fanfold.jobs.cbda.paper.protocol import rank_features, run_protocol
from fanfold.jobs.cbda.paper.split import split_rows
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.methods.selection.synthetic import binomial_data, null_data
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import MemoryMatrix, study_from_arrays


def analysed(study, seed=0, **changes):
    return run_protocol(study, cheap_settings(study, **changes), MemoryRun(seed))


def ranked(study, **changes):
    training, _ = split_rows(study_rows(study), 0.2, np.random.default_rng(0))
    return training, rank_features(study, training, cheap_settings(study, **changes), MemoryRun(0))


def with_rows_spoilt(study, rows):
    values = study.values()
    values[rows] = np.random.default_rng(1).normal(50, 9, values[rows].shape)
    values[rows[0]] = np.nan
    return replace(study, matrix=MemoryMatrix(values))


def test_nothing_but_the_last_look_depends_on_the_test_rows():
    first = analysed(signal_study())
    second = analysed(with_rows_spoilt(signal_study(), first.final.test.positions))
    assert np.array_equal(*(run.ranking.experiments[0].scores["mse"] for run in (first, second)))
    assert np.array_equal(first.ranking.association, second.ranking.association)
    assert np.array_equal(first.curve.mse, second.curve.mse)
    probe = signal_study().values(first.final.panel)
    assert np.array_equal(first.final.stack.predict(probe), second.final.stack.predict(probe))
    assert np.isfinite(second.final.predictions).all()
    assert (
        first.final.assessment.scores.performance["brier"]
        != second.final.assessment.scores.performance["brier"]
    )


def test_a_folds_ranking_does_not_depend_on_its_rows():
    training, first = ranked(signal_study(), top=5)
    rows = training.checked.positions[training.folds == 0]
    _, second = ranked(with_rows_spoilt(signal_study(), rows), top=5)
    before, after = (ranking.experiments[0].fold_tallies for ranking in (first, second))
    assert np.array_equal(before[0].merits, after[0].merits)
    assert not np.array_equal(before[1].merits, after[1].merits)


@pytest.mark.slow
def test_on_pure_noise_every_reported_figure_is_chance():
    runs = []
    for seed in range(12):
        values = np.random.default_rng(seed).standard_normal((100, 200))
        # Equal classes, or always calling the larger one would beat a half.
        study = study_from_arrays(values, np.arange(100) % 2, 2)
        runs.append(analysed(study, seed, jobs=100, test_share=0.4, knockoff_method="none"))
    for name in ("accuracy", "auroc"):
        scores = [run.final.assessment.scores.performance[name]["estimate"] for run in runs]
        assert np.mean(scores) == pytest.approx(0.5, abs=0.06)
    assert np.mean([run.curve.accuracy for run in runs]) < 0.55
    assert np.median([len(run.final.panel) for run in runs]) == 5
    assert sum(run.ranking.selected.any() for run in runs) <= 1


def test_a_lucky_feature_passes_the_frequency_test_but_is_not_selected():
    data = null_data(100, 40, np.random.default_rng(2))
    study = study_from_arrays(data.values, data.outcome, 2)
    _, ranking = ranked(study, jobs=400, feature_range=[0.05, 0.1], knockoff_method="none")
    assert ranking.tally.p_values.min() < 1e-4
    assert not ranking.selected.any()


@pytest.mark.slow
def test_the_papers_binomial_features_are_found():
    data = binomial_data(300, 100, np.random.default_rng(0))
    study = study_from_arrays(data.values, data.outcome, 2)
    analysis = analysed(study, jobs=1500, knockoff_method="none")
    assert np.isin(data.true_features, analysis.ranking.tally.order[:15]).sum() >= 9
    assert analysis.ranking.selected[data.true_features].sum() >= 6
    assert analysis.final.assessment.scores.performance["auroc"]["low"] > 0.75
