"""Calling a subject positive at or above a threshold of risk. `Risk` explains the weights."""

import numpy as np
from scipy.special import expit, logit

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.evaluation.intervals import Interval, bounded_mean, interval
from fanfold.methods.outcomes.outcome import Risk

TARGETS = np.arange(1, 201) / 200
"""The sensitivities whose thresholds are kept, so that a target can be changed without a refit."""


def thresholds_by_sensitivity(risks: Floats, case_weights: Floats) -> Floats:
    """For each of `TARGETS`, the highest threshold that a new case is that likely to reach.

    A new case is equally likely to take any rank among these, so it is counted with them.
    """
    cases = np.flatnonzero((case_weights > 0) & ~np.isnan(risks))
    if not len(cases):
        return np.zeros(len(TARGETS))
    cases = cases[np.argsort(-risks[cases], kind="stable")]
    reached = case_weights[cases].cumsum() / (case_weights[cases].sum() * (1 + 1 / len(cases)))
    return risks[cases[np.minimum(np.searchsorted(reached, TARGETS - 1e-9), len(cases) - 1)]]


def target_place(sensitivity: float) -> int:
    """Of the least of `TARGETS` that is no lower."""
    return int(np.searchsorted(TARGETS, sensitivity - 1e-9))


def accuracy_of_calls(
    risk: Risk, called: Floats, groups: Ints, inflation: float
) -> dict[str, Interval]:
    """`called` is the share of the repeats in which each row was called positive."""

    def share(hits: Floats, weights: Floats) -> Interval:
        among = weights > 0
        return bounded_mean(hits[among], groups[among], inflation, weights[among])

    cases, weights = risk.cases.astype(float), risk.weights
    return {
        "sensitivity": share(called, weights * cases),
        "specificity": share(1 - called, weights * (1 - cases)),
        "ppv": share(cases, weights * called),
        "npv": share(1 - cases, weights * (1 - called)),
    }


def predictive_values(
    sensitivity: Interval, specificity: Interval, prevalence: float
) -> dict[str, Interval]:
    """By Bayes' rule, for a population in which cases and controls are like these."""
    return {
        "ppv": _posterior(sensitivity, specificity, prevalence),
        "npv": _posterior(specificity, sensitivity, 1 - prevalence),
    }


def _posterior(own: Interval, other: Interval, prior: float) -> Interval:
    """The limits of the log likelihood ratio add the errors of its two parts in quadrature."""
    hits = np.array([own["estimate"], own["low"], own["high"]])
    misses = 1 - np.array([other["estimate"], other["high"], other["low"]])
    with np.errstate(divide="ignore", invalid="ignore"):
        hits, misses = np.log(hits), np.log(misses)
        ratio = hits[0] - misses[0]
        low = ratio - np.hypot(hits[0] - hits[1], misses[2] - misses[0])
        high = ratio + np.hypot(hits[2] - hits[0], misses[0] - misses[1])
    # With a rate of 0 there is no error to add, so both rates are taken at their limits.
    low = hits[1] - misses[2] if np.isnan(low) else low
    high = hits[2] - misses[1] if np.isnan(high) else high
    return interval(*expit(logit(prior) + np.array([ratio, low, high])))
