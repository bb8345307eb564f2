"""What every learner is given, and what it gives back."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Numbers


@dataclass(frozen=True)
class Task:
    """Prepared rows, in which every class occurs. Groups are numbered from 0 with no gaps."""

    design: Floats
    outcome: Numbers
    classes: int
    groups: Ints
    synthetic: int = 0
    """This many rows at the end are SMOTE's."""

    @property
    def real(self) -> slice:
        return slice(len(self.design) - self.synthetic)

    @property
    def targets(self) -> Floats:
        return as_targets(self.outcome, self.classes)


class Model(Protocol):
    def predict(self, design: Floats) -> Floats:
        """The expected value of each column of `Task.targets`."""


def as_targets(outcome: Numbers, classes: int) -> Floats:
    """One column for a continuous or binary outcome; otherwise an indicator for each class."""
    if classes > 2:
        return (outcome[:, None] == np.arange(classes)).astype(float)
    return outcome[:, None].astype(float)


def as_probabilities(expected: Floats) -> Floats:
    """Expected targets as a column per class, summing to one."""
    if expected.shape[1] == 1:
        positive = np.clip(expected, 0, 1)
        return np.hstack([1 - positive, positive])
    shares = np.maximum(expected, 1e-12)
    return shares / shares.sum(axis=1, keepdims=True)


def expected_targets(probabilities: Floats) -> Floats:
    """The inverse of `as_probabilities`."""
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities
