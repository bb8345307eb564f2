import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import f_classif
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanfold.estimators.fisher_selector import FisherSelector
from fanfold.methods.selection.fisher import fisher_scores


@given(st.integers(0, 10_000), st.integers(2, 4), st.floats(1e-6, 1e6))
def test_the_score_is_the_f_statistic_without_its_degrees_of_freedom_in_any_units(
    seed, classes, unit
):
    design, outcome = np.random.default_rng(seed).normal(size=(30, 5)), np.arange(30) % classes
    expected = f_classif(design, outcome)[0] * (classes - 1) / (30 - classes)
    np.testing.assert_allclose(fisher_scores(unit * (design + 100), outcome), expected, atol=1e-9)


def test_a_perfect_separator_comes_first_and_a_constant_last():
    outcome = np.array(["a", "a", "a", "b", "b", "b"])
    table = pd.DataFrame({"flat": 0.1, "weak": [1, 2, 3, 2, 3, 4], "exact": [0, 0, 0, 1, 1, 1]})
    selector = FisherSelector(k=2).fit(table, outcome)
    assert selector.get_feature_names_out().tolist() == ["weak", "exact"]
    assert selector.scores_[0] == 0 and selector.scores_.argmax() == 2


@parametrize_with_checks([FisherSelector(k=1)])
def test_the_estimator_contract(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)
