"""Poisson counts that are known only to lie in a range, such as a suppressed `<10`."""

import numpy as np
from scipy.special import gammaln, softmax

from fanfold.methods.common.arrays import Floats


def range_moments(expected: Floats, least: Floats, width: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of each count, given that it is from `least` to `least + width`."""
    mean, variance, ranged = least.astype(np.float64), np.zeros(len(least)), width > 0
    if ranged.any():
        steps = np.arange(width.max() + 1)
        counts = least[ranged, None] + steps
        logs = counts * np.log(expected[ranged, None]) - gammaln(counts + 1)
        chances = softmax(np.where(steps <= width[ranged, None], logs, -np.inf), axis=1)
        mean[ranged] = (chances * counts).sum(axis=1)
        variance[ranged] = (chances * (counts - mean[ranged, None]) ** 2).sum(axis=1)
    return mean, variance
