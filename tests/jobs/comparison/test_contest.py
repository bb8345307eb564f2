from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fusion_problems import as_study
from hypothesis import given
from hypothesis import strategies as st

from fanfold.errors import InputError
from fanfold.jobs.clinical.entrants import ClinicalEntrants
from fanfold.jobs.comparison.contest import Contest, run_fold
from fanfold.jobs.comparison.settings import ComparisonSettings
from fanfold.jobs.comparison.titles import method_titles
from fanfold.jobs.comparison.verdict import ranking_sentence
from fanfold.jobs.multimodal.entrants import FusionEntrants
from fanfold.methods.fusion.strategy import STRATEGIES
from fanfold.methods.fusion.training import Modality

VALUES = np.random.default_rng(0).normal(size=(48, 6))
OUTCOME = np.arange(48) // 2 % 2
KINDS = {
    "clinical": (ClinicalEntrants((2,), tuple("uvwxyz")), {"all": Modality(np.arange(6))}),
    "multimodal": (
        FusionEntrants(("a", "b"), STRATEGIES, 3),
        {"a": Modality(np.arange(3)), "b": Modality(np.arange(3, 6))},
    ),
}


def contest(kind="multimodal", values=VALUES, outcome=OUTCOME, groups=None):
    settings = ComparisonSettings(folds=3, repeats=1, trees=5)
    study = as_study([values], outcome, groups)
    return Contest(study, settings, *KINDS[kind], np.ones(48, dtype=bool), 1.0)


@given(st.integers(0, 1000))
def test_folds_keep_groups_whole_though_some_of_their_rows_are_not_compared(seed):
    groups, compared = np.arange(48) // 2, np.random.default_rng(seed).random(48) < 0.6
    folds = replace(contest(groups=groups), compared=compared).folds(seed, 0)
    assert (folds[::2] == folds[1::2]).all()
    for code in (0, 1):
        subjects = np.unique(groups[compared & (code == OUTCOME)])
        assert np.ptp(np.bincount(folds[2 * subjects], minlength=3)) <= 1


@pytest.mark.parametrize("kind", KINDS)
def test_no_prediction_depends_on_held_out_outcomes_or_on_other_held_out_rows(kind, monkeypatch):
    monkeypatch.setattr(Contest, "folds", lambda *_: np.arange(48) % 3)
    held_out = np.arange(0, 48, 3)
    values, outcome = VALUES.copy(), OUTCOME.copy()
    outcome[held_out] = 1 - outcome[held_out]
    values[held_out[1:]] = 100 * values[held_out[1:]] + 7
    before, after = (
        run_fold((each, 1), 0, np.random.default_rng(0))["predictions"][:, 0]
        for each in (contest(kind), contest(kind, values, outcome))
    )
    assert np.isfinite(before).all()
    np.testing.assert_allclose(before, after, atol=1e-12)


def test_a_class_with_fewer_subjects_than_folds_is_refused():
    rare = contest(outcome=(np.arange(48) < 8).astype(int), groups=np.arange(48) // 4)
    with pytest.raises(InputError, match=r'(?s)class "1" has 2 subjects.*clinical.folds to 2'):
        rare.plan("clinical")


@pytest.mark.parametrize(
    ("p_values", "expected"),
    [
        ([1, 1, 1], "no clear difference between the 3 methods"),
        ([0, 1, 0.06], "clearly better than 1 of the other 2"),
        ([1, 0.01, 1], "no clear difference from any other"),
        ([0.01, 1, 0.01], "b, is clearly better than all"),
    ],
)
def test_the_verdict_follows_the_corrected_tests_alone(p_values, expected):
    pairs = {"method_a": list("aab"), "method_b": list("bcc"), "p_holm": p_values}
    rest = dict.fromkeys(["auroc_difference", "low", "high", "dunn_p_holm"], 0.0)
    assert expected in ranking_sentence("b", pd.DataFrame(pairs | rest))


def test_methods_get_titles_and_the_users_names_are_not_taken_for_learners():
    assert method_titles(["auto", "mlp_top5"])["mlp_top5"] == "Perceptron, top 5"
    titles = method_titles(FusionEntrants(("mlp", "b"), {"svm": STRATEGIES["dd"]}, 2).names)
    assert [titles[name] for name in ("mlp", "auto_mlp", "svm")] == [
        "Forest on mlp",
        "Auto on mlp",
        "svm",
    ]
