"""Whether a feature's lead would survive new data.

Jobs share one table, so a feature that agrees with the outcome by luck leads in job after job, and
its count is as significant as enough jobs can make it. Shuffling the outcome tells the two apart.
"""

from math import ceil

import numpy as np

from fanfold.jobs.cbda.association import MOST_IN_A_PIECE, Association, benjamini_hochberg
from fanfold.jobs.cbda.paper.design import AMENDABLE
from fanfold.jobs.cbda.paper.split import Split
from fanfold.methods.common.arrays import Floats
from fanfold.methods.selection.association import association_seconds
from fanfold.pipeline.stage import Stage

_MOST_CELLS = 4_000_000


def association_cost(rows: float, width: int) -> tuple[int, float]:
    """The jobs that the features are dealt into, and the seconds of each."""
    pieces = ceil(width / min(MOST_IN_A_PIECE, _MOST_CELLS // rows))
    return pieces, association_seconds(rows, width / pieces)


def association_stage(training: Split) -> Stage[Association]:
    rows, width = training.checked, training.checked.width
    pieces, seconds = association_cost(len(rows), width)
    association = Association(rows, pieces, ceil(width / pieces), training.folds)
    return association.stage(seconds, unaffected_by=AMENDABLE)


def q_values(frequency_p_values: Floats, association: Floats) -> Floats:
    """Benjamini–Hochberg on the larger p-value, which is valid if either one is."""
    return benjamini_hochberg(np.maximum(frequency_p_values, association))
