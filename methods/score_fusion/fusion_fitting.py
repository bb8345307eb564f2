"""Fitting a `FusionModel` to fusions whose results are known."""

from dataclasses import replace
from functools import partial

import numpy as np

from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.learners.penalised import Penalty, Problem, binomial_loss
from fanfold.methods.score_fusion.fusion_model import CUBIC, NEAR, FusionModel, FusionTerms, pieces

FOR_THE_MEAN = 30_000
FOR_THE_ODDS = 50_000
"""Fusions enough for each part. The odds learn mostly from the few near the boundary."""
THINNING = 8
"""One in so many of the clear gains and losses stands for the rest."""


def fit_fusion_model(
    auroc_a: Floats, auroc_b: Floats, correlation: Floats, fused: Floats
) -> FusionModel:
    inputs = np.array([auroc_a, auroc_b, correlation], dtype=np.float64)
    model = _fit_mean(FusionTerms.of(*inputs[:, :FOR_THE_MEAN]), fused[:FOR_THE_MEAN])
    margin = np.empty(len(fused))
    for piece in pieces(len(fused)):
        margin[piece] = model.margin(FusionTerms.of(*inputs[:, piece]))
    gained = fused > np.maximum(auroc_a, auroc_b)
    clear = (np.abs(margin) > NEAR / 2) & (gained == (margin > 0))
    kept = np.flatnonzero(~clear | (np.arange(len(fused)) % THINNING == 0))[:FOR_THE_ODDS]
    inputs, margin = inputs[:, kept], margin[kept]
    basis = np.hstack(
        [
            FusionTerms.of(*inputs[:, piece]).odds_basis(margin[piece])
            for piece in pieces(len(margin))
        ]
    )
    weights = np.where(clear[kept], THINNING, 1.0)
    return replace(model, log_odds=_fit_odds(basis, gained[kept], weights))


def _fit_mean(terms: FusionTerms, fused: Floats) -> FusionModel:
    """Least squares, each round weighted by the last one's errors, which span a hundredfold."""
    error = np.full(len(fused), 0.005)
    for _ in range(2):
        # A penalty of 100 is a prior that no term corrects the formula by much over a tenth.
        correction = _ridge(
            terms.basis * (terms.formula / error), (fused - 0.5 - terms.formula) / error, 100.0
        )
        misses = np.abs(fused - terms.auroc(correction))
        log_error = _ridge(terms.basis[:CUBIC], np.log(misses + 1e-4), 0.1)
        error = terms.error(log_error)
    return FusionModel(correction, log_error, np.empty(0))


def _ridge(basis: Floats, target: Floats, penalty: float) -> Floats:
    return np.linalg.solve(basis @ basis.T + penalty * np.eye(len(basis)), basis @ target)


def _fit_odds(basis: Floats, gained: Mask, weights: Floats) -> Floats:
    problem = Problem(basis.T, gained.astype(np.float64), partial(binomial_loss, weights))
    return problem.solve(Penalty(l1=0, l2=1), np.zeros(len(basis)))
