"""Normal scores that apply to new rows: skew and outliers then cannot lead a linear model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fanfold.methods.common.arrays import Floats, Mask

_SCORES = np.linspace(-2.5, 2.5, 11)


@dataclass(frozen=True)
class NormalScores:
    """Linear between the training quantiles that lie at `_SCORES`, and flat beyond them."""

    numeric: Mask
    knots: Floats

    def __call__(self, design: Floats) -> Floats:
        from fanfold.methods.preparation.normal_score_kernel import count_knots_passed

        passed = np.ascontiguousarray(design[:, self.numeric], dtype=np.float64)
        middles, widths = (self.knots[:-1] + self.knots[1:]) / 2, np.diff(self.knots, axis=0)
        count_knots_passed(passed, middles, 1 / (widths + 1e-12), np.empty(passed.shape[1]))
        scores = design.copy()
        scores[:, self.numeric] = _SCORES[0] + passed * (_SCORES[1] - _SCORES[0])
        return scores


def fit_normal_scores(design: Floats, numeric: Mask) -> NormalScores:
    """`design` is standardised. Columns that are not `numeric` stay as they are."""
    return NormalScores(numeric, np.quantile(design[:, numeric], ndtr(_SCORES), axis=0))
