import numpy as np
import pytest
from scipy.stats import binomtest

from fanfold.methods.evaluation.thresholds import (
    accuracy_of_calls,
    target_place,
    thresholds_by_sensitivity,
)
from fanfold.methods.outcomes import Binary


@pytest.mark.parametrize("cases", [12, 25, 200])
@pytest.mark.parametrize("target", [0.8, 0.9])
def test_new_cases_reach_the_threshold_as_often_as_asked(cases, target):
    drawn = np.random.default_rng(0).random((1000, cases))
    chosen = [
        thresholds_by_sensitivity(each, np.ones(cases))[target_place(target)] for each in drawn
    ]
    assert target - 0.005 < 1 - np.mean(chosen) < target + 1 / cases


def test_independent_rows_get_the_exact_binomial_interval():
    [risk] = Binary(np.arange(50) % 2).risks()
    found = accuracy_of_calls(risk, 1.0 * (np.arange(50) < 40), np.arange(50), 1.0)["sensitivity"]
    assert list(found.values()) == pytest.approx([0.8, *binomtest(20, 25).proportion_ci()])
