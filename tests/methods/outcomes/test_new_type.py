"""A type of outcome that no kind has heard of: counts, under Poisson regression."""

from dataclasses import dataclass

import numpy as np
import pytest
from designed_studies import campaign, markers

from fanfold.jobs.supervised import cohort
from fanfold.methods.evaluation.measures import ExplainedVariance
from fanfold.methods.learners.saved_form import PARTS
from fanfold.methods.outcomes import Outcome
from fanfold.methods.outcomes.losses import Response


def poisson_loss(scores, counts):
    means = np.exp(scores)
    deviance = means - counts + counts * (np.log(np.maximum(counts, 1)) - scores)
    return deviance.sum(), counts - means, means


@dataclass(frozen=True)
class Exponential:
    def __call__(self, scores):
        return np.exp(scores)


@dataclass(frozen=True, eq=False)
class Tally(Outcome):
    headline, equation, score_phrase = "r2", "Poisson", "log rate"
    columns = ("rate",)

    def responses(self, batch=None):
        return [Response(self.values, poisson_loss)]

    def link(self, scores):
        return Exponential()

    @property
    def ideal(self):
        return self.values[:, None]

    def measures(self):
        return {"r2": ExplainedVariance(self.values)}

    def observed_columns(self):
        return {"observed": self.values}

    def prediction_columns(self, predictions):
        return {"rate": predictions[:, 0]}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cbda", "cbda-paper"])
def test_a_new_type_of_outcome_needs_no_change_to_a_kind(name, tmp_path, monkeypatch):
    monkeypatch.setattr(cohort, "outcome_of", lambda column: Tally(column.values, name=column.name))
    monkeypatch.setitem(PARTS, "tally", (Tally, "values name"))
    monkeypatch.setitem(PARTS, "exponential", (Exponential, ""))
    generator = np.random.default_rng(0)
    table, new = markers(300, generator), markers(300, generator)
    table["falls"] = generator.poisson(np.exp(1 + 0.7 * table["m3"]))
    done = campaign(name, table, tmp_path, outcome="falls", outcome_type="continuous")
    assert "m3" in done.summary["in_model"]
    assert done.summary["performance"]["r2"]["low"] > 0.2
    rates = done.predict(new)["rate"]
    assert rates.min() > 0
    assert np.corrcoef(np.log(rates), new["m3"])[0, 1] > 0.9
