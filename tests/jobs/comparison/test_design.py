from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold.errors import InputError
from fanfold.jobs.clinical.compared import ClinicalMethods
from fanfold.jobs.comparison.design import Compared, Design
from fanfold.jobs.comparison.settings import ComparisonSettings
from fanfold.jobs.comparison.titles import method_titles
from fanfold.jobs.comparison.verdict import ranking_sentence
from fanfold.jobs.multimodal.compared import FusionMethods
from fanfold.jobs.supervised.panels import Panels
from fanfold.methods.common.rows import Rows
from fanfold.methods.fusion.strategy import STRATEGIES
from fanfold.methods.learners.modalities import Modality
from fanfold.methods.outcomes import Binary, Survival

VALUES = np.random.default_rng(0).normal(size=(48, 8))
VALUES[np.random.default_rng(1).random(VALUES.shape) < 0.1] = np.nan
CLASSES = np.arange(48) // 2 % 2
OUTCOMES = {"classes": Binary(CLASSES), "survival": Survival.of(np.arange(48) % 7, CLASSES)}
HALVES = {"a": Modality(np.arange(3)), "b": Modality(np.arange(3, 6))}


def design(kind="multimodal", values=VALUES, outcome=OUTCOMES["classes"], groups=None, **more):
    methods = FusionMethods(HALVES, 5, STRATEGIES, 3)
    if kind == "clinical":
        methods = ClinicalMethods(
            {"all": Modality(np.arange(6))}, 5, outcome, (2,), tuple("uvwxyz")
        )
    rows, settings = Rows.of(values[:, :6], outcome, groups, **more), ComparisonSettings(folds=3)
    return Design(kind, rows, settings, methods, np.ones(48, dtype=bool), 1.0)


@given(st.integers(0, 1000))
def test_folds_keep_groups_whole_though_some_of_their_rows_are_not_compared(seed):
    groups, compared = np.arange(48) // 2, np.random.default_rng(seed).random(48) < 0.6
    folds = replace(design(groups=groups), compared=compared).validation(seed).folds[0]
    assert (folds[::2] == folds[1::2]).all()
    for code in (0, 1):
        subjects = np.unique(groups[compared & (code == CLASSES)])
        assert np.ptp(np.bincount(folds[2 * subjects], minlength=3)) <= 1


@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("kind", ["clinical", "multimodal"])
def test_no_prediction_or_threshold_depends_on_held_out_outcomes_or_on_other_held_out_rows(
    kind, outcome, adjusted
):
    def first_row(values, outcome):
        more = {"covariates": values[:, 6:], "batch": np.arange(48) // 24} if adjusted else {}
        chosen = design(kind, values, outcome, **more)
        validation = replace(chosen.validation(1), folds=np.arange(48)[None] % 3)
        panels = Panels((1, 3), 2 if adjusted else None, np.zeros(6, dtype=bool), "auto", None)
        stage = validation.stages("folds", Compared(chosen.methods, panels), 1.0, ())[0]
        found = stage.job(stage.inputs, 0, np.random.default_rng(0))
        first = [found[name][:, 0] for name in ("predictions", "linear_predictions")]
        return np.concatenate([*first, found["thresholds"]], axis=None)

    held_out, values, moved = np.arange(0, 48, 3), VALUES.copy(), np.arange(48)
    moved[held_out] = np.roll(held_out, 1)
    values[held_out[1:]] = 100 * values[held_out[1:]] + 7
    before = first_row(VALUES, OUTCOMES[outcome])
    assert np.isfinite(before).all()
    np.testing.assert_allclose(before, first_row(values, OUTCOMES[outcome][moved]), atol=1e-12)


def test_a_class_with_fewer_subjects_than_folds_is_refused():
    rare = design("clinical", outcome=Binary(np.arange(48) < 8), groups=np.arange(48) // 4)
    with pytest.raises(InputError, match=r'(?s)class "1" has 2 subjects.*clinical.folds to 2'):
        rare.plan()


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
    pairs = {"method_a": list("aab"), "method_b": list("bcc"), "auroc_difference": 0.0}
    rest = dict.fromkeys(["low", "high", "dunn_p_holm"], 0.0) | {"p_holm": p_values}
    assert expected in ranking_sentence(
        SimpleNamespace(headline_title="AUROC"), "b", pd.DataFrame(pairs | rest)
    )


def test_methods_get_titles_and_the_users_names_are_not_taken_for_learners():
    assert method_titles(["auto", "mlp_top5"])["mlp_top5"] == "Perceptron, top 5"
    titles = method_titles(
        FusionMethods(dict.fromkeys(["mlp", "b"]), 5, {"svm": STRATEGIES["dd"]}, 2).names
    )
    assert [titles[name] for name in ("mlp", "auto_mlp", "svm")] == [
        "Forest on mlp",
        "Auto on mlp",
        "svm",
    ]
