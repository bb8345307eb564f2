"""A small multilayer perceptron, regularised for cohorts of hundreds."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from fanfold.methods.common.arrays import Floats, Ints


@dataclass(frozen=True)
class Perceptron:
    network: MLPClassifier
    classes: int

    def predict(self, design: Floats) -> Floats:
        predictions = np.zeros((len(design), self.classes))
        seen = self.network.classes_
        predictions[:, seen] = self.network.predict_proba(design)[:, : len(seen)]
        return predictions


def untrained_network(seed: int) -> MLPClassifier:
    return MLPClassifier(
        (8,), activation="logistic", solver="lbfgs", alpha=0.5, max_iter=60, random_state=seed
    )


def fit_perceptron(
    design: Floats, outcome: Ints, classes: int, generator: np.random.Generator
) -> Perceptron:
    network = untrained_network(int(generator.integers(2**31)))
    # The limit on iterations is meant: stopping early is part of the regularisation.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return Perceptron(network.fit(design, outcome), classes)
