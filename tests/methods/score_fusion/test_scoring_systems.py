import numpy as np
import pytest
from scipy import stats

from fanfold.methods.score_fusion.scoring_systems import (
    PAIRS,
    PANEL,
    draw_panels,
    simulate_fusions,
    to_emg,
)


@pytest.mark.parametrize("exponential_mean", [0.01, 0.4, 3.0, 47.0, 1000.0])
def test_emg_scores_keep_their_quantile(exponential_mean):
    normal = np.linspace(-5, 5, 333, dtype=np.float32)
    scores = normal[None].copy()
    to_emg(scores, np.array([exponential_mean]))
    reached = stats.exponnorm.cdf(scores[0], exponential_mean)
    np.testing.assert_allclose(reached, stats.norm.cdf(normal), atol=2e-4)
    assert (np.diff(scores[0]) > 0).all()


def test_gaussian_parameters_span_the_papers_ranges():
    scores = draw_panels("gaussian", 3000, 3000, 60, np.random.default_rng(0))
    for side, lowest in ((scores[:, :3000], -10), (scores[:, 3000:], 0)):
        assert stats.kstest(side.mean(axis=1), stats.uniform(lowest, 10).cdf).pvalue > 0.01
        assert stats.kstest(side.std(axis=1), stats.uniform(1, 19).cdf).pvalue > 0.01


def test_emg_classes_each_have_an_exponential_mean_up_to_a_thousand():
    scores = draw_panels("emg", 3000, 3000, 60, np.random.default_rng(0))
    means = scores.reshape(-1, 2, 3000).mean(axis=2)
    assert stats.kstest(means.ravel(), stats.uniform(0, 1000).cdf).pvalue > 0.01
    assert abs(np.corrcoef(means.T)[0, 1]) < 0.15


def test_a_panel_fuses_each_pair_once():
    assert (
        len({frozenset(pair) for pair in PAIRS.tolist()}) == len(PAIRS) == PANEL * (PANEL - 1) / 2
    )


def test_correlation_is_uniform():
    fusions = simulate_fusions("gaussian", 300, 300, 5000, np.random.default_rng(0))
    assert stats.kstest(fusions["pearson"], stats.uniform(-1, 2).cdf).statistic < 0.025


@pytest.mark.parametrize("family", ["gaussian", "emg"])
def test_unbalanced_classes_give_multiples_of_their_smallest_step(family):
    fusions = simulate_fusions(family, 7, 3, 205, np.random.default_rng(0))
    steps = fusions["rank_auroc"] * 2 * 7 * 3
    assert len(steps) == 205
    np.testing.assert_allclose(steps, steps.round(), atol=1e-9)
    assert fusions["auroc_a"].mean() > 0.7
