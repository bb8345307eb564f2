"""Ridge regression on class indicators, averaged over penalties by their marginal likelihood.

With a dozen cases and a thousand features, a cross-validated penalty is mostly noise. The marginal
likelihood is much steadier, and on features that say nothing it shrinks the fit to the prevalence.
It takes rows to be independent, and the time is cubic in their number: this is for wide tables.
"""

import numpy as np
from scipy.special import expit, logit, softmax

from fanfold.methods.common.arrays import Floats
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.learner import Learner
from fanfold.methods.learners.linear import Linear, gives_probabilities
from fanfold.methods.outcomes.classes import SeenClasses, as_probabilities

# Noise variance over signal variance, equally likely beforehand: from 3% explained to 97%.
_PENALTIES = np.geomspace(1 / 30, 30, 13)[:, None]


def fit_bayesian_ridge(training: Rows) -> tuple[Learner, Floats] | None:
    """The learner, and its leave-one-out predictions.

    None unless the rows are independent and have plain classes, of which every one occurs.
    """
    if not gives_probabilities(training) or training.subjects < len(training):
        return None
    design, targets = training.values, training.outcome.targets
    if not np.ptp(targets, axis=0).all():
        return None
    rows, centre = len(design), design.mean(axis=0)
    centred = design - centre
    size = max(np.sum(centred**2) / rows, 1e-12)
    spectrum, vectors = np.linalg.eigh(centred @ centred.T / size)
    spectrum = np.maximum(spectrum, 0)

    shares = targets.mean(axis=0)
    rotated = vectors.T @ (targets - shares)
    variances = spectrum + _PENALTIES
    # The intercept takes one direction, whose variance is the penalty alone.
    volumes = np.log(variances).sum(axis=1, keepdims=True) - np.log(_PENALTIES)
    evidence = -0.5 * (volumes + (rows - 1) * np.log((1 / variances) @ rotated**2))
    precisions = (1 / variances).T @ softmax(evidence, axis=0)

    smoother = spectrum[:, None] * precisions
    leverages = vectors**2 @ smoother + 1 / rows
    residuals = (targets - shares - vectors @ (smoother * rotated)) / (1 - leverages)
    # Left out, a row pulls the others' mean away from its class. That is no part of its score.
    scores = targets - residuals - (targets.sum(axis=0) - targets) / (rows - 1)

    # As in linear discriminant analysis, log odds are the fit over the residual variance.
    spread = np.mean(residuals**2, axis=0)
    explained = np.maximum(1 - spread / (shares * (1 - shares)), 0)
    offsets = logit(shares) - (0.5 - shares) * explained / spread
    slopes = centred.T @ (vectors @ (precisions * rotated)) / (size * spread)
    model = Linear(offsets - centre @ slopes, slopes, logistic=True)
    count = len(training.outcome.classes)
    left_out = as_probabilities(expit(offsets + scores / spread))
    return Learner(model, SeenClasses(count, np.arange(count))), left_out
