"""Running totals over fusions. They stay the same size however many fusions are added."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.score_fusion.fusion_boundary import BINS, correlation_bin
from fanfold.methods.score_fusion.fusion_model import Prediction

DIVERSITY = {"rank": "spearman", "score": "pearson"}
"""The correlation that belongs to each type of fusion."""
CELLS = 50
DECILES = 10
BARS = 10
"""In the histogram of the correlations in each bin."""


class Fusions(NamedTuple):
    auroc_a: Floats
    auroc_b: Floats
    correlation: Floats
    fused: Floats

    @classmethod
    def of(cls, measures: Mapping[str, ArrayLike] | pd.DataFrame, fusion: str) -> "Fusions":
        names = ("auroc_a", "auroc_b", DIVERSITY[fusion], f"{fusion}_auroc")
        return cls(*(np.asarray(measures[name], dtype=np.float64) for name in names))

    @property
    def change(self) -> Floats:
        return self.fused - np.maximum(self.auroc_a, self.auroc_b)


@dataclass
class GainMap:
    """Fusions by bin of correlation and by cell of the two AUROCs, each from 0.5 to 1."""

    totals: Floats = field(default_factory=lambda: np.zeros((3, BINS, CELLS, CELLS)))
    """The count, the gains, and the summed change. Each fusion is entered once, as A against B."""
    correlations: Floats = field(default_factory=lambda: np.zeros((BINS, BARS)))

    def add(self, fusions: Fusions) -> None:
        counts, _ = np.histogram(fusions.correlation, BINS * BARS, (-1, 1))
        self.correlations += counts.reshape(BINS, BARS)
        # The nudge keeps an AUROC such as 0.57, stored just below that, out of the cell before.
        a, b = (np.minimum((auroc - 0.5) * 2 * CELLS + 1e-4, CELLS - 1) for auroc in fusions[:2])
        shown = (a >= 0) & (b >= 0)
        cells = (correlation_bin(fusions.correlation) * CELLS + a.astype(int)) * CELLS
        cells = (cells + b.astype(int))[shown]
        change = fusions.change[shown]
        for total, weights in zip(self.totals, (None, change > 0, change), strict=True):
            total += np.bincount(cells, weights, total.size).reshape(total.shape)


@dataclass
class Scorecard:
    """How well gains were predicted."""

    deciles: Floats = field(default_factory=lambda: np.zeros((3, DECILES)))
    """By tenth of predicted probability: the count, the summed probability, and the gains."""
    sums: Floats = field(default_factory=lambda: np.zeros(4))

    def add(self, fusions: Fusions, prediction: Prediction, lowess_calls: Mask) -> None:
        gained, probability = fusions.change > 0, prediction.gain_probability
        decile = np.minimum((probability * DECILES).astype(int), DECILES - 1)
        self.deciles += [np.bincount(decile, part, DECILES) for part in (None, probability, gained)]
        self.sums += [
            np.sum((probability > 0.5) != gained),
            np.sum(lowess_calls != gained),
            np.sum((probability - gained) ** 2),
            np.sum((prediction.predicted_auroc - fusions.fused) ** 2),
        ]

    def figures(self) -> dict[str, float]:
        counts, expected, gains = self.deciles
        count = counts.sum()
        wrong, wrong_lowess, brier, squared_error = self.sums / count
        return {
            "scored": int(count),
            "gain_rate": gains.sum() / count,
            "wrong_model": wrong,
            "wrong_lowess": wrong_lowess,
            "wrong_commoner": min(gains.sum(), count - gains.sum()) / count,
            "brier": brier,
            "calibration_error": np.abs(expected - gains).sum() / count,
            "uncertain_share": counts[1:-1].sum() / count,
            "auroc_rmse": np.sqrt(squared_error),
        }

    def calibration(self) -> pd.DataFrame:
        counts, expected, gains = self.deciles[:, self.deciles[0] > 0]
        return pd.DataFrame(
            {
                "fusions": counts.astype(int),
                "predicted": expected / counts,
                "gained": gains / counts,
            }
        )
