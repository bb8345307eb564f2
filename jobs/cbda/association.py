"""The stage that tests each feature on its own against shuffled outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fanfold.jobs.cbda.rows import Rows
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.selection.association import association_p_values, excess_association
from fanfold.pipeline.stage import Arrays, Output, Stage

MOST_IN_A_PIECE = 1000
FOLDS = 5


@dataclass(frozen=True)
class Shuffling:
    """Features are dealt like cards into `pieces` jobs, each with room for `places` of them."""

    draw: Callable[[np.random.Generator], Rows]
    pieces: int
    places: int
    folds: Ints | None = None
    """Of the rows. Each feature's strength is then also measured without each fold."""

    def stage(self, seconds: float, unaffected_by: Sequence[str]) -> Stage["Shuffling"]:
        place = {"place": self.places}
        outputs = {"p_value": Output("float64", place)}
        if self.folds is not None:
            outputs["strength_without_fold"] = Output("float64", {"fold": FOLDS, **place})
        return Stage(
            "association", self.pieces, _test, self, outputs, seconds, unaffected_by=unaffected_by
        )


def by_feature(output: Floats, width: int) -> Floats:
    """An output of the stage, with its pieces put back together along the last axis."""
    return np.moveaxis(output, 0, -1).reshape(*output.shape[1:-1], -1)[..., :width]


def benjamini_hochberg(p_values: Floats) -> Floats:
    from scipy.stats import false_discovery_control

    return false_discovery_control(p_values)


def _test(inputs: Shuffling, piece: int, generator: np.random.Generator) -> Arrays:
    rows = inputs.draw(generator)
    features = np.arange(piece, len(rows.study.features), inputs.pieces)
    values, levels = rows.values(features), rows.study.levels[features]
    found = np.full((1 + FOLDS, inputs.places), np.nan)
    filled = found[:, : len(features)]
    filled[0] = association_p_values(
        values, levels, rows.outcome, rows.classes, rows.groups, generator
    )
    for fold in range(FOLDS) if inputs.folds is not None else ():
        kept = inputs.folds != fold
        filled[1 + fold] = excess_association(
            values[kept], levels, rows.outcome[kept], rows.classes
        )
    return {"p_value": found[0], "strength_without_fold": found[1:]}
