"""The search for features that act through a product, which may have no credit of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.cbda.adaptive.screening import Screening
from fanfold.jobs.cbda.adaptive.steps import Step, at_most, run_steps
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.basis import Basis, expand, spanning
from fanfold.methods.selection.interactions import (
    pair_log_priors,
    product_statistics,
    promising_products,
)
from fanfold.methods.selection.null_model import null_model
from fanfold.pipeline.stage import Arrays, Output, Run

_MOST_FEATURES, _OF_A_WIDER_TABLE = 5000, 2000
_MOST_ROWS = 4000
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
    clear: Ints


def paired_features(width: int) -> int:
    """In a much wider table than can be paired, a pure interaction is missed in any case."""
    return min(width, _MOST_FEATURES) if width <= 2 * _MOST_FEATURES else _OF_A_WIDER_TABLE


def pair_costs(rows: int, width: int) -> tuple[int, float]:
    """The jobs for one training set, and the seconds of each."""
    count, cases = paired_features(width), min(rows, _MOST_ROWS)
    jobs, across = -(-count // _TILE), (count + min(count, _TILE)) / 2
    return jobs, 3e-3 + across * (4e-8 * cases + min(count, _TILE) * (3e-11 * cases + 3e-9))


def search_pairs(
    run: Run, trainings: Sequence[Rows], screenings: Sequence[Screening]
) -> list[Pairs]:
    width = trainings[0].width
    searches = [_Search(each.order[: paired_features(width)], each.clear) for each in screenings]
    outputs = {
        "features": Output("int32", {"pair": _MOST_PAIRS, "side": 2}),
        "evidence": Output("float32", {"pair": _MOST_PAIRS, "part": ("log_odds", "log_prior")}),
    }
    jobs, seconds = pair_costs(len(trainings[0]), width)
    [found] = run_steps(run, trainings, Step("pairs", jobs, _search, searches, outputs, seconds))
    best = (
        _best(each["features"].reshape(-1, 2), each["evidence"].reshape(-1, 2)) for each in found
    )
    return [Pairs(features, evidence[:, 1]) for features, evidence in best]


def _best(features: Ints, evidence: Floats) -> tuple[Ints, Floats]:
    features = np.sort(features, axis=1)
    order = np.argsort(-evidence[:, 0], kind="stable")
    order = order[features[order, 0] != features[order, 1]]
    # A category has several columns, so one pair may be listed more than once.
    first = np.unique(features[order], axis=0, return_index=True)[1]
    order = order[np.sort(first)][:_MOST_PAIRS]
    return features[order], evidence[order]


def _search(rows: Rows, search: _Search, number: int, generator: np.random.Generator) -> Arrays:
    """One job pairs a run of the features with all that follow them, and with the clear ones.

    It treats rows as independent. The joint model, which does not, decides on what it finds.
    """
    rows = at_most(rows, _MOST_ROWS, generator)
    null = null_model(replace(rows, groups=np.arange(len(rows))))
    known = spanning(null.adjusted(expand(rows, search.clear).columns))
    residuals = null.residuals - null.residuals @ known.T @ known

    def lines(features: Ints) -> Basis:
        basis = expand(rows, features, orders=1)
        return replace(basis, source=features[basis.source]).only(basis.order == 0)

    found, evidence = [np.full((0, 2), -1)], [np.zeros((0, 2))]
    own, clear = lines(search.features[number * _TILE :][:_TILE]), lines(search.clear)
    starts = range((number + 1) * _TILE, len(search.features), _TILE)
    sides = [(own, own), (own, clear), (clear, own), (clear, clear)]
    for left, right in [*sides, *((own, lines(search.features[at:][:_TILE])) for at in starts)]:
        if not (len(left.source) and len(right.source) and len(residuals)):
            continue
        allowed = left.source.astype(np.int32)[:, None] != right.source.astype(np.int32)
        one, other = promising_products(left.columns, right.columns, residuals, allowed).T
        pairs = np.column_stack([left.source[one], right.source[other]])
        priors = pair_log_priors(np.isin(pairs, search.clear).sum(1), len(search.clear), rows.width)
        odds = product_statistics(left.columns[one], right.columns[other], residuals) / 2 + priors
        found.append(pairs)
        evidence.append(np.column_stack([odds, priors]))
    pairs, merits = _best(np.vstack(found), np.vstack(evidence))
    padding = ((0, _MOST_PAIRS - len(pairs)), (0, 0))
    return {"features": np.pad(pairs, padding), "evidence": np.pad(merits, padding)}
