"""A support vector machine with a radial kernel and the squared hinge loss (Chapelle 2007).

libsvm refits five times to calibrate its probabilities, at one fixed cost parameter. With this loss
a single fit gives held-out scores, which both choose the penalty and calibrate.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from fanfold.methods.arrays import Floats
from fanfold.methods.distances import squared_distances
from fanfold.methods.learners.linear import Linear
from fanfold.methods.learners.penalised import (
    Penalty,
    Problem,
    dual_coefficients,
    kernel_factor,
    platt_scaled,
    squared_hinge_loss,
    squared_loss,
    with_intercept,
)
from fanfold.methods.learners.task import Task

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
    terms = with_intercept(features)
    fitted = np.column_stack([_fit_target(terms, target, task) for target in task.targets.T])
    linear = Linear(fitted[0], dual_coefficients(factor, fitted[1:]), task.classes > 0)
    return KernelMachine(landmarks, linear)


def _fit_target(terms: Floats, target: Floats, task: Task) -> Floats:
    problem = Problem(terms, target, squared_hinge_loss if task.classes else squared_loss)
    coefficients, held_out = problem.tune(_PENALTIES, problem.leaving_out(task.groups), patience=1)
    return platt_scaled(coefficients, held_out, target) if task.classes else coefficients
