"""Choosing which systems to fuse on some subjects, and scoring that choice on the others."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.concordance import auroc
from fanfold.methods.score_fusion.fusion_gain import predict_fusion
from fanfold.methods.score_fusion.pair_fusion import summed_auroc

BEST_PAIRS = 5
STRATEGIES = ("single", *(f"pair {rank + 1}" for rank in range(BEST_PAIRS)), "stepwise")
MOST_SYSTEMS = 8
CANDIDATES = 300
"""Of more systems than this, only the strongest are considered."""
SHORTLIST = 100
"""The pairs with the highest predicted AUROC, which are then really fused."""
LEAST_STEP = 0.001
"""The gain in training AUROC for which stepwise fusion takes one more system."""


@dataclass(frozen=True)
class Choice:
    members: list[Ints]
    """The systems of each of `STRATEGIES`. Empty where there are too few to make that pair."""
    signs: Ints
    ranks: Floats
    """Systems × all subjects: oriented, from 0 to 1."""

    def aurocs(self, is_case: Mask, subjects: Mask) -> Floats:
        """Each strategy's AUROC among these subjects."""
        areas = np.full(len(STRATEGIES), np.nan)
        for strategy, systems in enumerate(self.members):
            if len(systems):
                # Rounding restores the ties that the order of addition breaks.
                fused = self.ranks[systems][:, subjects].mean(axis=0).round(12)
                areas[strategy] = auroc(is_case[subjects], fused)
        return areas


def order_codes(scores: Floats) -> Ints:
    """Each system's distinct values numbered from 1 in order, and 0 where missing."""
    from scipy.stats import rankdata

    missing = np.isnan(scores)
    codes = rankdata(np.where(missing, np.inf, scores), "dense", axis=1)
    return np.where(missing, 0, codes).astype(np.int64)


def choose(codes: Ints, controls: int, training: Mask) -> Choice:
    """Scales, directions and members, all from the `training` subjects. Controls come first."""
    ranks = training_ranks(codes, training)
    controls = int(training[:controls].sum())
    lead = rank_lead(ranks[:, training], controls)
    signs = np.where(lead < 0, -1, 1)
    ranks[lead < 0] = 1 - ranks[lead < 0]
    candidates = np.argsort(-np.abs(lead), kind="stable")[:CANDIDATES]
    known = np.ascontiguousarray(ranks[candidates][:, training])
    alone = summed_auroc(known, np.arange(len(known)).repeat(2).reshape(-1, 2), controls)
    pairs = _best_pairs(known, alone, controls)
    unfilled = [pairs[0, :0]] * (BEST_PAIRS - len(pairs))
    members = [
        alone.argmax(0, keepdims=True),
        *pairs,
        *unfilled,
        _stepwise(known, pairs[0], controls),
    ]
    return Choice([candidates[systems] for systems in members], signs, ranks)


def training_ranks(codes: Ints, training: Mask) -> Floats:
    """The share of training values below each value, ties counting half; ½ where missing."""
    width = codes.shape[1] + 1
    cells = codes + width * np.arange(len(codes))[:, None]
    counts = np.bincount(cells[:, training].ravel(), minlength=len(codes) * width)
    counts = counts.reshape(-1, width)
    counts[:, 0] = 0
    below = counts.cumsum(axis=1)
    shares = (below - counts / 2) / np.maximum(below[:, -1:], 1)
    shares[:, 0] = 0.5
    return shares.ravel()[cells]


def rank_lead(ranks: Floats, controls: int) -> Floats:
    """The cases' mean rank less the controls'. With no value missing, it is exactly AUROC − ½."""
    return ranks[:, controls:].mean(axis=1) - ranks[:, :controls].mean(axis=1)


def _best_pairs(ranks: Floats, alone: Floats, controls: int) -> Ints:
    pairs = np.column_stack(np.triu_indices(len(ranks), 1))
    if len(pairs) > SHORTLIST:
        within = (_correlations(ranks[:, :controls]) + _correlations(ranks[:, controls:])) / 2
        a, b = pairs.T
        predicted, _ = predict_fusion(alone[a], alone[b], within[a, b])
        pairs = pairs[np.argsort(-predicted, kind="stable")[:SHORTLIST]]
    return pairs[np.argsort(-summed_auroc(ranks, pairs, controls), kind="stable")[:BEST_PAIRS]]


def _correlations(ranks: Floats) -> Floats:
    centred = ranks - ranks.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
    return np.clip(centred @ centred.T, -1, 1)


def _stepwise(ranks: Floats, pair: Ints, controls: int) -> Ints:
    """Adds to a pair, with equal weight, whichever system most raises the training AUROC."""
    members = list(pair)
    # The last row holds the members' sum; dividing keeps it below 1.
    rows = np.vstack([ranks, ranks[pair].sum(axis=0)]) / MOST_SYSTEMS
    reached = summed_auroc(rows, pair[None], controls)[0]
    while len(members) < min(MOST_SYSTEMS, len(ranks)):
        others = np.setdiff1d(np.arange(len(ranks)), members)
        trials = np.column_stack([others, np.full(len(others), len(ranks))])
        areas = summed_auroc(rows, trials, controls)
        if areas.max() < reached + LEAST_STEP:
            break
        reached = areas.max()
        members.append(others[areas.argmax()])
        rows[-1] += rows[members[-1]]
    return np.array(members)
