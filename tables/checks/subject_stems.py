"""Subjects that are named only inside their rows' ids, as `P01` is in `P01_V1` and `P01_V2`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.phrases import counted, joined
from fanfold.tables.checks.association import Codes
from fanfold.tables.checks.id_parts import MAYBE_VISIT, VISIT, cuts
from fanfold.tables.checks.subjects import (
    are_alike,
    are_sized_like_subjects,
    linked,
    split_pair,
)
from fanfold.tables.joins.aligned import AlignedTable
from fanfold.tables.names import quoted, tidy
from fanfold.tables.questions import Remarks, config_lines
from fanfold.tables.study import Study
from fanfold.tables.types.columns import Column, as_labels
from fanfold.tables.types.recognition import ColumnType
from fanfold.tables.types.screening import InputColumn

_MOST_ID_COLUMNS = 10
_FEWEST_VISITED = 5
_SMALL = 4
"""More rows than this that share only their outcome may be a site's cases, or a cage."""


def grouped_by_stems(
    study: Study, main: AlignedTable, entries: Sequence[InputColumn], remarks: Remarks
) -> Study:
    """The study with each such subject in one group."""
    declared, before = main.data.group is True, study.groups
    for column in _id_columns(main, entries):
        labels = as_labels(column)
        ids = pd.Series(labels, dtype="str")
        for codes, rest in _subject_codes(study, column.name, ids, declared):
            if not (split := split_pair(study, codes)):
                continue
            sizes = np.bincount(codes[codes >= 0])
            shared = sizes[sizes > 1]
            pair = joined([quoted(labels[row]) for row in split])
            rows = f"Rows whose {quoted(column.name)} share a part, as {pair} do,"
            extent = f"{counted(shared.sum(), 'row')} in {counted(len(shared), 'group')}"
            if declared or rest is None or np.median(shared) <= _SMALL:
                study = replace(study, groups=linked([study.groups, codes], study.rows))
                remarks.note(
                    f"{rows} are taken for one subject's and stay on one side of every split: "
                    f"{extent}. If they are independent, set data.group = false."
                )
                break
            seen = f"{rows} resemble each other: {extent}. That part may name a subject or a site."
            _point_out(study, column.name, seen, codes, rest, remarks)
            return study
    if declared and study.groups is before:
        raise InputError(
            "data.group = true says that ids start with their subject, but no ids share a start. "
            "Name the column of subjects in data.group, or remove the setting."
        )
    return study


def subjects_in_ids(study: Study, ids: Any) -> Codes:
    """A code for each subject that a part of the rows' ids names, and −1 for none."""
    for codes, rest in _subject_codes(study, "id", pd.Series(ids, dtype="str"), False):
        sizes = np.bincount(codes[codes >= 0])
        if split_pair(study, codes) and (rest is None or np.median(sizes[sizes > 1]) <= _SMALL):
            return codes
    return np.full(study.rows, -1)


def _point_out(
    study: Study, name: str, seen: str, codes: Codes, rest: pd.Series, remarks: Remarks
) -> None:
    """In `101-001`, a site numbers its patients. In `P01_7`, the 7 may be a patient or a visit."""
    fixed = study.outcome and pd.Series(study.outcome.values).groupby(codes).nunique().median() == 1
    if rest[codes >= 0].str.fullmatch(r"\D*\d{3,}").all() and not fixed:
        remarks.caution(
            f"{seen} The rows were taken as independent. For a subject, set group = true. For a "
            "site, give it a column of its own and name that in data.batch.",
            [name],
        )
    else:
        answers = {
            "If it is a subject, to keep its rows together": config_lines(group=True),
            "If it is a site, and each row is another subject": config_lines(group=False),
        }
        remarks.question(seen, answers)


def _id_columns(main: AlignedTable, entries: Sequence[InputColumn]) -> Iterator[Column]:
    if main.data.id:
        yield main.column(tidy(main.data.id))
    others = sorted((e for e in entries if e.type is ColumnType.IDENTIFIER), key=lambda e: e.name)
    yield from (entry.view.column(entry.column) for entry in others[:_MOST_ID_COLUMNS])


def _subject_codes(
    study: Study, name: str, ids: pd.Series, declared: bool
) -> Iterator[tuple[Codes, pd.Series | None]]:
    """For each length of stem that marks rows as belonging together, the shortest first.

    Each comes with the rest of the ids, unless that names a visit.
    """
    # Ids often start with their class, whose rows are alike without being one subject.
    fewest = max(_FEWEST_VISITED, len(study.outcome.classes) + 1 if study.outcome else 0)
    stemmed = [(stems, rest) for stems, rest in cuts(ids) if stems.nunique() >= fewest]
    for stems, rest in stemmed:
        if (codes := _visited(study, name, stems, rest)) is not None:
            yield codes, None
        elif (codes := _alike(study, name, stems)) is not None:
            yield codes, rest
    if declared and stemmed:
        yield pd.factorize(stemmed[-1][0])[0], None


def _visited(study: Study, name: str, stems: pd.Series, rest: pd.Series) -> Codes | None:
    """The less that the `rest` says of visits, the more evidence the rows must give."""
    maybe = _followed_by(MAYBE_VISIT, stems, rest)
    shared = maybe.duplicated(keep=False) & maybe.notna()
    # Among random codes, a few look like visits by chance: A15L and A15R.
    mostly = 2 * maybe[shared].nunique() > stems[stems.duplicated()].nunique()
    if mostly and maybe.nunique() >= _FEWEST_VISITED:
        # Visits are few and recur. The numbers of a cage's mice are as many as the cages, or more.
        subjects = maybe[shared].nunique()
        recur = 3 * rest[shared].nunique() <= subjects
        sure = _followed_by(VISIT, stems[shared], rest[shared]).notna().mean() > 0.5
        if recur or sure or (subjects >= _FEWEST_VISITED and _are_alike(study, name, maybe)):
            return pd.factorize(maybe)[0]
    return None


def _alike(study: Study, name: str, stems: pd.Series) -> Codes | None:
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
