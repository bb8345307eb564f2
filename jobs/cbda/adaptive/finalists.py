"""Jobs that judge the finalists together, on the true outcome and on shuffled ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fanfold.jobs.cbda.adaptive.pairs import Pairs
from fanfold.jobs.cbda.adaptive.rounds import Ledger
from fanfold.jobs.cbda.adaptive.training import Step, Training
from fanfold.jobs.cbda.rows import Rows
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.evaluation.resampling import permuted
from fanfold.methods.selection.basis import shuffled_contrasts
from fanfold.methods.selection.credit import marginal_evidence
from fanfold.methods.selection.discoveries import group_probabilities, likeness, near_copies
from fanfold.methods.selection.joint_judgement import Candidates, judge
from fanfold.methods.selection.terms import SHAPES
from fanfold.pipeline.stage import Arrays, Output

# A fold's chains only choose a panel and count towards stability, which needs less precision.
CHAINS, FOLD_CHAINS = 8, 2
_CHAIN_CELLS = 4_000_000
_FEWEST_FINALISTS = 50
_SHUFFLES_PER_JOB = 20
_SHUFFLED_ROWS = 10_000
_SHUFFLED_FINALISTS = 8
_SHUFFLED_DRAWS = 40
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Finalists:
    features: Ints
    pairs: Ints
    """Pairs × 2, as positions in `features`."""
    pair_log_priors: Floats


def finalist_count(rows: int, width: int, most: int, promising: int = 0) -> int:
    """A chain cannot hold all of a long table, and then does better with more rows of fewer."""
    return min(most, width, max(_CHAIN_CELLS // rows, _FEWEST_FINALISTS, 2 * promising))


def choose_finalists(ledger: Ledger, pairs: Pairs, rows: int, most: int) -> Finalists:
    """Up to a quarter of the places go to the most promising pairs, and the rest by credit."""
    count = finalist_count(rows, len(ledger.order), most, int(ledger.promising.sum()))
    kept = slice(max(count // 8, 1))
    ranked = np.concatenate([pairs.features[kept].ravel(), ledger.order])
    first = np.sort(np.unique(ranked, return_index=True)[1])
    features = np.sort(ranked[first[:count]])
    positions = np.searchsorted(features, pairs.features[kept])
    return Finalists(features, positions, pairs.log_priors[kept])


def chain_rows(rows: int, finalists: int) -> int:
    return min(rows, int(np.clip(_CHAIN_CELLS // finalists, 10_000, 200_000)))


def chain_draws(rows: int, finalists: int) -> int:
    """Many rows make each draw dearer. They also leave less in doubt, as few finalists do."""
    return int(np.clip(min(150_000 // rows, 10 * finalists), 100, 1000))


def chain_seconds(rows: int, finalists: int) -> float:
    rows = chain_rows(rows, finalists)
    per_draw = 3e-7 * finalists + 2e-7 * rows + 1e-9 * rows * finalists
    return 1e-4 * finalists + 2e-7 * rows * finalists + chain_draws(rows, finalists) * per_draw


def judgement_step(
    rows: int, width: int, most: int, finalists: Sequence[Finalists]
) -> Step[tuple[Finalists, int, int]]:
    places = min(most, width)
    draws = chain_draws(rows, places)
    outputs = {
        "included": Output("bool", {"draw": draws, "finalist": places}),
        "shapes": Output("float32", {"shape": len(SHAPES), "finalist": places}),
        "partner": Output("int32", {"finalist": places}),
    }
    inputs = [(chosen, draws, places) for chosen in finalists]
    seconds = chain_seconds(rows, finalist_count(rows, width, most))
    return Step("judgement", CHAINS, _chain, inputs, outputs, seconds, fold_jobs=FOLD_CHAINS)


def _chain(
    training: Training, inputs: tuple[Finalists, int, int], _: int, generator: np.random.Generator
) -> Arrays:
    (finalists, draws, places), study = inputs, training.study
    count = len(finalists.features)
    sample = training.draw(chain_rows(study.rows, count), generator)
    candidates = Candidates(
        sample.values(finalists.features),
        study.levels[finalists.features],
        len(study.features),
        finalists.pairs,
        finalists.pair_log_priors,
    )
    judgement = judge(candidates, sample.outcome, sample.classes, sample.groups, draws, generator)
    partners = np.full(places, -1)
    for pair in finalists.pairs[judgement.pairs > 0.5]:
        partners[pair] = finalists.features[pair[::-1]]
    unused = ((0, 0), (0, places - count))
    return {
        "included": np.pad(judgement.draws, unused),
        "shapes": np.pad(judgement.shapes.T, unused),
        "partner": partners,
    }


def permutation_step(rows: int, width: int, permutations: int, copies: float) -> Step[float]:
    """Run for the first training set only: what chance gives is much the same in the others."""
    rows = min(rows, _SHUFFLED_ROWS)
    seconds = 1.2e-7 * rows * width + _SHUFFLES_PER_JOB * (5e-3 + 1e-5 * rows)
    dimensions = {"shuffle": _SHUFFLES_PER_JOB, "finalist": _SHUFFLED_FINALISTS}
    jobs = math.ceil(permutations / _SHUFFLES_PER_JOB)
    outputs = {"probability": Output("float64", dimensions)}
    return Step("permutations", jobs, _shuffles, [copies], outputs, seconds)


def _shuffles(training: Training, copies: float, _: int, generator: np.random.Generator) -> Arrays:
    """The probabilities that the joint model gives to the best features of shuffled outcomes.

    With nothing to find, rounds add nothing to a single pass and a short chain is enough.
    """
    sample, levels = training.draw(_SHUFFLED_ROWS, generator), training.study.levels
    outcomes = [
        permuted(sample.outcome, sample.groups, generator) for _ in range(_SHUFFLES_PER_JOB)
    ]
    contrasts = shuffled_contrasts(outcomes, sample.classes)
    probabilities = np.zeros((len(outcomes), _SHUFFLED_FINALISTS))
    for row, outcome, features in zip(
        probabilities, outcomes, _best_alone(sample, contrasts), strict=True
    ):
        values = sample.values(features)
        candidates = Candidates(values, levels[features], len(levels))
        draws = judge(
            candidates, outcome, sample.classes, sample.groups, _SHUFFLED_DRAWS, generator
        ).draws
        heads = near_copies(likeness(values, levels[features]), draws.mean(axis=0), copies)
        found = group_probabilities(draws, heads)[np.unique(heads)]
        row[: len(found)] = found
    return {"probability": probabilities}


def _best_alone(sample: Rows, contrasts: Floats) -> Ints:
    levels = sample.study.levels
    pieces = math.ceil(len(levels) * len(sample) / _CELLS_AT_ONCE)
    evidence = np.hstack(
        [
            marginal_evidence(sample.values(columns), levels[columns], contrasts)
            for columns in np.array_split(np.arange(len(levels)), pieces)
        ]
    )
    return np.argsort(-evidence, axis=1, kind="stable")[:, :_SHUFFLED_FINALISTS]
