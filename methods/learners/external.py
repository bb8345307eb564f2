"""Any scikit-learn estimator as a learner."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.learners.options import NamedEstimator
from fanfold.methods.learners.task import Task, expected_targets
from fanfold.methods.outcomes import coded


@dataclass(frozen=True)
class Fitted:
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
    def fitted(self) -> Fitted:
        estimator = NamedEstimator(name=self.name, parameters=json.loads(self.parameters)).build()
        task = Task(self.design, self.outcome, self.classes, self.groups)
        return _fit(estimator, task, self.seed)

    def predict(self, design: Floats) -> Floats:
        return self.fitted.predict(design)


def fit_external(estimator: Any, task: Task, generator: np.random.Generator) -> Fitted | Recipe:
    seed = int(generator.integers(2**31))
    if not isinstance(estimator, NamedEstimator):
        return _fit(estimator, task, seed)
    parameters = json.dumps(estimator.parameters)
    return Recipe(
        estimator.name, parameters, seed, task.design, task.outcome, task.classes, task.groups
    )


def _fit(estimator: Any, task: Task, seed: int) -> Fitted:
    from sklearn.base import clone
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.model_selection import PredefinedSplit

    estimator = clone(estimator)
    for key, value in estimator.get_params().items():
        if key.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{key: seed})
    if task.classes and not hasattr(estimator, "predict_proba"):
        generator = np.random.default_rng(seed)
        folds = assign_folds(coded(task.outcome, task.classes), task.groups, 3, generator)
        estimator = CalibratedClassifierCV(estimator, cv=PredefinedSplit(folds), ensemble=False)
    # Some estimators overwrite their input, which the other learners share.
    estimator.fit(task.design.copy(), task.outcome)
    return Fitted(estimator, task.classes)
