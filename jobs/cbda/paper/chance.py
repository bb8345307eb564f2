"""Whether a feature's lead would survive new data.

Jobs share one table, so a feature that agrees with the outcome by luck leads in job after job, and
its count is as significant as enough jobs can make it. Shuffling the outcome tells the two apart.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from fanfold.jobs.cbda.paper.design import AMENDABLE
from fanfold.jobs.cbda.paper.split import Rows
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.association import association_p_values
from fanfold.pipeline.stage import Output, Results, Stage

_MOST_FEATURES = 1000
_MOST_CELLS = 4_000_000


@dataclass(frozen=True)
class Shuffling:
    rows: Rows
    pieces: int

    def features(self, piece: int) -> Ints:
        return np.arange(piece, len(self.rows.study.features), self.pieces)


def association_cost(rows: float, width: int) -> tuple[int, float]:
    """The jobs that the features are dealt into, and the seconds of each."""
    pieces = ceil(width / min(_MOST_FEATURES, _MOST_CELLS // rows))
    return pieces, 0.3 + rows * (2e-4 + 2e-7 * width / pieces)


def association_stage(rows: Rows) -> Stage[Shuffling]:
    pieces, seconds = association_cost(len(rows), len(rows.study.features))
    inputs = Shuffling(rows, pieces)
    size = len(inputs.features(0))
    return Stage(
        "association",
        pieces,
        shuffle_outcome,
        inputs,
        {"p_value": Output("float64", {"place": size})},
        seconds,
        unaffected_by=AMENDABLE,
    )


def shuffle_outcome(
    inputs: Shuffling, job: int, generator: np.random.Generator
) -> dict[str, ArrayLike]:
    rows, features = inputs.rows, inputs.features(job)
    p_values = np.full(len(inputs.features(0)), np.nan)
    levels = rows.study.levels[features]
    p_values[: len(features)] = association_p_values(
        rows.values(features), levels, rows.outcome, rows.classes, rows.groups, generator
    )
    return {"p_value": p_values}


def by_feature(results: Results, width: int) -> Floats:
    return results["p_value"].T.ravel()[:width]


def q_values(frequency_p_values: Floats, association: Floats) -> Floats:
    """Benjamini–Hochberg on the larger p-value, which is valid if either one is."""
    from scipy.stats import false_discovery_control

    return false_discovery_control(np.maximum(frequency_p_values, association))
