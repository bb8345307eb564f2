"""What can go wrong between stacked cohorts."""

from collections.abc import Iterator

import numpy as np

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables.formats.spelling import TRUTH, is_placeholder_word
from fanfold.tables.joins.aligned import AlignedTable
from fanfold.tables.names import folded, listed, quoted
from fanfold.tables.questions import Remarks
from fanfold.tables.study import OutcomeColumn, Study
from fanfold.tables.types.columns import Column, as_labels


def cohort_notes(main: AlignedTable) -> Iterator[str]:
    if len(main.files) > 1:
        sizes = (f"{file.title} ({counted(len(file.row_numbers), 'row')})" for file in main.files)
        yield f"Cohorts were stacked by column name: {', '.join(sizes)}."
    for file in main.files:
        held = set(file.names)
        if lacking := sorted(name for name in main.names if name not in held):
            yield f"{file.title} lacks {listed(lacking)}, which its rows have as missing values."


def check_cohorts_agree(view: AlignedTable, column: Column, remedy: str) -> None:
    """One cohort's 1 and 2 may be another's m and f, and only the user knows which is which."""
    if len(view.files) == 1 or column.text is None:
        return
    real = [not (folded(text) in TRUTH or is_placeholder_word(text)) for text in column.words.texts]
    wordy = column.words.by_row(real, False)
    numeric = ~np.isnan(column.numbers)
    only_words = wordy & ~np.isin(view.cohorts, view.cohorts[numeric])
    if only_words.any() and numeric.any():
        word, number = int(only_words.argmax()), int(numeric.argmax())
        labels = as_labels(column)
        raise InputError(
            f"{column.at(word)} is text ({quoted(labels[word])}), but {column.at(number)} is a "
            f"number ({labels[number]}). Code the column the same way in each cohort, or {remedy}."
        )


def cohort_markers(main: AlignedTable, outcome: OutcomeColumn) -> set[str]:
    """With cases in one file and controls in another, a column that one lacks tells them apart."""
    if len(main.files) == 1 or not outcome.classes:
        return set()
    classes = [set(np.unique(outcome.values[main.cohorts == n])) for n in range(len(main.files))]
    markers = set()
    for name in main.names:
        having: set[int] = set()
        lacking: set[int] = set()
        for file, held in zip(main.files, classes, strict=True):
            (having if name in file.positions else lacking).update(held)
        if lacking and not having & lacking:
            markers.add(name)
    return markers


def check_spellings(main: AlignedTable, study: Study, remarks: Remarks) -> None:
    """Name the features whose categories differ wholly between cohorts, as m and male do."""
    names = []
    for column in np.flatnonzero(study.levels).tolist() if len(main.files) > 1 else ():
        codes = study.values([column])[:, 0]
        seen = ~np.isnan(codes)
        cohorts = len(np.unique(main.cohorts[seen]))
        pairs = np.unique(codes[seen] * len(main.files) + main.cohorts[seen])
        if 1 < cohorts < len(pairs) == study.levels[column]:
            names.append(study.features[column].name)
    if names:
        remarks.caution(
            f"The cohorts have no category in common in {listed(names)}. If they spell the same "
            "categories differently, correct the files.",
            names,
        )
