"""Random and spatially blocked folds, and the errors on them."""

import numpy as np
import pandas as pd
from scipy.special import expit, kl_div, ndtri
from scipy.stats import binom

from fanfold.jobs.geostack.stack import COMPONENTS, prevalences, total_sd
from fanfold.jobs.geostack.surveys import Surveys
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.outcomes import Continuous
from fanfold.methods.small_areas.hierarchy import sum_by

SCHEMES = ("random", "blocked")
NODES = 200


def draw_folds(surveys: Surveys, count: int, generator: np.random.Generator) -> Ints:
    """`SCHEMES` × surveys."""
    sizes = np.bincount(surveys.groups)
    space = surveys.geometry.places(surveys.values)[:, :-1]
    centres = sum_by(surveys.groups, space, len(sizes)) / sizes[:, None]
    return np.array(
        [random_folds(surveys, count, generator), spatial_blocks(centres, count)[surveys.groups]]
    )


def random_folds(surveys: Surveys, count: int, generator: np.random.Generator) -> Ints:
    return assign_folds(Continuous(surveys.observed), surveys.groups, count, generator)


def spatial_blocks(points: Floats, count: int) -> Ints:
    """Compact blocks of equal size, made by cutting again and again across the longest axis."""
    blocks = np.zeros(len(points), dtype=np.int64)
    if count > 1:
        centred = points - points.mean(axis=0)
        order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")
        half = count // 2
        near, far = np.split(order, [len(points) * half // count])
        blocks[near] = spatial_blocks(points[near], half)
        blocks[far] = half + spatial_blocks(points[far], count - half)
    return blocks


def validation_table(surveys: Surveys, log_odds: Floats, components: Floats) -> pd.DataFrame:
    """The arrays hold each scheme's held-out predictions."""
    rows = []
    for scheme, stacked, each in zip(SCHEMES, log_odds, components, strict=True):
        errors = _errors(surveys, prevalences(stacked)["prevalence"])
        coverage = _coverage(surveys, stacked)
        rows.append({"folds": scheme, "model": "stack", **errors, "coverage": coverage})
        rows += [
            {"folds": scheme, "model": name, **_errors(surveys, predicted)}
            for name, predicted in zip(COMPONENTS, each, strict=True)
        ]
    return pd.DataFrame(rows)


def _errors(surveys: Surveys, predicted: Floats) -> dict[str, float]:
    observed = surveys.observed
    divergence = kl_div(observed, predicted) + kl_div(1 - observed, 1 - predicted)
    return {
        "rmse": float(np.sqrt(np.mean((observed - predicted) ** 2))),
        "deviance": float(2 * np.mean(surveys.tested * divergence)),
    }


def _coverage(surveys: Surveys, log_odds: Floats) -> float:
    """The share of the counts that lie in their 95% predictive intervals."""
    mean, sd = log_odds[0], total_sd(log_odds)
    positive, tested = surveys.positive.round(), surveys.tested.round()
    below, up_to = np.zeros((2, len(mean)))
    for node in ndtri((np.arange(NODES) + 0.5) / NODES):
        risk = expit(mean + sd * node)
        below += binom.cdf(positive - 1, tested, risk) / NODES
        up_to += binom.cdf(positive, tested, risk) / NODES
    return float(np.mean((up_to >= 0.025) & (below < 0.975)))
