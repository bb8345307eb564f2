"""A support vector machine with a radial kernel and the squared hinge loss (Chapelle 2007).

libsvm refits five times to calibrate its probabilities, at one fixed cost parameter. With this loss
a single fit gives held-out scores, which both choose the penalty and calibrate.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from fanfold.methods.arrays import Floats
from fanfold.methods.learners.distances import squared_distances
from fanfold.methods.learners.linear import Linear
from fanfold.methods.learners.penalised import (
    Penalty,
    dual_coefficients,
    kernel_factor,
    squared_hinge_loss,
)
from fanfold.methods.learners.task import Task
from fanfold.methods.learners.tuning import Search

# Beyond this many rows the kernel is approximated on a random few of them (Nyström).
_LANDMARKS = 400
_PENALTIES = [Penalty(0.0, l2) for l2 in (2.0, 0.5, 0.1, 0.02, 0.004)]


@dataclass(frozen=True)
class KernelMachine:
    landmarks: Floats
    linear: Linear

    def predict(self, design: Floats) -> Floats:
        return self.linear.predict(radial_kernel(design, self.landmarks))


def radial_kernel(design: Floats, landmarks: Floats) -> Floats:
    return np.exp(squared_distances(design, landmarks) / -design.shape[1])


def fit_svm(task: Task, generator: np.random.Generator) -> KernelMachine:
    """For a continuous outcome, the least-squares SVM."""
    exact = len(task.design) <= _LANDMARKS
    landmarks = task.design if exact else generator.choice(task.design, _LANDMARKS, replace=False)
    features = factor = kernel_factor(radial_kernel(landmarks, landmarks))
    if not exact:
        features = solve_triangular(factor, radial_kernel(landmarks, task.design), lower=True).T
    search = Search(squared_hinge_loss, lambda _: _PENALTIES, patience=1, calibrate=True)
    fitted = search.fit(features, task)
    linear = Linear(fitted[0], dual_coefficients(factor, fitted[1:]), task.classes > 0)
    return KernelMachine(landmarks, linear)
