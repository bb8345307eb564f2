"""How good predictions are. `predictions` is rows × classes, or rows × 1 (see `arrays`)."""

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.evaluation.intervals import (
    Interval,
    bounded_mean,
    clustered_variance,
    critical_value,
    interval,
)


def auroc(outcome: Numbers, predictions: Floats) -> float:
    """Ties count half. Beyond two classes, the mean of each against the rest. NaN for one class."""
    areas = [
        _placements(predictions[cases, code], predictions[~cases, code]).mean()
        for code, cases in _contrasts(outcome, predictions)
    ]
    return float(np.mean(areas)) if areas else np.nan


def brier(outcome: Numbers, predictions: Floats) -> float:
    """From 0 to 1 for two classes; for more, the sum over classes, from 0 to 2."""
    return float(squared_errors(outcome, predictions).mean())


def squared_errors(outcome: Numbers, predictions: Floats) -> Floats:
    """For classes, each row's part in the Brier score."""
    width = predictions.shape[1]
    if width <= 2:
        return (predictions[:, -1] - outcome) ** 2
    return ((predictions - (outcome[:, None] == np.arange(width))) ** 2).sum(axis=1)


def performance(
    outcome: Numbers, predictions: Floats, groups: Ints, inflation: float = 1.0
) -> dict[str, Interval]:
    """`auroc`, `accuracy` and `brier`, or `rmse` and `r2`, with 95% intervals.

    Repeated predictions of a row can be stacked under one group code. `inflation` multiplies the
    variances: folds of a cross-validation train on each other's rows, so their errors are not
    independent, and on noise the variance is up to twice that of a separate test set.
    """
    errors = squared_errors(outcome, predictions)
    if predictions.shape[1] == 1:
        return _regression_performance(outcome, errors, groups, inflation)
    worst = 1 if predictions.shape[1] == 2 else 2
    scaled = bounded_mean(np.minimum(errors / worst, 1), groups, inflation)
    return {
        "auroc": _auroc_interval(outcome, predictions, groups, inflation),
        "accuracy": bounded_mean(predictions.argmax(axis=1) == outcome, groups, inflation),
        "brier": interval(errors.mean(), worst * scaled["low"], worst * scaled["high"]),
    }


def _regression_performance(
    outcome: Numbers, errors: Floats, groups: Ints, inflation: float
) -> dict[str, Interval]:
    """Intervals are symmetric in the logarithm of the squared error."""
    spread = (outcome - outcome.mean()) ** 2
    shares = errors / max(errors.sum(), 1e-300)
    unexplained = errors.sum() / spread.sum() if spread.any() else np.nan

    def factor(influence: Floats, floor: float) -> float:
        variance = max(clustered_variance(influence, groups), floor)
        return float(np.exp(critical_value(groups) * np.sqrt(inflation * variance)))

    # A few rows seldom show the tail of the errors, so assume no less spread than normal ones have.
    error_factor = np.sqrt(factor(shares - 1 / len(errors), 2 / len(errors)))
    ratio_factor = factor(
        shares - spread / max(spread.sum(), 1e-300), 4 * max(1 - unexplained, 0) / len(errors)
    )
    rmse = np.sqrt(errors.mean())
    return {
        "rmse": interval(rmse, rmse / error_factor, rmse * error_factor),
        "r2": interval(
            1 - unexplained, 1 - unexplained * ratio_factor, 1 - unexplained / ratio_factor
        ),
    }


def _auroc_interval(
    outcome: Numbers, predictions: Floats, groups: Ints, inflation: float
) -> Interval:
    """Newcombe's (2006) score interval, widened where DeLong's variance by group is larger."""
    contrasts = _contrasts(outcome, predictions)
    if not contrasts:
        return interval(np.nan, np.nan, np.nan)
    area = auroc(outcome, predictions)
    rows = np.array([(cases.sum(), (~cases).sum()) for _, cases in contrasts], dtype=float)
    units = np.array(
        [[len(np.unique(groups[side])) for side in (cases, ~cases)] for _, cases in contrasts],
        dtype=float,
    )
    influence = np.mean(
        [auroc_influence(predictions[:, code], cases) for code, cases in contrasts], 0
    )
    # Perfect separation shows no variance at all. Half a misordered pair, added to both sides,
    # makes the design effect that of groups whose rows all agree.
    nearly_perfect = 1 - 0.5 / (units.prod(axis=1).mean() + 1)
    observed = clustered_variance(influence, groups) + float(_model_variance(nearly_perfect, units))
    by_row = clustered_variance(influence, np.arange(len(groups)))
    expected = min(float(_model_variance(area, rows)), by_row)
    expected += float(_model_variance(nearly_perfect, rows))
    scale = critical_value(groups) ** 2 * inflation * max(observed / expected, 1)
    candidates = np.append(np.linspace(0, 1, 20_001), area)
    inside = candidates[(candidates - area) ** 2 <= scale * _model_variance(candidates, rows)]
    return interval(area, inside.min(), inside.max())


def _model_variance(area: Floats | float, sizes: Floats) -> Floats:
    """Hanley and McNeil's variance of an area, for each contrast's two sample sizes, pooled."""
    shape = (1 - area) / (2 - area) + area / (1 + area)
    total = sum((1 + ((one + other) / 2 - 1) * shape) / (one * other) for one, other in sizes)
    return np.asarray(area * (1 - area) * total / len(sizes) / max(len(sizes) - 1, 1))


def auroc_influence(scores: Floats, cases: Mask) -> Floats:
    """Each row's part in the error of the AUROC (DeLong et al. 1988)."""
    influence = np.empty(len(scores))
    for side, sign in ((cases, 1), (~cases, -1)):
        placements = _placements(scores[side], scores[~side])
        influence[side] = sign * (placements - placements.mean()) / len(placements)
    return influence


def _placements(scores: Floats, others: Floats) -> Floats:
    """For each score, the share of the others below it."""
    others = np.sort(others)
    below = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return below / (2 * len(others))


def _contrasts(outcome: Numbers, predictions: Floats) -> list[tuple[int, Mask]]:
    """Each class that can be set against the rest, with its rows."""
    codes = [1] if predictions.shape[1] == 2 else range(predictions.shape[1])
    members = [(code, outcome == code) for code in codes]
    return [(code, cases) for code, cases in members if cases.any() and not cases.all()]
