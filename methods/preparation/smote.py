"""SMOTE (Chawla, Bowyer, Hall and Kegelmeyer 2002): new rows between a small class's rows."""

import numpy as np
from scipy.special import expit

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.learners.convex import trimmed_log
from fanfold.methods.learners.distances import nearest
from fanfold.methods.learners.penalised import calibration_line
from fanfold.methods.outcomes import Outcome
from fanfold.methods.outcomes.classes import as_probabilities, expected_targets

_NEIGHBOURS = 5
_MOST_CANDIDATES = 2_000


def shortfalls(outcome: Ints) -> Ints:
    """The rows that each class lacks to match the largest; none if it has two thirds as many."""
    counts = np.bincount(outcome)
    return np.where((counts > 0) & (3 * counts < 2 * counts.max()), counts.max() - counts, 0)


def smote(
    design: Floats, outcome: Ints, wanted: Ints, numeric: Mask, generator: np.random.Generator
) -> tuple[Floats, Ints]:
    """`design` with up to `wanted` new rows of each class below it, and the parent of every row.

    A new row has its parent's class, group and categories. Only `numeric` columns are interpolated.
    """
    pieces, parents = [design], [np.arange(len(design))]
    for label in np.flatnonzero(wanted):
        members = generator.permutation(np.flatnonzero(outcome == label))
        if len(members):
            chosen = np.arange(wanted[label]) % len(members)
            start = design[members[chosen]]
            end = design[members[_partners(design[members], chosen, generator)]]
            pieces.append(start + generator.random((len(chosen), 1)) * (end - start) * numeric)
            parents.append(members[chosen])
    return np.vstack(pieces), np.concatenate(parents)


def _partners(rows: Floats, chosen: Ints, generator: np.random.Generator) -> Ints:
    """For each chosen row, one of its nearest others. A row that is alone is its own partner."""
    count = min(_NEIGHBOURS + 1, len(rows))
    near = nearest(rows, rows[:_MOST_CANDIDATES], count)
    itself_last = np.argsort(near == np.arange(len(rows))[:, None], axis=1, kind="stable")
    picks = itself_last[chosen, generator.integers(max(count - 1, 1), size=len(chosen))]
    return near[chosen, picks]


def fit_recalibration(out_of_fold: Floats, outcome: Outcome) -> Floats:
    """Responses × (intercept, slope): takes a learner trained on balanced rows back to real risks.

    Shifting by the known change of prevalence would overcorrect a forest, which SMOTE moves less.
    """
    return np.array(list(map(calibration_line, _log_odds(out_of_fold).T, outcome.responses())))


def recalibrated(probabilities: Floats, lines: Floats) -> Floats:
    return as_probabilities(expit(lines[:, 0] + lines[:, 1] * _log_odds(probabilities)))


def _log_odds(probabilities: Floats) -> Floats:
    expected = expected_targets(probabilities)
    return trimmed_log(expected) - trimmed_log(1 - expected)
