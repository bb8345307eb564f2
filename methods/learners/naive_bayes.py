"""Naive Bayes for a mix of measurements and dummy variables."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fanfold.methods.common.arrays import Floats, Ints, Mask

# A share of the column's own variance. scikit-learn's floor follows the largest variance of any
# column, so there the units of one column change what the others say.
_VARIANCE_FLOOR = 0.01


@dataclass(frozen=True)
class NaiveBayes:
    """A Bernoulli term for each column with two values, and a normal one for each with more."""

    priors: Floats
    normal: Mask
    means: Floats
    variances: Floats
    binary: Mask
    thresholds: Floats
    rates: Floats

    def predict(self, design: Floats) -> Floats:
        measured = design[:, self.normal]
        flags = design[:, self.binary] > self.thresholds
        normal = [
            -0.5 * ((measured - mean) ** 2 @ (1 / variance) + np.log(variance).sum())
            for mean, variance in zip(self.means, self.variances, strict=True)
        ]
        bernoulli = flags @ np.log(self.rates).T + ~flags @ np.log1p(-self.rates).T
        with np.errstate(divide="ignore"):
            return softmax(np.log(self.priors) + np.transpose(normal) + bernoulli, axis=1)


def fit_naive_bayes(design: Floats, outcome: Ints, classes: int) -> NaiveBayes:
    low, high = design.min(axis=0), design.max(axis=0)
    normal = ((design > low) & (design < high)).any(axis=0)
    binary = (low < high) & ~normal
    thresholds = (low + high)[binary] / 2
    measured, flags = design[:, normal], design[:, binary] > thresholds

    members = outcome == np.arange(classes)[:, None]
    counts = members.sum(axis=1, keepdims=True)
    shares = members / np.maximum(counts, 1)
    means = shares @ measured
    variances = shares @ (measured - means[outcome]) ** 2
    return NaiveBayes(
        priors=counts[:, 0] / len(outcome),
        normal=normal,
        means=means,
        variances=np.maximum(variances, _VARIANCE_FLOOR * measured.var(axis=0)),
        binary=binary,
        thresholds=thresholds,
        # Laplace's rule: a category that a class has not shown is rare, not impossible.
        rates=(counts * (shares @ flags) + 1) / (counts + 2),
    )
