"""From staged files to one study: outcome, named columns, features and groups."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables.checks.cohorts import check_cohorts_agree, cohort_markers, spelling_notes
from fanfold.tables.checks.leaks import leak_notes
from fanfold.tables.checks.subject_stems import grouped_by_stems
from fanfold.tables.checks.subjects import (
    Codes,
    identical_rows,
    label_codes,
    linked,
    refuse_hidden_subjects,
)
from fanfold.tables.joins.aligned import AlignedTable, holder, no_column
from fanfold.tables.names import folded, is_unnamed, listed, quoted, tidy
from fanfold.tables.needs import Needs, marks_column
from fanfold.tables.screening import DROPPED, InputColumn, Screening, settle
from fanfold.tables.settings import Data
from fanfold.tables.store import StoredMatrix
from fanfold.tables.study import Feature, SetAside, Study
from fanfold.tables.types.columns import (
    Column,
    as_labels,
    as_numbers,
    as_spelled_alike,
    split_marks,
)
from fanfold.tables.types.outcome import ReadOutcome, check_splittable, read_outcome


@dataclass(frozen=True)
class Assembled:
    study: Study
    main: AlignedTable
    entries: Sequence[InputColumn]
    roles: Mapping[str, str]
    """The columns that settings name, and a setting that names each."""
    notes: Sequence[str]


def named_by(needs: Needs) -> tuple[list[str], list[str]]:
    """The columns that a kind wants as numbers, and the others that it wants as labels."""
    numbers = list(chain(*needs.numbers.values()))
    return numbers, [name for name in chain(*needs.labels.values()) if name not in numbers]


def column_roles(data: Data, needs: Needs) -> dict[str, str]:
    own = {"data.id": data.id, "data.group": data.group, "data.outcome": data.outcome}
    measured = map(tidy, named_by(needs)[0])
    if needs.outcome == "none" and data.outcome and tidy(data.outcome) not in measured:
        raise InputError(
            "data.outcome has no effect here, because the kind's own settings name the columns "
            "to analyse. Remove it."
        )
    roles = {tidy(name): setting for setting, name in own.items() if name}
    for setting, names in (*needs.numbers.items(), *needs.labels.items()):
        roles |= {tidy(name): setting for name in names if tidy(name) not in roles}
    return roles


def assemble(
    views: Sequence[AlignedTable], needs: Needs, values: Path, progress: Callable[[int, int], None]
) -> Assembled:
    """`views` are the main table and those joined to it. Features are written to `values`."""
    data = views[0].data
    roles = column_roles(data, needs)
    for name, setting in roles.items():
        holder(views, name, setting)
    _check_listed_columns(views, data)
    read = None if needs.outcome == "none" else _outcome(views, data, needs)
    outcomes = [read.outcome, read.original] if read else []
    notes = list(read.notes) if read else []
    if read:
        views = [view.select(read.rows) for view in views]
    rows = len(views[0].rows)

    named = _named_columns(views, needs)
    keys = list(_keys(views, data, notes))
    entries = _entries(views, roles, notes) if needs.features else []
    with values.open("wb") as file:
        screen = Screening(rows, outcomes, file.write)
        _examine(screen, views, entries, progress)
    entries = [e for e in entries if not (is_unnamed(e.column) and e.reason == "empty")]
    markers = cohort_markers(views[0], read.outcome) if read else set()
    for entry in entries:
        if entry.view is views[0] and entry.column in markers and not entry.reason:
            entry.reason = "only some cohorts have it, and they are other classes than the rest"
    settle(entries)
    features = sorted((entry for entry in entries if not entry.reason), key=lambda e: e.name)
    if needs.features:
        _require_features(features, entries, views[0])
        keys.append(_identical(screen, features, keys, notes))

    study = Study(
        features=tuple(Feature(entry.name, entry.levels, entry.view.key) for entry in features),
        matrix=StoredMatrix(values, rows, np.array([entry.slot for entry in features], np.intp)),
        groups=linked(keys, rows),
        outcome=read.outcome if read else None,
        named=named,
        present={view.key: view.rows >= 0 for view in views[1:]},
        set_aside=_set_aside(entries),
    )
    guesses: list[str] = []
    if data.group is None and needs.features:
        study, guesses = grouped_by_stems(study, views[0], entries)
        refuse_hidden_subjects(study, entries)
    if study.outcome:
        try:
            check_splittable(study.outcome, study.groups, _column(views, study.outcome.name).place)
        except InputError as error:
            raise InputError("\n".join([str(error), *guesses])) from None
    notes += guesses
    notes += leak_notes({entry.name: entry.giveaway for entry in features})
    notes += spelling_notes(views[0], study)
    return Assembled(study, views[0], entries, roles, notes)


def _column(views: Sequence[AlignedTable], name: str) -> Column:
    """A column that a setting names. Tables that also have it must agree."""
    first, *others = (view.column(name) for view in views if name in view.names)
    for other in others:
        ours, theirs = as_labels(first), as_labels(other)
        for row in np.flatnonzero(pd.notna(ours) & pd.notna(theirs) & (ours != theirs)):
            if folded(ours[row]) != folded(theirs[row]):
                raise InputError(
                    f"{first.at(row)} is {quoted(ours[row])}, but for the same id {other.at(row)} "
                    f"is {quoted(theirs[row])}. Correct one, or remove the column from one table."
                )
    return first


def _outcome(views: Sequence[AlignedTable], data: Data, needs: Needs) -> ReadOutcome:
    if not data.outcome:
        raise InputError(
            "data.outcome is not set. Name the column to predict; "
            f"{views[0].title} has {listed(list(views[0].names), 8)}."
        )
    name = tidy(data.outcome)
    view, column = holder(views, name, "data.outcome"), _column(views, name)
    if not data.merge:
        check_cohorts_agree(view, column, "say with data.merge which classes are the same")
    return read_outcome(column, data, view.title, need_classes=needs.outcome == "classes")


def _check_listed_columns(views: Sequence[AlignedTable], data: Data) -> None:
    known = {form: None for v in views for name in v.names for form in (name, v.qualified(name))}
    for key in ("drop", "categorical", "numeric", "missing_in"):
        for name in getattr(data, key):
            if tidy(name) not in known:
                titles = ", ".join(view.title for view in views)
                raise no_column(f"data.{key}", name, titles, list(known))


def _named_columns(views: Sequence[AlignedTable], needs: Needs) -> pd.DataFrame | None:
    numbers, labels = named_by(needs)
    columns = {}
    for name in numbers:
        column, marks = split_marks(_column(views, tidy(name)), needs.marks.get(name))
        columns[name] = pd.Series(as_numbers(column))
        if marks is not None:
            columns[marks_column(name)] = pd.Series(marks, dtype="str")
    for name in labels:
        columns[name] = pd.Series(as_spelled_alike(_column(views, tidy(name))), dtype="str")
    return pd.DataFrame(columns) if columns else None


def _keys(views: Sequence[AlignedTable], data: Data, notes: list[str]) -> Iterator[Codes]:
    for name in dict.fromkeys(tidy(name) for name in (data.group, data.id) if name):
        is_group = bool(data.group) and name == tidy(data.group)
        column = _column(views if is_group else views[:1], name)
        codes = label_codes(column, exact=not is_group)
        count, blank = int(codes.max()) + 1, int((codes < 0).sum())
        if is_group and not count:
            raise InputError(f"data.group: the column {quoted(name)} is empty. Name another.")
        if is_group or count + blank < len(codes):
            repeated = "" if is_group else "repeated "
            notes.append(
                f"Rows with the same {repeated}{quoted(name)} stay on one side of every split: "
                f"{counted(len(codes) - blank, 'row')} in {counted(count, 'group')}."
            )
        if blank:
            notes.append(f"Taken as independent, with no {quoted(name)}: {counted(blank, 'row')}.")
        yield codes


def _entries(
    views: Sequence[AlignedTable], roles: Mapping[str, str], notes: list[str]
) -> list[InputColumn]:
    """A name that several tables have is prefixed with its table's, but for the main table's."""
    uses = Counter(name for view in views for name in view.names if name not in roles)
    entries = []
    for view in views:
        for column in (name for name in view.names if name in uses):
            name = view.qualified(column) if uses[column] > 1 else column
            while name != column and name in uses:
                name = view.qualified(name)
            reason = DROPPED if view.is_listed(column, "drop") else ""
            entries.append(InputColumn(name, view, column, reason=reason))
    if renamed := sorted(e.name for e in entries if e.name != e.column and not e.reason):
        notes.append(f"Columns that several tables have got their table's name: {listed(renamed)}.")
    return entries


def _examine(
    screen: Screening,
    views: Sequence[AlignedTable],
    entries: Sequence[InputColumn],
    progress: Callable[[int, int], None],
) -> None:
    done = 0
    for view in views:
        own = [entry for entry in entries if entry.view is view]
        for start in range(0, len(own), view.batch):
            screen.examine(view, batch := own[start : start + view.batch])
            done += len(batch)
            progress(done, len(entries))


def _identical(
    screen: Screening, features: Sequence[InputColumn], keys: Sequence[Codes], notes: list[str]
) -> Codes:
    codes = identical_rows(screen.fingerprints, features)
    before, after = linked(keys, screen.rows), linked([*keys, codes], screen.rows)
    if joined := int(before.max() - after.max()):
        notes.append(
            f"Identical in every feature to an earlier row, and kept on its side of every split: "
            f"{counted(joined, 'row')}."
        )
    return codes


def _require_features(
    features: Sequence[InputColumn], entries: Sequence[InputColumn], main: AlignedTable
) -> None:
    if not features:
        reasons = "".join(f" {quoted(entry.name)}: {entry.reason}." for entry in entries[:5])
        raise InputError(
            f"{main.title} has no column that can be a predictor.{reasons} Join their files with "
            "data.tables, or list columns that were mistaken in data.numeric or data.categorical."
        )


def _set_aside(entries: Sequence[InputColumn]) -> tuple[SetAside, ...]:
    ruled_out = (entry for entry in entries if entry.reason not in ("", DROPPED))
    return tuple(
        SetAside(entry.name, entry.reason, entry.copy_of)
        for entry in sorted(ruled_out, key=lambda entry: entry.name)
    )
