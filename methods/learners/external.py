"""Any scikit-learn estimator as a learner."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.options import NamedEstimator
from fanfold.methods.outcomes import Continuous, class_outcome
from fanfold.methods.outcomes.classes import expected_targets


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted estimator. It cannot be saved as arrays."""

    estimator: Any
    classes: int

    def predict(self, design: Floats) -> Floats:
        if self.classes:
            return expected_targets(self.estimator.predict_proba(design))
        return np.reshape(self.estimator.predict(design), (-1, 1))


@dataclass(frozen=True)
class Recipe:
    """A named estimator with its training rows, fitted when first used: no pickle is needed."""

    name: str
    parameters: str
    """As JSON."""
    seed: int
    design: Floats
    outcome: Numbers
    classes: int
    groups: Ints

    @cached_property
    def fitted(self) -> FittedEstimator:
        estimator = NamedEstimator(name=self.name, parameters=json.loads(self.parameters)).build()
        outcome = Continuous(self.outcome)
        rows = Rows.of(
            self.design,
            class_outcome(self.outcome, self.classes) if self.classes else outcome,
            self.groups,
        )
        return _fit(estimator, rows, self.seed)

    def predict(self, design: Floats) -> Floats:
        return self.fitted.predict(design)


def fit_external(
    estimator: Any, rows: Rows, generator: np.random.Generator
) -> FittedEstimator | Recipe:
    seed = int(generator.integers(2**31))
    if not isinstance(estimator, NamedEstimator):
        return _fit(estimator, rows, seed)
    parameters = json.dumps(estimator.parameters)
    return Recipe(
        estimator.name,
        parameters,
        seed,
        rows.values,
        rows.outcome.values,
        len(rows.outcome.classes),
        rows.groups,
    )


def _fit(estimator: Any, rows: Rows, seed: int) -> FittedEstimator:
    from sklearn.base import clone
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.model_selection import PredefinedSplit

    estimator = clone(estimator)
    for key, value in estimator.get_params().items():
        if key.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{key: seed})
    if rows.outcome.classes and not hasattr(estimator, "predict_proba"):
        folds = rows.folds(3, np.random.default_rng(seed))
        estimator = CalibratedClassifierCV(estimator, cv=PredefinedSplit(folds), ensemble=False)
    # Some estimators overwrite their input, which the other learners share.
    estimator.fit(rows.values.copy(), rows.outcome.values)
    return FittedEstimator(estimator, len(rows.outcome.classes))
