"""Fitting any one learner, and the awkward samples that none of them should have to meet."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.resampling import dense_codes
from fanfold.methods.learners.bart import Posterior, fit_bart
from fanfold.methods.learners.boosting import Boosted, fit_boosting
from fanfold.methods.learners.external import Recipe, fit_external
from fanfold.methods.learners.forest import fit_forest
from fanfold.methods.learners.linear import Constant, Linear, fit_elastic_net, fit_mean, fit_ridge
from fanfold.methods.learners.neighbours import Neighbours, fit_neighbours
from fanfold.methods.learners.options import Options, as_estimator, is_built_in
from fanfold.methods.learners.svm import KernelMachine, fit_svm
from fanfold.methods.learners.task import Model, Task, as_probabilities
from fanfold.methods.learners.trees import TreeSum

_FITTERS: dict[str, Callable[[Task, np.random.Generator, Options], Model]] = {
    "mean": lambda task, generator, options: fit_mean(task),
    "logistic": lambda task, generator, options: fit_ridge(task),
    "linear": lambda task, generator, options: fit_ridge(task),
    "elastic_net": lambda task, generator, options: fit_elastic_net(task, generator),
    "svm": lambda task, generator, options: fit_svm(task, generator),
    "random_forest": lambda task, generator, options: fit_forest(
        task.design, task.targets, task.classes, options.trees, generator
    ),
    "xgboost": lambda task, generator, options: fit_boosting(task, options.rounds, generator),
    "knn": lambda task, generator, options: fit_neighbours(task, generator),
    "bart": lambda task, generator, options: fit_bart(task, generator),
}

# On a longer table these learners see a random sample of its rows.
_MOST_ROWS = {"svm": 5_000, "knn": 5_000, "bart": 5_000}
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Learner:
    model: Model
    classes: int
    seen: Ints
    """The classes of the training rows. Any other has probability 0."""
    centre: float
    spread: float

    def predict(self, design: Floats) -> Floats:
        predictions = np.zeros((len(design), max(self.classes, 1)))
        for start in range(0, len(design), _ROWS_AT_ONCE):
            piece = slice(start, start + _ROWS_AT_ONCE)
            expected = self.model.predict(design[piece])
            if not self.classes:
                predictions[piece] = self.centre + self.spread * expected
            else:
                predictions[piece, self.seen] = (
                    as_probabilities(expected) if len(self.seen) > 1 else 1
                )
        return predictions


LEARNER_TYPES = (
    *(Learner, Constant, Linear, KernelMachine, Neighbours),
    *(TreeSum, Boosted, Posterior, Recipe),
)
"""All that `from_state` needs to restore a learner."""


def fit_learner(
    choice: Any,
    design: Floats,
    outcome: Numbers,
    classes: int,
    groups: Ints,
    generator: np.random.Generator,
    options: Options | None = None,
    synthetic: int = 0,
) -> Learner:
    """Fits a `LearnerChoice`, or a copy of an estimator, to the output of `Preparation.apply`.

    If the last `synthetic` rows are SMOTE's, the caller must recalibrate the probabilities.
    """
    built_in = is_built_in(choice)
    if built_in and len(design) > _MOST_ROWS.get(choice, np.inf):
        rows = np.sort(generator.choice(len(design), _MOST_ROWS[choice], replace=False))
        synthetic = int((rows >= len(design) - synthetic).sum())
        design, outcome, groups = design[rows], outcome[rows], groups[rows]
    seen, centre, spread = np.arange(0), 0.0, 1.0
    if classes:
        seen, outcome = np.unique(outcome.astype(np.intp), return_inverse=True)
    elif built_in:
        centre, spread = float(outcome.mean()), float(outcome.std()) or 1.0
        outcome = (outcome - centre) / spread
    task = Task(design, outcome, len(seen), dense_codes(groups), synthetic)
    model: Model
    if np.all(outcome == outcome[0]) or np.all(design == design[0]):
        model = fit_mean(task)
    elif built_in:
        model = _FITTERS[choice](task, generator, options or Options())
    else:
        model = fit_external(as_estimator(choice), task, generator)
    return Learner(model, classes, seen, centre, spread)
