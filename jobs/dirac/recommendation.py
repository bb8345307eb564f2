"""The fusion that a campaign recommends, in the written form that docs/dirac.md describes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.dirac.choices import ChoiceInputs
from fanfold.methods.common.arrays import Floats
from fanfold.methods.score_fusion.fusion_choice import STRATEGIES
from fanfold.pipeline.stage import Results
from fanfold.tables.study import Feature

Saved = Mapping[str, Any]


def recommended(advice: pd.DataFrame) -> str:
    """The simplest strategy that was shown to help in one analysis, or else the single score."""
    helps = advice.set_index("strategy")["helps"]
    return next((name for name in ("pair 1", "stepwise") if helps[name]), "single")


def save(choosing: ChoiceInputs, chosen: Results, number: int, strategy: str) -> dict[str, Any]:
    analysis, scores = choosing.analyses[number], choosing.scores

    def members(name: str) -> list[dict[str, Any]]:
        systems, signs = (
            chosen[key][number, STRATEGIES.index(name)] for key in ("members", "signs")
        )
        saved = []
        for system, sign in zip(systems[signs != 0], signs[signs != 0], strict=True):
            [values], feature = (
                scores.values(np.array([system]), analysis.rows),
                scores.feature(system),
            )
            distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            column = {"name": feature.name, "levels": list(feature.levels), "table": feature.table}
            saved.append(column | {"sign": int(sign), "values": distinct, "counts": counts})
        return saved

    saved = {"target": analysis.target, "analysis": str(analysis), "strategy": strategy}
    if outcome := scores.study.outcome:
        target: dict[str, Any] = {"classes": list(outcome.classes)}
    else:
        controls, cases = np.split(scores.target(analysis.target)[analysis.rows], analysis.size[:1])
        target = {"cuts": [float(controls.max()), float(cases.min())]}
    return saved | target | {"scores": members(strategy), "single": members("single")}


def features(scores: Sequence[Saved]) -> list[Feature]:
    return [Feature(each["name"], tuple(each["levels"]), each["table"]) for each in scores]


def fused_scores(scores: Sequence[Saved], values: Floats) -> Floats:
    """The mean of each row's ranks among the training subjects. A blank takes the middle rank."""
    total = np.zeros(len(values))
    for score, column in zip(scores, values.T, strict=True):
        running = np.append(0, score["counts"].cumsum()) / max(score["counts"].sum(), 1)
        below, up_to = (
            running[np.searchsorted(score["values"], column, x)] for x in ("left", "right")
        )
        total += score["sign"] * np.where(np.isnan(column), 0, (below + up_to - 1) / 2)
    # Rounding restores the ties that the order of addition breaks.
    return (0.5 + total / len(scores)).round(12)
