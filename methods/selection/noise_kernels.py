"""Gibbs updates for the noise of a regression: latent scores behind classes, and outliers."""

import math

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.compiled import kernel

# One row in a hundred may be an outlier or mislabelled, and then has this much more variance.
OUTLIER_SHARE, OUTLIER_VARIANCE = 0.01, 16.0


@kernel
def update_latents(
    labels: Ints, bounds: Floats, latents: Floats, residuals: Floats, generator: np.random.Generator
) -> None:
    """Redraws the scores behind classes (Albert and Chib 1993) or censored times.

    With one score, the label is its side of the bound, or −1 if it is known. With one for each
    class, the label is the highest.
    """
    for row in range(len(labels)):
        if labels[row] < 0:
            continue
        for output in range(len(latents)):
            if len(latents) == 1:
                bound, side = bounds[row], 2.0 * labels[row] - 1
            elif output != labels[row]:
                bound, side = latents[labels[row], row], -1.0
            else:
                bound, side = -np.inf, 1.0
                for other in range(len(latents)):
                    if other != output and latents[other, row] > bound:
                        bound = latents[other, row]
            mean = latents[output, row] - residuals[output, row]
            least = side * (bound - mean)
            # A normal draw above `least`: by rejection, or by Marsaglia's method in the tail.
            while True:
                if least < 0.5:
                    draw = generator.standard_normal()
                    if draw > least:
                        break
                else:
                    draw = math.sqrt(least**2 - 2 * math.log(1 - generator.random()))
                    if generator.random() * draw < least:
                        break
            latents[output, row], residuals[output, row] = mean + side * draw, side * draw


@kernel
def update_outliers(
    residuals: Floats, offsets: Floats, squares: float, freedom: int, generator: np.random.Generator
) -> float:
    """Redraws the intercepts, and the offset that takes up each outlying row's excess.

    Returns a draw of the factor that would bring the noise to unit variance. `squares` and
    `freedom` are what the nuisances add to that draw.
    """
    kept = OUTLIER_VARIANCE / (1 + OUTLIER_VARIANCE)
    odds = OUTLIER_SHARE / (1 - OUTLIER_SHARE) * math.sqrt(1 - kept)
    rows = residuals.shape[1]
    freedom += residuals.size + len(residuals)
    for output in range(len(residuals)):
        total = math.sqrt(rows) * generator.standard_normal()
        for row in range(rows):
            total += residuals[output, row]
        for row in range(rows):
            excess = residuals[output, row] - total / rows + offsets[output, row]
            offset = 0.0
            chance, surprise = generator.random(), kept * excess**2 / 2
            # exp(−s) ≥ 1 − s spares most rows the exponential.
            if (
                chance * (odds + 1 - surprise) < odds
                and chance * (odds + math.exp(-surprise)) < odds
            ):
                offset = kept * excess + math.sqrt(kept) * generator.standard_normal()
                freedom += 1
            residuals[output, row], offsets[output, row] = excess - offset, offset
            squares += (excess - offset) ** 2 + offset**2 / OUTLIER_VARIANCE
    # Wilson and Hilferty's χ², since numba's exact one is slow to compile.
    spread = 2 / (9 * freedom)
    root = max(1 - spread + math.sqrt(spread) * generator.standard_normal(), 0.1)
    return math.sqrt(freedom * root**3 / squares)
