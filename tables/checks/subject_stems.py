"""Subjects that are named only inside their rows' ids, as `P01` is in `P01_V1` and `P01_V2`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fanfold.phrases import counted, joined
from fanfold.tables.checks.id_parts import MAYBE_VISIT, VISIT, cuts
from fanfold.tables.checks.subjects import (
    Codes,
    are_alike,
    are_sized_like_subjects,
    linked,
    split_pair,
)
from fanfold.tables.joins.aligned import AlignedTable
from fanfold.tables.names import quoted, tidy
from fanfold.tables.screening import InputColumn
from fanfold.tables.study import Study
from fanfold.tables.types.columns import Column, as_labels
from fanfold.tables.types.recognition import ColumnType

_MOST_ID_COLUMNS = 10
_FEWEST_VISITED = 5
_SMALL = 4
"""More rows than this that share only their outcome may be a site's cases, or a cage."""


def grouped_by_stems(
    study: Study, main: AlignedTable, entries: Sequence[InputColumn]
) -> tuple[Study, list[str]]:
    """The study with each such subject in one group, and a note for each column that told."""
    notes = []
    for column in _id_columns(main, entries):
        labels = as_labels(column)
        for codes in _subject_codes(study, column.name, pd.Series(labels, dtype="str")):
            if split := split_pair(study, codes):
                study = replace(study, groups=linked([study.groups, codes], study.rows))
                notes.append(_note(column.name, [labels[row] for row in split], codes))
                break
    return study, notes


def _id_columns(main: AlignedTable, entries: Sequence[InputColumn]) -> Iterator[Column]:
    if main.data.id:
        yield main.column(tidy(main.data.id))
    others = sorted((e for e in entries if e.type is ColumnType.IDENTIFIER), key=lambda e: e.name)
    yield from (entry.view.column(entry.column) for entry in others[:_MOST_ID_COLUMNS])


def _subject_codes(study: Study, name: str, ids: pd.Series) -> Iterator[Codes]:
    """For each length of stem that marks rows as one subject's, the shortest first."""
    # Ids often start with their class, whose rows are alike without being one subject.
    fewest = max(_FEWEST_VISITED, len(study.outcome.classes) + 1 if study.outcome else 0)
    for stems, rest in cuts(ids):
        if stems.nunique() >= fewest and (codes := _subjects(study, name, stems, rest)) is not None:
            yield codes


def _subjects(study: Study, name: str, stems: pd.Series, rest: pd.Series) -> Codes | None:
    """The less that the `rest` says of visits, the more evidence the rows must give."""
    maybe = _followed_by(MAYBE_VISIT, stems, rest)
    shared = maybe.duplicated(keep=False) & maybe.notna()
    # Among random codes, a few look like visits by chance: A15L and A15R.
    mostly = 2 * maybe[shared].nunique() > stems[stems.duplicated()].nunique()
    if mostly and maybe.nunique() >= _FEWEST_VISITED:
        # Visits are few and recur. The numbers of a cage's mice are as many as the cages, or more.
        recur = 3 * rest[shared].nunique() <= maybe.nunique()
        sure = _followed_by(VISIT, stems[shared], rest[shared]).notna().mean() > 0.5
        if recur or sure or _are_alike(study, name, maybe):
            return pd.factorize(maybe)[0]
    sizes = stems.value_counts()
    # Among patients' visits, HC_001 and HC_002 are two healthy controls.
    stems = stems.where(stems.str.contains(r"\d") | (stems.map(sizes) <= 3 * sizes.median()))
    if are_sized_like_subjects(stems.count(), stems.nunique()) and _are_alike(study, name, stems):
        return pd.factorize(stems)[0]
    return None


def _followed_by(marks: str, stems: pd.Series, rest: pd.Series) -> pd.Series:
    """The stems most of whose rows go on with such a mark, or end, as a first visit's may."""
    marked = rest.str.fullmatch(f"((?:{marks})(_.*)?)?")
    return stems.where(marked.groupby(stems).transform("mean") > 0.5)


def _are_alike(study: Study, name: str, stems: pd.Series) -> bool:
    codes, texts = pd.factorize(stems)
    small = np.median(np.bincount(codes[codes >= 0])) <= _SMALL
    return are_alike(study, name, codes, texts, by_outcome=bool(small))


def _note(name: str, pair: Sequence[str], codes: Codes) -> str:
    sizes = np.bincount(codes[codes >= 0])
    shared = sizes[sizes > 1]
    return (
        f"Rows whose {quoted(name)} share a part, as {joined(list(map(quoted, pair)))} do, "
        "seem to be one subject's and stay on one side of every split: "
        f"{counted(shared.sum(), 'row')} in {counted(len(shared), 'group')}. "
        "If they are independent, set data.group = false."
    )
