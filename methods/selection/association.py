"""Whether each feature, on its own, is related to the outcome, judged by shuffling the outcome."""

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.resampling import permuted
from fanfold.methods.selection.basis import Basis, expand, outcome_contrasts, shuffled_contrasts

_BATCHES, _BATCH = 20, 50
# A U shape is rarer than a trend, so it must lead by this many standard deviations to count.
_CURVE_HANDICAP = 0.5


def association_p_values(
    values: Floats,
    levels: Ints,
    outcome: Numbers,
    classes: int,
    groups: Ints,
    generator: np.random.Generator,
) -> Floats:
    """For a trend or a U shape in a feature's ranks, or a difference between its categories.

    The shuffled statistics of all the features are pooled, which reaches the small p-values that a
    wide table needs. They are then valid on average over the features, as an FDR requires.
    """
    basis = expand(values, levels, orders=2)
    if not len(basis.source):
        return np.ones(values.shape[1])
    sums = [_explained(basis, [outcome], classes)]
    for _ in range(_BATCHES):
        shuffles = [permuted(outcome, groups, generator) for _ in range(_BATCH)]
        sums.append(_explained(basis, shuffles, classes))
    scores = _feature_scores(np.hstack(sums), basis, values.shape[1], max(classes - 1, 1))
    pooled = np.sort(scores, axis=None)
    # The margin keeps rounding from splitting the ties of a discrete feature in its favour.
    return 1 - np.searchsorted(pooled, scores[:, 0] - 1e-4) / len(pooled)


def excess_association(values: Floats, levels: Ints, outcome: Numbers, classes: int) -> Floats:
    """Each feature's chi-square for the same terms, less what it is expected to be by chance."""
    basis = expand(values, levels, orders=2)
    products = basis.columns @ outcome_contrasts(outcome, classes).T
    excess = (len(outcome) * products**2 - 1).sum(axis=1)
    return np.bincount(basis.source, excess, values.shape[1]).astype(np.float64)


def _explained(basis: Basis, outcomes: list[Numbers], classes: int) -> Floats:
    """Columns × outcomes of squared correlations, summed over an outcome's contrasts."""
    contrasts = shuffled_contrasts(outcomes, classes)
    products = basis.columns @ contrasts.reshape(-1, contrasts.shape[2]).T
    return (products.reshape(len(products), *contrasts.shape[:2]) ** 2).sum(axis=2)


def _feature_scores(explained: Floats, basis: Basis, features: int, contrasts: int) -> Floats:
    """Features × outcomes: the stronger of trend and U, on a scale that all features share."""
    terms = 2 * basis.source + basis.order
    totals = np.zeros((2 * features, explained.shape[1]))
    np.add.at(totals, terms, explained)
    # Dividing by the mean over shuffles removes what groups add to a feature's chance correlation.
    ratios = totals / np.maximum(totals.mean(axis=1, keepdims=True), 1e-12)
    # Wilson and Hilferty's cube root makes a chi-square of any degrees of freedom nearly normal.
    variance = 2 / (9 * np.maximum(contrasts * np.bincount(terms, minlength=2 * features), 1))
    normal = (np.cbrt(ratios) - 1 + variance[:, None]) / np.sqrt(variance[:, None])
    return np.maximum(normal[::2], normal[1::2] - _CURVE_HANDICAP)


def association_seconds(rows: float, features: float) -> float:
    """Roughly what `association_p_values` costs."""
    return 0.3 + rows * (2e-4 + 7e-7 * features)
