"""A fusion's AUROC and its chance of a gain, from two AUROCs and a within-class correlation.

A formula gives most of the answer. Polynomials fitted to simulated fusions give its correction,
the size of its error, and the odds of a gain where the predicted change is near that size.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import ArrayLike
from scipy.special import expit

from fanfold.methods.common.arrays import Floats, Mask

DEGREES = sorted((term for term in product(range(6), repeat=3) if sum(term) <= 5), key=sum)
QUADRATIC, CUBIC = 10, 20
"""How many of the first `DEGREES` make up a polynomial of that order."""
NEAR = 8.0
"""The margin, in typical errors, beyond which a gain or a loss is all but certain."""
AT_ONCE = 2048


class Prediction(NamedTuple):
    predicted_auroc: Floats
    gain_probability: Floats
    """That the fusion's AUROC exceeds that of the better system."""


class Ties(NamedTuple):
    """For each fusion. A system's ties are the share of its ranks' variance that they take away."""

    a: Floats
    b: Floats
    share_of_cases: Floats


@dataclass(frozen=True)
class FusionTerms:
    """What the model makes of its three inputs before any coefficient is used."""

    best: Floats
    formula: Floats
    basis: Floats
    """Legendre polynomials × fusions."""
    change_by_ties: Floats | float = 0.0

    @classmethod
    def of(cls, auroc_a: Floats, auroc_b: Floats, correlation: Floats) -> "FusionTerms":
        a, b = auroc_a - 0.5, auroc_b - 0.5
        # Reversing both systems reverses their fusion, so one half of the plane serves for both.
        side = np.where(a + b < 0, -1, 1)
        stronger, weaker = np.maximum(side * a, side * b), np.minimum(side * a, side * b)
        # The arcs stretch the ends of each range, where the boundary bends most.
        coordinates = (
            2 * np.maximum(weaker, 0) / np.maximum(stronger, 1e-3) - 1,
            4 / np.pi * np.arcsin(2 * stronger) - 1,
            2 / np.pi * np.arccos(correlation) - 1,
        )
        x, y, z = (legvander(coordinate, 5).T for coordinate in coordinates)
        basis = np.empty((len(DEGREES), len(a)))
        for row, (i, j, k) in zip(basis, DEGREES, strict=True):
            np.multiply(x[i] * y[j], z[k], out=row)
        return cls(np.maximum(auroc_a, auroc_b), _fused_by_moments(a, b, correlation), basis)

    def auroc(self, correction: Floats) -> Floats:
        return 0.5 + self.formula * (1 + correction @ self.basis) + self.change_by_ties

    def error(self, log_error: Floats) -> Floats:
        return np.exp(log_error @ self.basis[:CUBIC])

    def odds_basis(self, margin: Floats) -> Floats:
        """Far from the boundary the polynomials fade, so that they cannot overturn a clear call."""
        slope = np.arcsinh(2 * margin / NEAR)
        faded = self.basis / (1 + (margin / NEAR) ** 2)
        return np.vstack([faded, slope * faded[:QUADRATIC], slope, np.tanh(margin / 2)])


