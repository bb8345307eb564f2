"""The equations here are those of tests/reference/external.R."""

import json

import numpy as np
import pandas as pd
import pytest
from external_coverage import coverage
from external_validation import figures

from fanfold.jobs.supervised.evaluate import evaluate
from fanfold.jobs.supervised.model import SavedModel
from fanfold.methods.equations.equation import BLANK, LOGARITHM, NUMBER, Equation
from fanfold.methods.outcomes import Binary, Continuous, Survival
from fanfold.methods.outcomes.classes import Logistic
from fanfold.methods.outcomes.continuous import Rescaling
from fanfold.methods.outcomes.survival import BaselineHazards
from fanfold.pipeline.evaluation import Evaluation
from fanfold.pipeline.storage.folder import Folder
from fanfold.tables.settings import Data
from fanfold.tables.study import Feature

TAU, NONE = "P10636-2;P10636-6", np.zeros(0, dtype=int)
# The rows, `[data]`, the outcome, the intercept, the terms and the link.
MODELS = {
    "gbsg": (
        "time > 0",
        {"outcome": "event", "time": "time"},
        Survival(np.zeros((0, 2)), (1825.0,), (1825.0,), ("0", "1")),
        0.0,
        [("clin_nodes", LOGARITHM, 1, 20, 0.4), ("clin_pgr", LOGARITHM, 0.5, 1e9, -0.113)],
        BaselineHazards(np.array([[0.5]]), np.array([0])),
    ),
    "csf_bader": (
        "site == 'Sweden'",
        {"outcome": "AD"},
        Binary(NONE, ("control", "AD")),
        -15.0,
        [(TAU, LOGARITHM, 1, 1e9, 1.5), (TAU, BLANK, 0, 0, 13), ("age", NUMBER, 0, 120, 0.01)],
        Logistic(),
    ),
    "onset_of_labor": (
        "cohort == 'validation'",
        {"outcome": "y"},
        Continuous(NONE),
        -60.0,
        [("cytof_Granulocytes_CREB_unstim", NUMBER, -9, 9, 100)],
        Rescaling(0.0, 1.0),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_evaluate_gives_the_figures_of_r(real_data, r_reference, tmp_path, name):
    rows, data, outcome, intercept, terms, link = MODELS[name]
    names, form, low, high, slopes = map(np.array, zip(*terms, strict=True))
    columns, source = np.unique(names, return_inverse=True)
    equation = Equation(
        source, form, 1.0 * low, 1.0 * high, slopes[:, None], np.array([intercept]), link
    )
    model = SavedModel(tuple(map(Feature, columns.tolist())), len(columns), outcome, None, equation)
    table = pd.read_csv(real_data / f"{name}.csv.gz").query(rows)
    summary, settings = {"equation": {"performance": {}}}, {"threshold": [0.5]}
    stored = Evaluation(
        model.saved(), summary, settings, Data(path="", **data), Folder(tmp_path), table
    )
    found = figures(evaluate(stored, equation=True))
    expected = json.loads((r_reference / "external.json").read_text())[name]
    assert {measure: found[measure] for measure in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["binary", "continuous", "survival"])
def test_intervals_cover_the_truth_though_each_subject_has_four_rows(kind):
    """Counting rows, they would cover it seven times in ten."""
    covered = coverage(kind, 60, 4, cohorts=100, large=30_000)
    assert covered.mean() > 0.92
    assert covered.min() > 0.85
