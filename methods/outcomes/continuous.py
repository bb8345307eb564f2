"""A measured outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.measures import ExplainedVariance, Measure, RootMeanSquare
from fanfold.methods.outcomes.losses import Response, squared_loss
from fanfold.methods.outcomes.outcome import Contrast, Link, Outcome
from fanfold.methods.outcomes.regressions import GeneralisedLinear


@dataclass(frozen=True)
class Rescaling:
    centre: float
    spread: float

    def __call__(self, scores: Floats) -> Floats:
        return self.centre + self.spread * scores


@dataclass(frozen=True, eq=False)
class Continuous(Outcome):
    headline = "r2"
    equation = "linear"
    score_phrase = "predicted value"

    @property
    def ordering(self) -> Floats:
        return self.values

    def responses(self, batch: Ints | None = None) -> list[Response]:
        return [Response(self.values.astype(float), squared_loss)]

    def contrasts(self, groups: Ints, batch: Ints | None) -> list[Contrast]:
        return [Contrast("slope", "", GeneralisedLinear(self.values.astype(float), is_linear=True))]

    def link(self, scores: Floats) -> Link:
        return Rescaling(0.0, 1.0)

    def direct(self) -> tuple[Outcome, Link]:
        centre, spread = float(self.values.mean()), float(self.values.std()) or 1.0
        return replace(self, values=(self.values - centre) / spread), Rescaling(centre, spread)

    @property
    def columns(self) -> tuple[str, ...]:
        return ("prediction",)

    @property
    def ideal(self) -> Floats:
        return self.values[:, None].astype(np.float64)

    def measures(self) -> dict[str, Measure]:
        return {"rmse": RootMeanSquare(self.values), "r2": ExplainedVariance(self.values)}

    def observed_columns(self) -> Mapping[str, Numbers]:
        return {"observed": self.values}

    def prediction_columns(self, predictions: Floats) -> Mapping[str, Numbers]:
        return {"prediction": predictions[:, 0]}
