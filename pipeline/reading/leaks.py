"""Columns that give away the outcome or the cohort without being a recoding of it."""

from collections.abc import Sequence

import numpy as np

from fanfold.pipeline.reading.names import listed
from fanfold.pipeline.reading.screening import Entry
from fanfold.pipeline.reading.tables import View
from fanfold.pipeline.study import Outcome, Study

_ROWS = 2000


def set_aside_cohort_markers(main: View, entries: Sequence[Entry], outcome: Outcome) -> None:
    """With cases in one file and controls in another, a column that one lacks tells them apart."""
    if len(main.files) == 1 or not outcome.classes:
        return
    classes = [set(np.unique(outcome.values[main.cohorts == n])) for n in range(len(main.files))]
    for entry in entries:
        if entry.view is main and not entry.reason:
            having: set[int] = set()
            lacking: set[int] = set()
            for file, held in zip(main.files, classes, strict=True):
                (having if entry.column in file.positions else lacking).update(held)
            if lacking and not having & lacking:
                entry.reason = "only some cohorts have it, and they are other classes than the rest"


def spelling_notes(main: View, study: Study) -> list[str]:
    """Name the features whose categories differ wholly between cohorts, as m and male do."""
    names = []
    for column in np.flatnonzero(study.levels).tolist() if len(main.files) > 1 else ():
        codes = study.values([column])[:, 0]
        seen = ~np.isnan(codes)
        cohorts = len(np.unique(main.cohorts[seen]))
        pairs = np.unique(codes[seen] * len(main.files) + main.cohorts[seen])
        if 1 < cohorts < len(pairs) == study.levels[column]:
            names.append(study.features[column].name)
    warning = (
        f"The cohorts have no category in common in {listed(names)}. If they spell the same "
        "categories differently, correct the files."
    )
    return [warning] if names else []


def leak_notes(study: Study) -> list[str]:
    """Name the categorical features that settle the class of every row."""
    if study.outcome is None or not study.outcome.classes:
        return []
    rows = np.random.default_rng(0).permutation(study.rows)[:_ROWS]
    classes, count = study.outcome.values[rows], len(study.outcome.classes)
    names = []
    for column in np.flatnonzero(study.levels).tolist():
        codes = study.values([column], rows)[:, 0]
        seen = ~np.isnan(codes)
        pairs = np.unique(codes[seen] * count + classes[seen])
        settled = np.diff(pairs // count).all() and len(set(pairs % count)) > 1
        if settled and seen.sum() >= max(30, 5 * len(pairs)):
            names.append(study.features[column].name)
    warning = (
        f"Check {listed(names)}: each category has only one class of the outcome. If the outcome "
        "was derived from such a column, add it to data.drop, or the results will look too good."
    )
    return [warning] if names else []
