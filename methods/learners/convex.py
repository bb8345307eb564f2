"""Ensemble weights: non-negative, and summing to one.

R's SuperLearner finds non-negative weights and then divides by their sum. Where no learner is much
good that sum is small, and dividing inflates the noise. Here the sum is a constraint of the fit.
"""

import numpy as np
from scipy.special import log_softmax, softmax

from fanfold.methods.common.arrays import Floats, Ints

# As R's trimLogit: one confident mistake must not cost a learner everything.
_LEAST_PROBABILITY = 1e-3


def least_squares_weights(predictions: Floats, target: Floats) -> Floats:
    """The exact minimum of squared error. `predictions` is learners × the shape of `target`."""
    from scipy.optimize import nnls

    errors = (predictions - target).reshape(len(predictions), -1).T
    size = np.linalg.norm(errors, axis=0)
    if size.min() == 0:
        return np.eye(len(size))[size.argmin()]
    # The least of |Ew|² + (Σw − 1)² over w ≥ 0 lies on the ray through the least of |Ew|² on the
    # simplex. Columns of unit length keep one wild learner from swamping the solver's tolerance.
    shrink = size.min() / size
    system = np.vstack([errors / size, shrink])
    weights = shrink * nnls(system, np.append(np.zeros(len(errors)), 1), maxiter=1000)[0]
    return weights / weights.sum()


def log_likelihood_weights(probabilities: Floats, outcome: Ints) -> Floats:
    """The most likely weights for `pool_log_odds`. `probabilities` is learners × rows × classes."""
    from scipy.optimize import minimize

    logs = trimmed_log(probabilities)
    learners, rows, _ = logs.shape
    observed = logs[:, np.arange(rows), outcome].mean(axis=1)

    def risk(weights: Floats) -> tuple[float, Floats]:
        pooled = log_softmax(np.tensordot(weights, logs, 1), axis=1)
        slope = np.tensordot(logs, np.exp(pooled)) / rows - observed
        return -pooled[np.arange(rows), outcome].mean(), slope

    found = minimize(
        risk,
        np.full(learners, 1 / learners),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * learners,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like},
        options={"ftol": 1e-12, "maxiter": 200},
    )
    weights = np.where(found.x > 1e-9, found.x, 0)
    return weights / weights.sum()


def pool_log_odds(probabilities: Floats, weights: Floats) -> Floats:
    """The learners' probabilities, averaged on the scale of log odds."""
    return softmax(np.tensordot(weights, trimmed_log(probabilities), 1), axis=1)


def trimmed_log(probabilities: Floats) -> Floats:
    return np.log(np.clip(probabilities, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
