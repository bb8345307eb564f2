"""The stage that chooses fusions on training folds and scores them on held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.dirac.analyses import FusionAnalysis, ScoreColumns
from fanfold.jobs.dirac.settings import AMENDABLE
from fanfold.methods.common.arrays import Numbers
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.outcomes import Binary
from fanfold.methods.score_fusion.fusion_choice import (
    CANDIDATES,
    MOST_SYSTEMS,
    STRATEGIES,
    Choice,
    choose,
    order_codes,
    rank_lead,
    training_ranks,
)
from fanfold.pipeline.stage import Output, Stage

FOLDS, REPEATS = 5, 4


@dataclass(frozen=True)
class ChoiceInputs:
    scores: ScoreColumns
    analyses: Sequence[FusionAnalysis]


def choices_stage(choosing: ChoiceInputs) -> Stage[ChoiceInputs]:
    rows = float(np.mean([len(analysis.rows) for analysis in choosing.analyses]))
    systems = len(choosing.analyses[0].systems)
    candidates = min(systems, CANDIDATES)
    each = 2e-3 + 2e-7 * candidates**2 + rows * (25e-9 * systems + 60e-9 * candidates + 1e-6)
    by_strategy = {"strategy": STRATEGIES}
    return Stage(
        name="choices",
        jobs=len(choosing.analyses),
        job=cross_validate,
        inputs=choosing,
        outputs={
            "held_out_auroc": Output("float64", {"fold": FOLDS * REPEATS, **by_strategy}),
            "apparent_auroc": Output("float64", by_strategy),
            "stability": Output("float64", by_strategy),
            "members": Output("int32", {**by_strategy, "member": MOST_SYSTEMS}),
            "signs": Output("int8", {**by_strategy, "member": MOST_SYSTEMS}),
        },
        seconds=(FOLDS * REPEATS + 1) * each,
        unaffected_by=AMENDABLE,
    )


def cross_validate(
    choosing: ChoiceInputs, job: int, generator: np.random.Generator
) -> dict[str, Numbers]:
    """`members` and `signs` are the choice made on all rows; a sign of 0 marks an empty place."""
    analysis = choosing.analyses[job]
    codes = order_codes(choosing.scores.values(analysis.systems, analysis.rows))
    is_case, everyone = analysis.is_case, np.ones(len(analysis.rows), dtype=bool)
    groups = choosing.scores.study.groups[analysis.rows]
    final = choose(codes, analysis.size.controls, everyone)
    held_out = np.full((REPEATS, FOLDS, len(STRATEGIES)), np.nan)
    agreement = []
    for areas in held_out:
        folds = assign_folds(Binary(is_case), groups, FOLDS, generator)
        for fold in range(FOLDS):
            tested = folds == fold
            if all(len(np.unique(is_case[side])) == 2 for side in (tested, ~tested)):
                choice = choose(codes, analysis.size.controls, ~tested)
                areas[fold] = choice.aurocs(is_case, tested)
                agreement.append(_agreement(final, choice))
    members, signs = np.zeros((2, len(STRATEGIES), MOST_SYSTEMS), dtype=np.int32)
    for strategy, systems in enumerate(final.members):
        members[strategy, : len(systems)] = analysis.systems[systems]
        signs[strategy, : len(systems)] = final.signs[systems]
    return {
        "held_out_auroc": held_out.reshape(-1, len(STRATEGIES)),
        "apparent_auroc": final.aurocs(is_case, everyone),
        "stability": np.mean(agreement, axis=0),
        "members": members,
        "signs": signs,
    }


def _agreement(final: Choice, other: Choice) -> list[float]:
    """For each strategy, the share of the final members that the other choice has too."""
    return [
        np.isin(ours, theirs).sum() / max(len(ours), 1)
        for ours, theirs in zip(final.members, other.members, strict=True)
    ]


def narrowed(scores: ScoreColumns, analysis: FusionAnalysis, count: int) -> FusionAnalysis:
    """The analysis with only its `count` strongest systems."""
    everyone, leads = np.ones(len(analysis.rows), dtype=bool), []
    for piece in np.array_split(analysis.systems, 1 + len(analysis.systems) // CANDIDATES):
        ranks = training_ranks(order_codes(scores.values(piece, analysis.rows)), everyone)
        leads.append(np.abs(rank_lead(ranks, analysis.size.controls)))
    kept = np.sort(np.argsort(-np.concatenate(leads), kind="stable")[:count])
    return replace(analysis, systems=analysis.systems[kept])
