"""What the joint model makes of permuted outcomes, which is a check on its probabilities.

With nothing to find, rounds add nothing to a single pass over the features, and a short chain is
enough. Only the first training set is permuted: what chance gives is much the same in the others.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from fanfold.jobs.cbda.adaptive.steps import UNAFFECTED_BY, at_most
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.basis import expand, in_pieces
from fanfold.methods.selection.credit import marginal_evidence
from fanfold.methods.selection.discoveries import (
    feature_correlations,
    group_probabilities,
    near_copies,
)
from fanfold.methods.selection.null_model import NullModel, null_model
from fanfold.methods.selection.posterior import sample_posterior
from fanfold.methods.selection.terms import Candidates
from fanfold.pipeline.stage import Arrays, Output, Run, Stage

_MOST_ROWS = 10_000
_JOB_CELLS, _PER_JOB = 1_000_000, 20
_FINALISTS, _DRAWS = 12, 50
# With log odds of any signal under this, no chain would come near a discovery.
_HOPELESS = -1.0
_KEPT = (*UNAFFECTED_BY, "jobs")


class Chance(NamedTuple):
    """Each is permutations × the probabilities that it gave."""

    features: Floats
    sets: Floats
    """The same, but that the best is replaced by the probability of any signal at all."""


@dataclass(frozen=True)
class _Screen:
    null: NullModel
    orders: Ints
    jobs: int


@dataclass(frozen=True)
class _Chains:
    null: NullModel
    orders: Ints
    finalists: Ints
    log_odds: Floats
    copy_correlation: float


def permutation_costs(rows: int, width: int, count: int) -> list[tuple[int, float]]:
    """The jobs of each of the two stages, and the seconds of one."""
    rows = min(rows, _MOST_ROWS)
    jobs = min(math.ceil(rows * width / _JOB_CELLS), width, 1000)
    screening = rows * (1e-8 * count + (4e-8 + 3e-10 * count) * width / jobs)
    return [(jobs, screening), (math.ceil(count / _PER_JOB), _PER_JOB * (1e-3 + 2e-6 * rows))]


def chance_probabilities(run: Run, rows: Rows, count: int, copy_correlation: float) -> Chance:
    generator = run.generator("permutations")
    null = null_model(at_most(rows, _MOST_ROWS, generator))
    if not len(null.residuals):
        return Chance(np.zeros((count, 1)), np.zeros((count, 1)))
    orders = null.permutations(count, generator).astype(np.int16)
    (jobs, seconds), (chain_jobs, chain_seconds) = permutation_costs(len(rows), rows.width, count)

    best = {"permutation": count, "finalist": _FINALISTS}
    outputs = {"feature": Output("int32", best), "evidence": Output("float32", best)}
    screen = _Screen(null, orders, jobs)
    [found] = run(
        Stage("permuted-features", jobs, _screen, screen, outputs, seconds, unaffected_by=_KEPT)
    )
    features, evidence = _best(*(np.hstack(list(found[name])) for name in outputs))
    log_odds = logsumexp(evidence, axis=1) - np.log(rows.width)

    outputs = {
        "probability": Output("float64", {"permutation": _PER_JOB, "finalist": _FINALISTS}),
        "any_signal": Output("float64", {"permutation": _PER_JOB}),
    }
    inputs = _Chains(null, orders, features, log_odds, copy_correlation)
    [results] = run(
        Stage(
            "permutations", chain_jobs, _chains, inputs, outputs, chain_seconds, unaffected_by=_KEPT
        )
    )
    probabilities, signal = (np.concatenate(list(results[name]))[:count] for name in outputs)
    return Chance(probabilities, np.column_stack([signal, probabilities[:, 1:]]))


def _screen(inputs: _Screen, job: int, _: np.random.Generator) -> Arrays:
    null, outcomes = inputs.null, inputs.null.permuted_residuals(inputs.orders)
    features = np.arange(job, null.rows.width, inputs.jobs)
    evidence = [np.full((_FINALISTS, len(outcomes)), -np.inf, dtype=np.float32)]
    for piece in in_pieces(len(features), len(null.rows)):
        basis = null.adjusted_basis(expand(null.rows, features[piece]))
        evidence.append(marginal_evidence(basis, len(piece), outcomes, null.freedom))
    padded = np.append(np.full(_FINALISTS, -1), features)
    best = _best(np.broadcast_to(padded, (len(outcomes), len(padded))), np.vstack(evidence).T)
    return dict(zip(("feature", "evidence"), best, strict=True))


def _best(features: Ints, evidence: Floats) -> tuple[Ints, Floats]:
    places = np.argpartition(-evidence, _FINALISTS - 1, axis=1)[:, :_FINALISTS]
    return np.take_along_axis(features, places, 1), np.take_along_axis(evidence, places, 1)


def _chains(inputs: _Chains, job: int, generator: np.random.Generator) -> Arrays:
    probabilities, signal = np.zeros((_PER_JOB, _FINALISTS)), np.zeros(_PER_JOB)
    rows = inputs.null.rows
    for place, number in enumerate(range(len(inputs.orders))[job * _PER_JOB :][:_PER_JOB]):
        if inputs.log_odds[number] < _HOPELESS:
            continue
        features = np.setdiff1d(inputs.finalists[number], -1)
        null = inputs.null.permuted(inputs.orders[number])
        draws = sample_posterior(null, Candidates(features, rows.width), 1, _DRAWS, generator).draws
        correlations = feature_correlations(rows, features)
        groups = near_copies(correlations, draws.mean(axis=0), inputs.copy_correlation)
        found = group_probabilities(draws, groups)[np.unique(groups)]
        probabilities[place, : len(found)] = -np.sort(-found)
        signal[place] = draws.any(axis=1).mean()
    return {"probability": probabilities, "any_signal": signal}
