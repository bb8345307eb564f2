import json

import numpy as np
import pytest

from fanfold.methods.evaluation.confusion import (
    class_statistics,
    confusion_matrix,
    overall_statistics,
)

OVERALL = {
    "accuracy": "Accuracy",
    "no_information_rate": "AccuracyNull",
    "accuracy_p_value": "AccuracyPValue",
    "kappa": "Kappa",
    "mcnemar_p_value": "McnemarPValue",
}
ABBREVIATED = {
    "positive_predictive_value": "Pos Pred Value",
    "negative_predictive_value": "Neg Pred Value",
}


def rows_of(table):
    return np.divmod(np.repeat(np.arange(np.size(table)), np.ravel(table)), len(table))[::-1]


@pytest.mark.parametrize("name", ["table4", "binary"])
def test_every_statistic_agrees_with_caret(r_reference, name):
    case = json.loads((r_reference / "confusion_matrix.json").read_text())[name]
    outcome, called = rows_of(case["table"])
    classes, groups = len(case["levels"]), np.arange(len(outcome))
    assert confusion_matrix(outcome, called, classes).tolist() == case["table"]
    overall = overall_statistics(outcome, called, classes, groups)
    for ours, theirs in OVERALL.items():
        assert overall[ours]["estimate"] == pytest.approx(case["overall"][theirs], rel=1e-8, abs=0)
    assert overall["accuracy"]["low"] == pytest.approx(case["overall"]["AccuracyLower"])
    assert overall["accuracy"]["high"] == pytest.approx(case["overall"]["AccuracyUpper"])
    by_class = {"1": case["by_class"]} if classes == 2 else case["by_class"]
    for level, expected in by_class.items():
        statistics = class_statistics(outcome, called, case["levels"].index(level), groups)
        assert len(statistics) == 8
        for ours, score in statistics.items():
            theirs = ABBREVIATED.get(ours, ours.replace("_", " ").title())
            assert score["estimate"] == pytest.approx(expected[theirs])
            assert score["low"] < score["estimate"] < score["high"]


def test_p_values_count_groups_and_not_rows():
    outcome, called = rows_of([[8, 6], [2, 4]])
    rows = np.arange(1000) % 20
    statistics = overall_statistics(outcome[rows], called[rows], 2, rows)
    assert statistics["accuracy_p_value"]["estimate"] > 0.1
    assert statistics["mcnemar_p_value"]["estimate"] > 0.1


def test_a_class_that_is_never_called_has_no_predictive_value():
    outcome, called = rows_of([[8, 2], [0, 0]])
    statistics = class_statistics(outcome, called, 1, np.arange(10))
    assert np.isnan(statistics["positive_predictive_value"]["estimate"])
    assert statistics["sensitivity"]["estimate"] == 0
