"""A support vector machine with a radial kernel and the squared hinge loss (Chapelle 2007).

libsvm refits five times to calibrate its probabilities, at one fixed cost parameter. With this loss
a single fit gives held-out scores, which both choose the penalty and calibrate, in under half
the time (benchmarks/learners.py).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from fanfold.methods.common.arrays import Floats
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.linear import Linear, gives_probabilities
from fanfold.methods.learners.penalised import (
    Penalty,
    dual_coefficients,
    kernel_factor,
    squared_hinge_loss,
)
from fanfold.methods.learners.tuning import Search, problems_of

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
    """exp(−distance² / columns). The squared lengths ride along as two more columns."""
    lengths = [np.einsum("ij,ij->i", each, each)[:, None] / -2 for each in (design, landmarks)]
    left = np.hstack([design, lengths[0], np.ones_like(lengths[0])])
    right = np.hstack([landmarks, np.ones_like(lengths[1]), lengths[1]])
    exponents = left @ (right.T * (2 / design.shape[1]))
    return np.exp(exponents, out=exponents)


def fit_svm(
    rows: Rows, generator: np.random.Generator, synthetic: int = 0
) -> tuple[KernelMachine, Floats]:
    """With the held-out scores. The hinge is for plain classes; others keep their own loss."""
    design, logistic = rows.values, gives_probabilities(rows)
    exact = len(design) <= _LANDMARKS
    landmarks = design if exact else generator.choice(design, _LANDMARKS, replace=False)
    features = factor = kernel_factor(radial_kernel(landmarks, landmarks))
    if not exact:
        features = solve_triangular(factor, radial_kernel(landmarks, design), lower=True).T
    hinge = squared_hinge_loss if logistic else None
    search = Search(lambda _: _PENALTIES, patience=1, calibrate=True, surrogate=hinge)
    fitted, held_out = search.fit(problems_of(features, rows), rows.groups, synthetic)
    linear = Linear(fitted[0], dual_coefficients(factor, fitted[1:]), logistic)
    return KernelMachine(landmarks, linear), held_out
