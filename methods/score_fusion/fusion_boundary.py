"""The paper's boundary between gain and loss: a LOWESS curve for each bin of correlation."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask

BINS = 20
BIN_EDGES = np.round(np.linspace(-1, 1, BINS + 1), 1)
BEST_AUROCS = np.round(np.linspace(0.5, 1, 51), 2)
NEAR_ZERO = 0.002
"""The largest change of AUROC that counts as lying on the boundary."""
SPAN = 2 / 3
"""R's default, which the paper does not say that it changed."""
FEWEST_POINTS, MOST_POINTS = 10, 2000


def correlation_bin(correlation: Floats) -> Ints:
    return np.minimum(((correlation + 1) * (BINS / 2)).astype(np.int64), BINS - 1)


@dataclass(frozen=True)
class Boundaries:
    curves: Floats
    """Bins × `BEST_AUROCS`: what the weaker system's AUROC must exceed for a gain."""

    def calls_gain(self, auroc_a: Floats, auroc_b: Floats, correlation: Floats) -> Mask:
        best, steps = np.maximum(auroc_a, auroc_b), len(BEST_AUROCS) - 1
        place = np.maximum(2 * best - 1, 0) * steps
        step = np.minimum(place.astype(np.int64), steps - 1)
        bins = correlation_bin(correlation)
        left, right = self.curves[bins, step], self.curves[bins, step + 1]
        return (np.minimum(auroc_a, auroc_b) > left + (right - left) * (place - step)) & (best < 1)


def fit_boundaries(
    auroc_a: Floats, auroc_b: Floats, correlation: Floats, fused: Floats, span: float = SPAN
) -> Boundaries:
    """A bin with almost no fusions on its boundary gets a level curve: 0.5 or 1, by majority."""
    best, weaker = np.maximum(auroc_a, auroc_b), np.minimum(auroc_a, auroc_b)
    bins = correlation_bin(correlation)
    # A perfect system stays perfect with many partners, which says nothing of the boundary.
    on_boundary = (np.abs(fused - best) <= NEAR_ZERO) & (best < 1)
    lead_of_gains = np.bincount(bins, np.where(fused > best, 1, -1), BINS)
    curves = np.empty((BINS, len(BEST_AUROCS)))
    for number, curve in enumerate(curves):
        points = np.flatnonzero(on_boundary & (bins == number))[:MOST_POINTS]
        if len(points) < FEWEST_POINTS:
            curve[:] = 0.5 if lead_of_gains[number] > 0 else 1.0
        else:
            # Left of its points the boundary has passed below 0.5, out of the simulation's sight.
            x, y = lowess_curve(best[points], weaker[points], span).T
            curve[:] = np.interp(BEST_AUROCS, x, y, left=0.5)
    return Boundaries(curves)


def lowess_curve(x: Floats, y: Floats, span: float) -> Floats:
    """Rows of sorted x and fitted y: Cleveland's robust LOWESS, with R's defaults."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    # statsmodels divides by a neighbourhood's width, which ties can make zero; it then keeps y.
    with np.errstate(divide="ignore", invalid="ignore"):
        return lowess(y, x, frac=span, it=3, delta=0.01 * np.ptp(x))
