"""The Fisher score, by which Hu et al. (2016) rank features."""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints


def fisher_scores(design: Floats, outcome: Ints) -> Floats:
    """Each column's variance between classes over its variance within them.

    A constant column scores 0, and one that is constant only within each class, infinity.
    """
    centred = design - design.mean(axis=0)
    between, within = np.zeros((2, design.shape[1]))
    for code in np.unique(outcome):
        members = centred[outcome == code]
        between += len(members) * members.mean(axis=0) ** 2
        within += len(members) * members.var(axis=0)
    varies = np.ptp(design, axis=0) > 0
    with np.errstate(divide="ignore"):
        return np.divide(between, within, out=np.zeros_like(between), where=varies)


def association_scores(design: Floats, residuals: Floats) -> Floats:
    """The same ratio for any outcome: the variance that `residuals` explain over the rest.

    `residuals` is responses × rows. For the indicators of classes, this is the Fisher score.
    """
    centred = design - design.mean(axis=0)
    slopes = np.linalg.lstsq((residuals - residuals.mean(axis=1, keepdims=True)).T, centred)[0]
    between = (slopes * (residuals @ centred)).sum(axis=0)
    return between / np.maximum((centred**2).sum(axis=0) - between, 1e-12)


def best_first(scores: Floats) -> Ints:
    """The columns in order of falling score; of equal ones, the earlier comes first."""
    return np.argsort(-scores, kind="stable")
