"""Simulated scoring systems with the parameter ranges of Sniatynski et al. (2022).

Systems are drawn in panels that score the same subjects, and every pair in a panel is fused.
Each subject has three independent normal traits, and each system looks along a random direction
in that space. The cosine between two random directions in three dimensions is uniform from −1
to 1, so every pair is joined by a Gaussian copula with a uniform correlation.
"""

from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from fanfold.methods.common.arrays import Floats
from fanfold.methods.score_fusion import fusion_kernels as kernels
from fanfold.methods.score_fusion.pair_fusion import CACHED_VALUES, MEASURES, fuse, oriented_by_mean

Family: TypeAlias = Literal["gaussian", "emg"]

PANEL = 5
PAIRS = np.array([(first, (first + step) % PANEL) for step in (1, 2) for first in range(PANEL)])
LARGEST_MEAN = 10.0
SPREADS = (1.0, 20.0)
LARGEST_EXPONENTIAL_MEAN = 1000.0

NORMAL_SCORES = np.linspace(-6.0, 6.0, 481)
SHAPES = np.linspace(0.0, np.log1p(LARGEST_EXPONENTIAL_MEAN / SPREADS[0]), 256)
"""log(1 + exponential mean ÷ standard deviation), at which EMG quantiles are tabulated."""


def simulate_fusions(
    family: Family, controls: int, cases: int, count: int, generator: np.random.Generator
) -> dict[str, Floats]:
    """The `MEASURES` of `count` fusions."""
    panels = -(-count // len(PAIRS))
    at_once = max(1, CACHED_VALUES // (PANEL * (controls + cases)))
    parts = []
    for start in range(0, panels, at_once):
        drawn = min(at_once, panels - start)
        scores = draw_panels(family, controls, cases, drawn, generator)
        pairs = PANEL * np.arange(drawn)[:, None, None] + PAIRS
        parts.append(fuse(oriented_by_mean(scores, controls), pairs.reshape(-1, 2)))
    return {name: np.concatenate([part[name] for part in parts])[:count] for name in MEASURES}


def draw_panels(
    family: Family, controls: int, cases: int, panels: int, generator: np.random.Generator
) -> Floats:
    """Systems × subjects, a panel after a panel, neither scaled nor oriented."""
    directions = generator.standard_normal((panels, PANEL, 3), dtype=np.float32)
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    classes = []
    for size, sign in ((controls, -1), (cases, 1)):
        traits = generator.standard_normal((panels, 3, size), dtype=np.float32)
        scores = (directions @ traits).reshape(-1, size)
        mean = sign * generator.uniform(0, LARGEST_MEAN, len(scores))
        spread = generator.uniform(*SPREADS, len(scores))
        if family == "emg":
            exponential_mean = generator.uniform(0, LARGEST_EXPONENTIAL_MEAN, len(scores))
            to_emg(scores, exponential_mean / spread)
        scores *= spread[:, None].astype(np.float32)
        scores += mean[:, None].astype(np.float32)
        classes.append(scores)
    return np.hstack(classes)


def to_emg(normal_scores: Floats, exponential_means: Floats) -> None:
    """Replaces each score by the same quantile of a standard normal plus its row's exponential."""
    rows = np.log1p(exponential_means) / SHAPES[1]
    kernels.interpolate_rows(normal_scores, _emg_quantiles(), rows, NORMAL_SCORES[-1])
    normal_scores *= (1 + exponential_means)[:, None].astype(np.float32)


@cache
def _emg_quantiles() -> Floats:
    """Shapes × normal scores, divided by 1 + the exponential mean so that rows are alike."""
    from scipy.special import log_ndtr, ndtri_exp

    table = [NORMAL_SCORES]
    for mean in np.expm1(SHAPES[1:]):
        points = np.sinh(np.linspace(np.arcsinh(-6.5), np.arcsinh(7 + 22 * mean), 600))
        exponential_term = 0.5 / mean**2 - points / mean + log_ndtr(points - 1 / mean)
        normal_scores = -ndtri_exp(np.logaddexp(log_ndtr(-points), exponential_term))
        table.append(np.interp(NORMAL_SCORES, normal_scores, points) / (1 + mean))
    return np.array(table, dtype=np.float32)
