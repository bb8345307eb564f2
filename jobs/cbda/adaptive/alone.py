"""Each feature's association with the outcome, with no other feature taken into account.

When many features carry the same information, none is needed given the rest and the joint model
selects none. This tells such a table from one with no signal.
"""

import math

import numpy as np

from fanfold.jobs.cbda.adaptive.rounds import MOST_ROWS
from fanfold.jobs.cbda.adaptive.training import Training
from fanfold.methods.arrays import Floats
from fanfold.methods.selection.association import association_p_values, association_seconds
from fanfold.pipeline.stage import Arrays, Output, Results, Stage
from fanfold.pipeline.study import Study

_PIECE = 1000


def association_stage(study: Study) -> Stage[Training]:
    width = len(study.features)
    piece = min(width, _PIECE)
    return Stage(
        "association",
        math.ceil(width / piece),
        _test_piece,
        Training(study),
        {"p_value": Output("float64", {"place": piece})},
        association_seconds(min(study.rows, MOST_ROWS), piece),
        unaffected_by=("fdr", "top", "jobs"),
    )


def association_q_values(results: Results) -> Floats:
    from scipy.stats import false_discovery_control

    p_values = results["p_value"].T.ravel()
    return false_discovery_control(p_values[~np.isnan(p_values)])


def _test_piece(training: Training, piece: int, generator: np.random.Generator) -> Arrays:
    width = len(training.study.features)
    features = np.arange(piece, width, math.ceil(width / _PIECE))
    sample = training.draw(MOST_ROWS, generator)
    p_values = np.full(min(width, _PIECE), np.nan)
    p_values[: len(features)] = association_p_values(
        sample.values(features),
        training.study.levels[features],
        sample.outcome,
        sample.classes,
        sample.groups,
        generator,
    )
    return {"p_value": p_values}
