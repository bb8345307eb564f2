import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from samples import as_outcome, auroc

from fanfold.jobs.supervised.performance import performance_phrase
from fanfold.jobs.supervised.plots import prediction_plot
from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.outcomes import Binary


def phrase_of(name, **score):
    outcome = as_outcome(np.arange(2), 2 * (name == "auroc"))
    scores = Scores(HeldOut.of(Rows.of(np.eye(2), outcome)), {})
    vars(scores)["performance"] = {name: score}
    return performance_phrase(scores)


@pytest.mark.parametrize(
    ("classes", "row", "expected"),
    [
        ((), [2.5], {"prediction": 2.5}),
        (("02", "01"), [0.3, 0.7], {"prediction": "01", "probability": 0.7}),
        (
            ("a", "b", "c"),
            [0.2, 0.5, 0.3],
            {"prediction": "b", "probability_a": 0.2, "probability_b": 0.5, "probability_c": 0.3},
        ),
    ],
)
def test_prediction_columns(classes, row, expected):
    columns = as_outcome(np.arange(0), classes).prediction_columns(np.array([row]))
    assert pd.DataFrame(columns).to_dict("records") == [expected]


@pytest.mark.parametrize("counts", [[9, 1], [5, 3, 2]])
def test_the_reference_brier_score_is_that_of_the_class_shares(counts):
    outcome = as_outcome(np.repeat(np.arange(len(counts)), counts), len(counts))
    impurity = 1 - np.square(counts).sum() / 100
    expected = impurity / 2 if len(counts) == 2 else impurity
    assert outcome.measures()["brier"].no_information == pytest.approx(expected)


@pytest.mark.parametrize(("low", "warns"), [(0.45, True), (0.55, False)])
def test_an_interval_that_reaches_chance_is_said_to(low, warns):
    phrase = phrase_of("auroc", estimate=0.8, low=low, high=0.9)
    assert ("chance" in phrase) == warns


@pytest.mark.parametrize(("estimate", "shown"), [(0.997, "0.997"), (0.9998, "0.9998"), (1, "1.00")])
def test_only_a_perfect_score_is_shown_as_perfect(estimate, shown):
    phrase = phrase_of("auroc", estimate=estimate, low=0.9, high=1.0)
    assert f"of {shown} (" in phrase


def test_an_undefined_score_is_explained():
    phrase = phrase_of("r2", estimate=np.nan, low=np.nan, high=np.nan)
    assert phrase.startswith("no R², because")


def test_the_area_under_the_drawn_curve_is_the_auroc():
    outcome = np.arange(60) % 2
    tied = (outcome + np.random.default_rng(0).integers(4, size=60)) / 4
    predictions, figure = np.column_stack([1 - tied, tied]), Figure()
    prediction_plot(Binary(outcome), predictions, np.arange(60), "these rows").draw(figure)
    false, true = figure.axes[0].lines[-1].get_data()
    assert np.trapezoid(true, false) == pytest.approx(auroc(outcome, predictions))
