"""The search for features that act through a product, which may have no credit of their own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from fanfold.jobs.cbda.adaptive.rounds import MOST_ROWS, Ledger
from fanfold.jobs.cbda.adaptive.training import Step, Training, run_steps
from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.selection.basis import expand, outcome_contrasts
from fanfold.methods.selection.credit import ridge_slopes
from fanfold.methods.selection.interactions import pair_log_priors, product_statistics
from fanfold.pipeline.stage import Arrays, Output, Run

MOST_FEATURES = 5000
_TILE = 1000
_MOST_PAIRS = 16


@dataclass(frozen=True)
class Pairs:
    features: Ints
    """Pairs × 2, the most promising first."""
    log_priors: Floats


@dataclass(frozen=True)
class _Search:
    features: Ints
    sure: Mask
    """Which of them matter alone, beyond any doubt."""


def tiles(width: int) -> list[tuple[slice, slice]]:
    """Blocks of the table of pairs, one for each job."""
    sides = [slice(at, at + _TILE) for at in range(0, min(width, MOST_FEATURES), _TILE)]
    return list(combinations_with_replacement(sides, 2))


def tile_seconds(rows: int, width: int) -> float:
    side = min(width, _TILE)
    return 2e-3 + min(rows, MOST_ROWS) * side * (1.5e-7 + 6e-11 * side) + 1.5e-8 * side**2


def search_pairs(run: Run, trainings: Sequence[Training], ledgers: Sequence[Ledger]) -> list[Pairs]:
    rows, width = trainings[0].study.rows, len(trainings[0].study.features)
    searches = []
    for ledger in ledgers:
        features, leaders = ledger.order[:MOST_FEATURES], ledger.leaders(rows)
        # The largest squared t statistic of useless features is about twice the log of their count.
        sure = leaders[ledger.means.max(axis=0)[leaders] > 2 * math.log(width) + 4]
        searches.append(_Search(features, np.isin(features, sure)))
    outputs = {
        "features": Output("int32", {"pair": _MOST_PAIRS, "side": 2}),
        "evidence": Output("float32", {"pair": _MOST_PAIRS, "part": ("log_odds", "log_prior")}),
    }
    step = Step("pairs", len(tiles(width)), _search, searches, outputs, tile_seconds(rows, width))
    return [_best(results) for results in run_steps(run, trainings, step)[0]]


def _best(results: Arrays) -> Pairs:
    features = results["features"].reshape(-1, 2)
    odds, priors = results["evidence"].reshape(-1, 2).T
    order = np.argsort(-odds, kind="stable")
    order = order[np.isfinite(odds[order])]
    # A category has several columns, so one pair may be listed more than once.
    first = np.unique(features[order], axis=0, return_index=True)[1]
    order = order[np.sort(first)][:_MOST_PAIRS]
    return Pairs(features[order], priors[order])


def _search(
    training: Training, search: _Search, number: int, generator: np.random.Generator
) -> Arrays:
    sample, levels = training.draw(MOST_ROWS, generator), training.study.levels
    sure = search.features[search.sure]
    known = expand(sample.values(sure), levels[sure]).columns
    contrasts = outcome_contrasts(sample.outcome, sample.classes)
    residuals = contrasts - ridge_slopes(contrasts, known) @ known

    one, other = tiles(len(levels))[number]
    left = expand(sample.values(search.features[one]), levels[search.features[one]], orders=1)
    right = left
    if one != other:
        right = expand(sample.values(search.features[other]), levels[search.features[other]], 1)
    down, across = one.start + left.source, other.start + right.source
    counts = search.sure.astype(np.int8)
    priors = pair_log_priors(counts[down, None], counts[across], len(sure), len(levels))
    odds = product_statistics(left, right, residuals) / 2 + priors
    odds[down[:, None] >= across] = -np.inf

    count = min(_MOST_PAIRS, odds.size)
    best = np.unravel_index(np.argpartition(-odds.ravel(), count - 1)[:count], odds.shape)
    features, evidence = np.full((_MOST_PAIRS, 2), -1), np.full((_MOST_PAIRS, 2), -np.inf)
    features[:count] = search.features[np.column_stack([down[best[0]], across[best[1]]])]
    evidence[:count] = np.column_stack([odds[best], priors[best]])
    return {"features": features, "evidence": evidence}