@dataclass(frozen=True)
class FusionModel:
    correction: Floats
    log_error: Floats
    log_odds: Floats

    @classmethod
    def from_saved(cls, saved: Mapping[str, ArrayLike]) -> "FusionModel":
        return cls(*(np.asarray(saved[key]) for key in ("correction", "log_error", "log_odds")))

    def saved(self) -> dict[str, Floats]:
        return {
            "correction": self.correction,
            "log_error": self.log_error,
            "log_odds": self.log_odds,
        }

    def predict(
        self,
        auroc_a: ArrayLike,
        auroc_b: ArrayLike,
        correlation: ArrayLike,
        ties: Ties | None = None,
    ) -> Prediction:
        """The arguments broadcast. Where one is NaN, so is the answer."""
        inputs = np.array(
            np.broadcast_arrays(auroc_a, auroc_b, correlation, *(ties or ())), dtype=np.float64
        )
        flat = inputs.reshape(len(inputs), -1)
        answers = np.empty((2, flat.shape[1]))
        for piece in pieces(flat.shape[1]):
            answers[:, piece] = self._predict(*flat[:, piece])
        return Prediction(*answers.reshape(2, *inputs.shape[1:]))

    def partner_auroc(self, auroc: ArrayLike, correlation: ArrayLike, probability: float) -> Floats:
        """The least AUROC, from 0.5 to `auroc`, at which a partner helps with this probability.

        NaN where not even an equally good partner does.
        """
        best, correlation = np.broadcast_arrays(np.asarray(auroc, dtype=np.float64), correlation)

        def helps(partner: Floats) -> Mask:
            return self.predict(best, partner, correlation).gain_probability >= probability

        low, high = np.full(best.shape, 0.5), best
        for _ in range(14):
            middle = (low + high) / 2
            enough = helps(middle)
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return np.where(helps(best), np.where(low == 0.5, low, high), np.nan)

    def margin(self, terms: FusionTerms) -> Floats:
        """The predicted change of AUROC, in typical errors."""
        return (terms.auroc(self.correction) - terms.best) / terms.error(self.log_error)

    def _predict(
        self, auroc_a: Floats, auroc_b: Floats, correlation: Floats, *ties: Floats
    ) -> Prediction:
        terms = FusionTerms.of(auroc_a, auroc_b, correlation)
        if ties:
            change = _change_by_ties(auroc_a - 0.5, auroc_b - 0.5, correlation, Ties(*ties))
            terms = replace(terms, change_by_ties=change)
        probability = expit(self.log_odds @ terms.odds_basis(self.margin(terms)))
        copies = (correlation == 1) & (auroc_a == auroc_b)
        return Prediction(
            np.where(copies, terms.best, np.clip(terms.auroc(self.correction), 0, 1)),
            probability * ~(copies | (terms.best == 1)),
        )


def pieces(count: int) -> list[slice]:
    """Runs of fusions whose polynomials take little memory."""
    return [slice(start, start + AT_ONCE) for start in range(0, count, AT_ONCE)]


def _fused_by_moments(a: Floats, b: Floats, correlation: Floats) -> Floats:
    """The fused AUROC − ½, from the systems' own, if the fused ranks had the shape of theirs.

    With ranks scaled to 0–1, the class means differ by exactly d = AUROC − ½, which leaves
    1/12 − d²/4 as the variance within equal classes. Means and covariances add.
    """
    variance_a, variance_b = 1 / 12 - a * a / 4, 1 / 12 - b * b / 4
    within = variance_a + variance_b + 2 * correlation * np.sqrt(variance_a * variance_b)
    total = np.maximum(within + (a + b) ** 2 / 4, 1e-12)
    return np.clip((a + b) / np.sqrt(12 * total), -0.5, 0.5)


def _change_by_ties(a: Floats, b: Floats, correlation: Floats, ties: Ties) -> Floats:
    """What ties add to the formula above. The simulated scores have none.

    Tied ranks vary less, so they weigh less in a sum, and each system breaks the other's ties.
    """
    balance = ties.share_of_cases * (1 - ties.share_of_cases)

    def fused(ties_a: Floats | float, ties_b: Floats | float) -> Floats:
        within_a = np.maximum((1 - ties_a) / 12 - balance * a * a, 0)
        within_b = np.maximum((1 - ties_b) / 12 - balance * b * b, 0)
        within = within_a + within_b + 2 * correlation * np.sqrt(within_a * within_b)
        total = np.maximum(within + balance * (a + b) ** 2, 1e-10)
        return (a + b) * np.sqrt((1 - ties_a * ties_b) / (12 * total))

    return fused(ties.a, ties.b) - fused(0, 0)
