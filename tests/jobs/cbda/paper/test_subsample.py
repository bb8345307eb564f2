import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from paper_protocol import first_stage, signal_study

from fanfold.jobs.cbda.paper.subsample import draw_subsample
from fanfold.methods.learners.options import DEFAULT_LEARNERS
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.pipeline.stage import job_generator


def results(study, seed=0, **changes):
    return MemoryRun(seed)(first_stage(study, **changes)[0])[0]


@given(st.integers(0, 2**32), st.sampled_from([0, 2, 3]), st.sampled_from(["undrawn", "fixed"]))
def test_fitted_scoring_and_test_rows_share_no_group(seed, classes, score_on):
    generator = np.random.default_rng(seed)
    study = signal_study(classes=classes, groups=generator.integers(40, size=100))
    stage, test = first_stage(study, score_on=score_on)
    _, cases, scored = draw_subsample(stage.inputs, generator)
    parts = [set(study.groups[rows.positions]) for rows in (cases, scored, test)]
    assert all(parts)
    assert sum(map(len, parts)) == len(set.union(*parts))
    assert len(cases) <= stage.outputs["cases"].shape[0]


def test_sizes_span_their_ranges_and_undrawn_rows_score():
    stage, _ = first_stage(signal_study(250, 100), feature_range=[0.05, 0.15])
    draws = [draw_subsample(stage.inputs, np.random.default_rng(seed)) for seed in range(300)]
    features, cases, scored = np.array([list(map(len, draw)) for draw in draws]).T
    assert (features.min(), features.max(), cases.min(), cases.max()) == (5, 15, 120, 160)
    assert (cases + scored == 200).all()


def test_a_few_huge_groups_still_give_small_subsamples_of_several_groups():
    study = signal_study(60_000, 2, groups=np.arange(60_000) % 10)
    _, cases, scored = draw_subsample(first_stage(study)[0].inputs, np.random.default_rng(0))
    assert max(len(cases), len(scored)) <= 2010
    assert cases.groups.max() + 1 >= 4


def test_a_job_stores_what_it_drew_and_is_seeded_by_its_number():
    stage, _ = first_stage(signal_study(), jobs=4)
    [stored] = MemoryRun(5)(stage)
    features, cases, _ = draw_subsample(stage.inputs, job_generator(5, stage.name, 3))
    assert [entry for entry in stored["features"][3] if entry >= 0] == features.tolist()
    assert [entry for entry in stored["cases"][3] if entry >= 0] == cases.positions.tolist()
    assert np.array_equal(results(signal_study(), 5, jobs=6)["mse"][:4], stored["mse"])
    assert len(np.unique(stored["cases"], axis=0)) == 4


def test_injected_missingness_hides_the_same_cells_from_every_job():
    inputs = first_stage(signal_study(500, 50), experiments=[{"missing": 0.2}])[0].inputs
    hidden = np.isnan(inputs.seen(inputs.pool, np.arange(50)).values)
    some = np.isnan(inputs.seen(inputs.pool[::3], np.array([4, 9])).values)
    assert np.array_equal(some, hidden[::3, [4, 9]])
    assert hidden.mean() == pytest.approx(0.2, abs=0.01)
    assert np.abs(np.corrcoef(hidden.T) - np.eye(50)).max() < 0.25
    assert not np.isnan(inputs.pool.columns(np.arange(50))).any()


@pytest.mark.parametrize("method", ["model-x", "fixed-x"])
def test_the_plain_threshold_picks_a_strong_feature_where_knockoff_plus_cannot(method):
    changes = {"jobs": 10, "feature_range": [1, 1], "knockoff_method": method}
    plain = results(signal_study(), **changes)["knockoff_picks"]
    assert plain[:, 0].all()
    assert plain[:, 1:].mean() < 0.3
    assert not results(signal_study(), **changes, knockoff_plus=True)["knockoff_picks"].any()


def test_one_feature_is_enough_for_every_default_learner():
    stored = results(signal_study(), jobs=2, feature_range=[0.01, 0.01], learners=DEFAULT_LEARNERS)
    assert stored["features"].shape == (2, 1)
    assert stored["weights"].sum(axis=1) == pytest.approx(1)
