"""The statistics of a confusion matrix, as caret defines them, with intervals that count groups."""

from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from fanfold.methods.common.arrays import Ints
from fanfold.methods.evaluation.intervals import Interval, bounded_mean, exceeds, interval
from fanfold.methods.evaluation.resampling import dense_codes


def confusion_matrix(outcome: Ints, called: Ints, classes: int) -> Ints:
    """Counts, with a row per predicted class and a column per true one."""
    return np.bincount(called * classes + outcome, minlength=classes**2).reshape(classes, classes)


def overall_statistics(
    outcome: Ints, called: Ints, classes: int, groups: Ints
) -> dict[str, Interval]:
    """The no-information rate and the p-values have NaN for limits."""
    shares = confusion_matrix(outcome, called, classes) / len(outcome)
    accuracy = bounded_mean(called == outcome, groups)
    commonest = shares.sum(axis=0).max()
    chance = shares.sum(axis=0) @ shares.sum(axis=1)
    # Kappa's limits are those of the accuracy, with the chance agreement held as observed.
    agreement = np.array([accuracy["estimate"], accuracy["low"], accuracy["high"]])
    kappa = np.maximum((agreement - chance) / (1 - chance), -1) if chance < 1 else [np.nan] * 3
    return {
        "accuracy": accuracy,
        "no_information_rate": interval(commonest, np.nan, np.nan),
        "accuracy_p_value": interval(exceeds(called == outcome, groups, commonest), np.nan, np.nan),
        "kappa": interval(*kappa),
        "mcnemar_p_value": interval(_mcnemar(outcome, called, classes, groups), np.nan, np.nan),
    }


def class_statistics(outcome: Ints, called: Ints, code: int, groups: Ints) -> dict[str, Interval]:
    """One class against the rest. A ratio with nothing to divide by is NaN."""
    actual, predicted = outcome == code, called == code
    sensitivity = bounded_mean(predicted[actual], groups[actual])
    specificity = bounded_mean(~predicted[~actual], groups[~actual])
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "positive_predictive_value": bounded_mean(actual[predicted], groups[predicted]),
        "negative_predictive_value": bounded_mean(~actual[~predicted], groups[~predicted]),
        "prevalence": bounded_mean(actual, groups),
        "detection_rate": bounded_mean(actual & predicted, groups),
        "detection_prevalence": bounded_mean(predicted, groups),
        "balanced_accuracy": _average(sensitivity, specificity),
    }


def _average(one: Interval, other: Interval) -> Interval:
    """Limits for the mean of two independent estimates, by adding their errors in quadrature."""
    middle = (one["estimate"] + other["estimate"]) / 2
    below = np.hypot(one["estimate"] - one["low"], other["estimate"] - other["low"])
    above = np.hypot(one["high"] - one["estimate"], other["high"] - other["estimate"])
    return interval(middle, middle - below / 2, middle + above / 2)


def _mcnemar(outcome: Ints, called: Ints, classes: int, groups: Ints) -> float:
    """Bowker's test of symmetry, over the pairs of classes that were ever confused."""
    codes = dense_codes(groups)
    correction = 1 if classes == 2 else 0
    terms = []
    for one, other in combinations(range(classes), 2):
        forward = (called == one) & (outcome == other)
        backward = (called == other) & (outcome == one)
        excess = np.bincount(codes, forward.astype(float) - backward)
        if excess.any():
            terms.append(max(abs(excess.sum()) - correction, 0) ** 2 / (excess @ excess))
    return float(chdtrc(len(terms), sum(terms))) if terms else np.nan
