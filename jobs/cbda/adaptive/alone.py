"""Each feature's association with the outcome, with no other feature taken into account.

When many features carry the same information, none is needed given the rest and the joint model
selects none. This tells such a table from one with no signal.
"""

import math
from functools import partial

from fanfold.jobs.cbda.adaptive.rounds import MOST_ROWS
from fanfold.jobs.cbda.adaptive.training import Training
from fanfold.jobs.cbda.association import (
    MOST_IN_A_PIECE,
    Shuffling,
    benjamini_hochberg,
    by_feature,
)
from fanfold.methods.arrays import Floats
from fanfold.methods.selection.association import association_seconds
from fanfold.pipeline.stage import Run, Stage
from fanfold.tables.study import Study


def association_stage(study: Study) -> Stage[Shuffling]:
    width = len(study.features)
    places = min(width, MOST_IN_A_PIECE)
    shuffling = Shuffling(
        partial(Training(study).draw, MOST_ROWS), math.ceil(width / places), places
    )
    seconds = association_seconds(min(study.rows, MOST_ROWS), places)
    return shuffling.stage(seconds, unaffected_by=("fdr", "top", "jobs"))


def q_values_alone(study: Study, run: Run) -> Floats:
    [results] = run(association_stage(study))
    return benjamini_hochberg(by_feature(results["p_value"], len(study.features)))
