"""Means and 95% intervals of draws that are too many to hold at once."""

import numpy as np

from fanfold.methods.common.arrays import Floats
from fanfold.methods.evaluation.intervals import TAIL


def interval(draws: Floats) -> tuple[Floats, Floats]:
    """Of rows × draws."""
    summary = DrawSummary(*draws.shape)
    summary.add(draws)
    return summary.low, summary.high


class DrawSummary:
    """Keeps only the tails, which is all that exact percentiles need."""

    def __init__(self, rows: int, draws: int) -> None:
        self._draws = draws
        self._tail = int(TAIL * (draws + 1))
        self._total = np.zeros(rows)
        self._lowest: Floats = np.zeros((rows, 0), dtype=np.float32)
        self._highest = self._lowest

    def add(self, draws: Floats) -> None:
        self._total += draws.sum(axis=1, dtype=np.float64)
        self._lowest = np.sort(np.hstack([self._lowest, draws]))[:, : self._tail].copy()
        self._highest = np.sort(np.hstack([self._highest, draws]))[:, -self._tail :].copy()

    @property
    def mean(self) -> Floats:
        return self._total / self._draws

    @property
    def low(self) -> Floats:
        return self._lowest[:, -1]

    @property
    def high(self) -> Floats:
        return self._highest[:, 0]
