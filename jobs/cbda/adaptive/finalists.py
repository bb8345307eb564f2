"""Jobs that sample the joint model of the finalists."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.cbda.adaptive.pairs import Pairs
from fanfold.jobs.cbda.adaptive.screening import Screening
from fanfold.jobs.cbda.adaptive.steps import Step, at_most, run_steps
from fanfold.methods.common.arrays import Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.null_model import null_model
from fanfold.methods.selection.posterior import sample_posterior
from fanfold.methods.selection.terms import Candidates, Shape
from fanfold.pipeline.stage import Arrays, Output, Run

# A fold's chains only choose a panel and count towards stability, which needs less precision.
JOBS, FOLD_JOBS, CHAINS_PER_JOB = 4, 1, 2
_FOLD_DRAWS = 200
# Longer chains follow if a probability above the first has a standard error above the second.
_POSSIBLE, _LARGEST_ERROR, _LONGER = 0.3, 0.05, 3
_CHAIN_CELLS = 4_000_000
_FEWEST_FINALISTS = 50


@dataclass(frozen=True)
class _Inputs:
    candidates: Candidates
    clear: Ints
    draws: int
    places: int


def finalist_count(rows: int, width: int, most: int, promising: int = 0) -> int:
    """A chain cannot hold all of a long table, and then does better with more rows of fewer."""
    return min(most, width, max(_CHAIN_CELLS // rows, _FEWEST_FINALISTS, 2 * promising))


def choose_finalists(screening: Screening, pairs: Pairs, rows: int, most: int) -> Candidates:
    """Up to a quarter of the places go to the most promising pairs, and the rest by credit."""
    count = finalist_count(rows, screening.width, most, screening.promising)
    kept = slice(max(count // 8, 1))
    ranked = np.concatenate([pairs.features[kept].ravel(), screening.order[:count]])
    first = np.sort(np.unique(ranked, return_index=True)[1])
    features = np.sort(ranked[first[:count]])
    positions = np.searchsorted(features, pairs.features[kept])
    return Candidates(features, screening.width, positions, pairs.log_priors[kept])


def chain_rows(rows: int, finalists: int) -> int:
    return min(rows, int(np.clip(_CHAIN_CELLS // finalists, 10_000, 200_000)))


def chain_draws(rows: int, finalists: int) -> int:
    """Many rows make each draw dearer. They also leave less in doubt, as few finalists do."""
    return int(np.clip(min(120_000 // rows, 10 * finalists), 100, 600))


def chain_job_seconds(rows: int, finalists: int) -> float:
    rows = chain_rows(rows, finalists)
    per_draw = 3e-7 * finalists + 2e-7 * rows + 1e-9 * rows * finalists
    sampling = CHAINS_PER_JOB * chain_draws(rows, finalists) * per_draw
    return 1e-4 * finalists + 1e-7 * rows * finalists + sampling


def run_chains(
    run: Run,
    trainings: Sequence[Rows],
    most: int,
    finalists: Sequence[Candidates],
    screenings: Sequence[Screening],
) -> list[Arrays]:
    """For each training set, its jobs' outputs with the draws of all in one array.

    If the first set's chains disagree about a possible discovery, it gets longer ones as well.
    """
    step = _step(len(trainings[0]), most, finalists, screenings)
    [found] = run_steps(run, trainings, step)
    draws = [[np.concatenate(list(each["included"]))] for each in found]
    means = draws[0][0].reshape(JOBS * CHAINS_PER_JOB, -1, draws[0][0].shape[1]).mean(axis=1)
    errors = means.std(axis=0, ddof=1) / np.sqrt(len(means))
    if (errors[means.mean(axis=0) > _POSSIBLE] > _LARGEST_ERROR).any():
        inputs = replace(step.inputs[0], draws=_LONGER * step.inputs[0].draws)
        outputs, seconds = _outputs(inputs.draws, inputs.places), _LONGER * step.seconds
        longer = Step("longer-chains", JOBS, _chains, [inputs], outputs, seconds)
        [[more]] = run_steps(run, trainings, longer)
        draws[0] += list(more["included"])
    return [each | {"included": np.vstack(own)} for each, own in zip(found, draws, strict=True)]


def _outputs(draws: int, places: int) -> dict[str, Output]:
    return {
        "included": Output("bool", {"draw": CHAINS_PER_JOB * draws, "finalist": places}),
        "shapes": Output("float32", {"shape": len(Shape), "finalist": places}),
        "partner": Output("int32", {"finalist": places}),
    }


def _step(
    rows: int, most: int, finalists: Sequence[Candidates], screenings: Sequence[Screening]
) -> Step[_Inputs]:
    width = finalists[0].width
    places = min(most, width)
    draws = chain_draws(rows, places)
    fold_draws = min(draws, _FOLD_DRAWS)
    inputs = [
        _Inputs(candidates, screening.clear, fold_draws if place else draws, places)
        for place, (candidates, screening) in enumerate(zip(finalists, screenings, strict=True))
    ]
    seconds = chain_job_seconds(rows, finalist_count(rows, width, most))
    folds = (FOLD_JOBS, _outputs(fold_draws, places))
    return Step("chains", JOBS, _chains, inputs, _outputs(draws, places), seconds, for_folds=folds)


def _chains(rows: Rows, inputs: _Inputs, _: int, generator: np.random.Generator) -> Arrays:
    candidates = inputs.candidates
    count = len(candidates.features)
    null = null_model(at_most(rows, chain_rows(len(rows), count), generator), inputs.clear)
    posterior = sample_posterior(null, candidates, CHAINS_PER_JOB, inputs.draws, generator)
    partners = np.full(inputs.places, -1)
    for pair in candidates.pairs[posterior.pairs > 0.5]:
        partners[pair] = candidates.features[pair[::-1]]
    unused = ((0, 0), (0, inputs.places - count))
    return {
        "included": np.pad(posterior.draws, unused),
        "shapes": np.pad(posterior.shapes.T, unused),
        "partner": partners,
    }
