from types import SimpleNamespace

import numpy as np
import pytest
from fusion_problems import as_study
from scipy.special import softmax

from fanfold.jobs.comparison.contest import Contest
from fanfold.jobs.comparison.scores import Scores
from fanfold.jobs.comparison.settings import ComparisonSettings

REPEATS = 10


def noise_scores(outcome, seed):
    """Nearest-mean classifiers, each on noise of its own."""
    rows, generator = len(outcome), np.random.default_rng(seed)
    tables = generator.normal(size=(3, rows, 20))
    settings, entrants = ComparisonSettings(folds=3), SimpleNamespace(names=("a", "b"))
    contest = Contest(as_study([tables[0]], outcome), settings, entrants, {}, outcome >= 0, 1.0)
    folds = np.array([contest.folds(seed, repeat) for repeat in range(REPEATS)])
    predictions = np.empty((3, REPEATS, rows, 2))
    for repeat, fold in np.ndindex(REPEATS, 3):
        held_out = folds[repeat] == fold
        means = np.stack([tables[:, ~held_out & (outcome == code)].mean(1) for code in (0, 1)], -1)
        predictions[:, repeat, held_out] = softmax(tables[:, held_out] @ means, axis=-1)
    return Scores(contest, folds, predictions)


@pytest.mark.slow
@pytest.mark.parametrize(("controls", "cases"), [(20, 20), (60, 8)])
def test_equally_useless_methods_seldom_differ_in_a_small_cohort(controls, cases):
    outcome = np.repeat([0, 1], [controls, cases])
    p_values = [
        noise_scores(outcome, seed).difference("auroc", 0, 1).p_value for seed in range(150)
    ]
    assert np.mean(np.less(p_values, 0.05)) <= 0.075
