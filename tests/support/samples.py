"""Small samples with a known signal, for the learners' tests."""

import json
from typing import NamedTuple

import numpy as np

from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation import concordance
from fanfold.methods.outcomes import Continuous, class_outcome


def as_outcome(values, classes):
    return class_outcome(values, classes) if classes else Continuous(values)


def auroc(outcome, predictions):
    """Of class codes and their probabilities: the mean over each class against the rest."""
    codes = [1] if predictions.shape[1] == 2 else np.unique(outcome)
    return np.mean([concordance.auroc(outcome == code, predictions[:, code]) for code in codes])


class Sample(NamedTuple):
    values: np.ndarray
    outcome: np.ndarray
    classes: int

    def rows(self, chosen):
        return Sample(self.values[chosen], self.outcome[chosen], self.classes)

    def held(self, groups=None, **more):
        return Rows.of(self.values, as_outcome(self.outcome, self.classes), groups, **more)

    def error(self, predictions):
        """Squared error, as a share of that of the best constant."""
        target = np.eye(self.classes)[self.outcome] if self.classes else self.outcome[:, None]
        return ((predictions - target) ** 2).sum() / ((target - target.mean(axis=0)) ** 2).sum()


def signal_sample(classes, rows, features=5, seed=0):
    """Training rows and 500 new ones, whose outcome follows the first feature."""
    generator = np.random.default_rng(seed)
    values = generator.standard_normal((rows + 500, features))
    outcome = values[:, 0] + 0.3 * generator.standard_normal(len(values))
    if classes:
        outcome = np.digitize(outcome, np.linspace(-1.2, 1.2, classes + 1)[1:-1])
    sample = Sample(values, outcome, classes)
    return sample.rows(slice(rows)), sample.rows(slice(rows, None))


def through_json(state):
    """The state after being written as text, which nothing but plain data survives."""

    def write(array):
        assert array.dtype.kind in "fiu"
        return {"array": array.ravel().tolist(), "dtype": str(array.dtype), "shape": array.shape}

    def read(part):
        if "array" not in part:
            return part
        return np.array(part["array"], part["dtype"]).reshape(part["shape"])

    return json.loads(json.dumps(state, default=write), object_hook=read)
