"""Normal scores that apply to new rows: skew and outliers then cannot lead a linear model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fanfold.methods.arrays import Floats, Mask

_SCORES = np.linspace(-2.5, 2.5, 11)


@dataclass(frozen=True)
class NormalScores:
    """Linear between the training quantiles that lie at `_SCORES`, and flat beyond them."""

    numeric: Mask
    knots: Floats

    def __call__(self, design: Floats) -> Floats:
        measured = design[:, self.numeric]
        passed = np.zeros_like(measured)
        for low, high in zip(self.knots[:-1], self.knots[1:], strict=True):
            # A value that several knots share goes halfway through them, as tied ranks do.
            passed += np.clip(0.5 + (measured - (low + high) / 2) / (high - low + 1e-12), 0, 1)
        scores = design.copy()
        scores[:, self.numeric] = _SCORES[0] + passed * (_SCORES[1] - _SCORES[0])
        return scores


def fit_normal_scores(design: Floats, numeric: Mask) -> NormalScores:
    """`design` is standardised. Columns that are not `numeric` stay as they are."""
    return NormalScores(numeric, np.quantile(design[:, numeric], ndtr(_SCORES), axis=0))
