"""Whether a feature's lead would survive new data.

Jobs share one table, so a feature that agrees with the outcome by luck leads in job after job, and
its count is as significant as enough jobs can make it. Shuffling the outcome tells the two apart.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from fanfold.jobs.cbda.paper.design import AMENDABLE
from fanfold.jobs.cbda.paper.split import FOLDS, Rows, Training
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.selection.association import (
    association_p_values,
    association_seconds,
    excess_association,
)
from fanfold.pipeline.stage import Output, Stage

_MOST_FEATURES = 1000
_MOST_CELLS = 4_000_000


@dataclass(frozen=True)
class Shuffling:
    rows: Rows
    folds: Ints
    pieces: int

    def features(self, piece: int) -> Ints:
        return np.arange(piece, len(self.rows.study.features), self.pieces)


def association_cost(rows: float, width: int) -> tuple[int, float]:
    """The jobs that the features are dealt into, and the seconds of each."""
    pieces = ceil(width / min(_MOST_FEATURES, _MOST_CELLS // rows))
    return pieces, association_seconds(rows, width / pieces)


def association_stage(training: Training) -> Stage[Shuffling]:
    rows = training.checked
    pieces, seconds = association_cost(len(rows), len(rows.study.features))
    inputs = Shuffling(rows, training.folds, pieces)
    place = {"place": len(inputs.features(0))}
    outputs = {
        "p_value": Output("float64", place),
        "strength_without_fold": Output("float64", {"fold": FOLDS, **place}),
    }
    return Stage(
        "association",
        pieces,
        measure_association,
        inputs,
        outputs,
        seconds,
        unaffected_by=AMENDABLE,
    )


def measure_association(
    inputs: Shuffling, job: int, generator: np.random.Generator
) -> dict[str, ArrayLike]:
    rows, features = inputs.rows, inputs.features(job)
    values, levels = rows.values(features), rows.study.levels[features]
    found = np.full((1 + FOLDS, len(inputs.features(0))), np.nan)
    found[:, : len(features)] = [
        association_p_values(values, levels, rows.outcome, rows.classes, rows.groups, generator),
        *(
            excess_association(values[kept], levels, rows.outcome[kept], rows.classes)
            for kept in inputs.folds != np.arange(FOLDS)[:, None]
        ),
    ]
    return {"p_value": found[0], "strength_without_fold": found[1:]}


def by_feature(output: Floats, width: int) -> Floats:
    """An output of the stage, with its pieces put back together along the last axis."""
    return np.moveaxis(output, 0, -1).reshape(*output.shape[1:-1], -1)[..., :width]


def q_values(frequency_p_values: Floats, association: Floats) -> Floats:
    """Benjamini–Hochberg on the larger p-value, which is valid if either one is."""
    return benjamini_hochberg(np.maximum(frequency_p_values, association))


def benjamini_hochberg(p_values: Floats) -> Floats:
    from scipy.stats import false_discovery_control

    return false_discovery_control(p_values)
