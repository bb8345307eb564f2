"""From aligned tables to one study: outcome, named columns, predictors and groups."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables.checks.association import Codes
from fanfold.tables.checks.batches import check_unnamed_batches, read_batch
from fanfold.tables.checks.cohorts import check_cohorts_agree, check_spellings
from fanfold.tables.checks.end_points import check_other_end_points, check_unnamed_time
from fanfold.tables.checks.exports import check_exports
from fanfold.tables.checks.leaks import caution_giveaways
from fanfold.tables.checks.subject_stems import grouped_by_stems
from fanfold.tables.checks.subjects import (
    check_hidden_subjects,
    identical_rows,
    label_codes,
    linked,
)
from fanfold.tables.checks.values import check_values
from fanfold.tables.joins.aligned import AlignedTable, holder, named_column
from fanfold.tables.joins.gathering import gather
from fanfold.tables.joins.matching import check_unmatched
from fanfold.tables.matrix import StoredMatrix
from fanfold.tables.names import is_unnamed, listed, quoted, tidy
from fanfold.tables.needs import Needs, marks_column, with_exact_needs
from fanfold.tables.questions import Remarks, ask
from fanfold.tables.settings import Data
from fanfold.tables.study import Feature, Study
from fanfold.tables.types.columns import as_numbers, as_spelled_alike, split_marks
from fanfold.tables.types.counts import mark_counts
from fanfold.tables.types.outcome import ReadOutcome, check_splittable, read_outcome
from fanfold.tables.types.predictors import (
    check_covariates,
    input_columns,
    require_features,
    screen,
    set_aside,
)
from fanfold.tables.types.roles import column_roles, named_by
from fanfold.tables.types.screening import InputColumn
from fanfold.tables.types.survival import check_follow_up


@dataclass(frozen=True)
class Assembled:
    study: Study
    main: AlignedTable
    entries: Sequence[InputColumn]
    roles: Mapping[str, str]
    """The columns that settings name, and a setting that names each."""
    cut: float | None
    """The outcome's value at `data.quantile`."""
    joined: int
    """The rows that there were after the joins, with an outcome or without."""


def read_tables(
    data: Data, needs: Needs, scratch: Path, folder: Path, note: Callable[[str], None]
) -> tuple[Assembled, Remarks]:
    """Stages the files in `scratch`, and writes the predictors into `folder`.

    Reading goes on past a question, by its likeliest answer, so that all are asked at once.
    """
    remarks = Remarks()
    try:
        views = gather(data, needs, scratch, remarks, note)
        needs = with_exact_needs(needs, {name: None for view in views for name in view.names})
        assembled = _assemble(views, needs, folder, remarks, note)
    except InputError:
        ask(remarks.questions)  # An answer may well remove the error.
        raise
    ask(remarks.questions)
    return assembled, remarks


def _assemble(
    views: Sequence[AlignedTable],
    needs: Needs,
    folder: Path,
    remarks: Remarks,
    note: Callable[[str], None],
) -> Assembled:
    """`views` are the main table and those joined to it."""
    data, joined = views[0].data, len(views[0].rows)
    roles = column_roles(data, needs)
    for name, setting in roles.items():
        holder(views, name, setting)
    read = None if needs.outcome == "none" else _outcome(views, needs, remarks)
    if read:
        views = [view.select(read.rows) for view in views]
        check_unmatched(views, read.outcome, remarks)
    main, rows = views[0], len(views[0].rows)
    named = _named_columns(views, needs, remarks)
    keys = list(_keys(views, remarks))
    entries = input_columns(views, roles, remarks) if needs.features else []
    fingerprints = screen(views, entries, read, folder, note)
    entries = [e for e in entries if not (is_unnamed(e.column) and e.reason == "empty")]
    check_covariates(entries, remarks)
    predictors = sorted((entry for entry in entries if not entry.reason), key=lambda e: e.name)
    features = [entry for entry in predictors if not entry.covariate]
    covariates = [entry for entry in predictors if entry.covariate]
    matrix = _matrix(features, folder, rows)
    if needs.features:
        require_features(features, entries, main)
        keys.append(_identical(fingerprints, predictors, keys, remarks))
    if needs.prediction:
        mark_counts(views, features, matrix, remarks)
    study = Study(
        features=tuple(map(_feature, features)),
        matrix=matrix,
        groups=linked(keys, rows),
        outcome=read.outcome if read else None,
        named=named,
        present={view.key: view.rows >= 0 for view in views[1:]},
        set_aside=set_aside(entries),
        covariates=tuple(map(_feature, covariates)),
        covariate_values=_matrix(covariates, folder, rows).take(None, None) if covariates else None,
    )
    if study.outcome and (name := data.column("batch")):
        study = replace(study, batch=read_batch(named_column(views, name), study.outcome, remarks))
    study = _with_subjects(study, views, entries, needs, remarks)
    if study.outcome and needs.prediction:
        if data.time is None:
            check_unnamed_time(study.outcome, entries, study.groups.max() < 0.7 * rows, remarks)
        check_other_end_points(study.outcome, predictors, remarks)
        if data.batch is None:
            check_unnamed_batches(study, main, entries, remarks)
    caution_giveaways({entry.name: entry.giveaway for entry in predictors}, remarks)
    check_values(predictors, named, remarks)
    check_exports(views, entries, remarks)
    check_spellings(main, study, remarks)
    return Assembled(study, main, entries, roles, read.cut if read else None, joined)


def _matrix(entries: Sequence[InputColumn], folder: Path, rows: int) -> StoredMatrix:
    return StoredMatrix(folder, rows, np.array([entry.slot for entry in entries], np.intp))


def _feature(entry: InputColumn) -> Feature:
    return Feature(entry.name, entry.levels, entry.view.key, counts=entry.counts)


def _outcome(views: Sequence[AlignedTable], needs: Needs, remarks: Remarks) -> ReadOutcome:
    data = views[0].data
    if not (name := data.column("outcome")):
        raise InputError(
            "data.outcome is not set. Name the column to predict; "
            f"{views[0].title} has {listed(list(views[0].names), 8)}."
        )
    view, column = holder(views, name, "data.outcome"), named_column(views, name)
    if not data.merge:
        check_cohorts_agree(view, column, "say with data.merge which classes are the same")
    time = named_column(views, data.column("time")) if data.time else None
    where = f"{view.title}, column {quoted(name)}"
    read = read_outcome(column, time, data, where, remarks)
    if not read.outcome.classes and (needs.outcome == "classes" or data.positive is not None):
        raise InputError(
            f"{where} is continuous, but this campaign needs classes. Cut it with data.quantile "
            '(0.9 for the top decile), or set data.outcome_type = "classes".'
        )
    return read


def _with_subjects(
    study: Study,
    views: Sequence[AlignedTable],
    entries: Sequence[InputColumn],
    needs: Needs,
    remarks: Remarks,
) -> Study:
    """The study with the subjects that its ids show, if enough of them are left to split."""
    main, data = views[0], views[0].data
    noted = len(remarks.notes)
    if data.group in (None, True) and needs.features:
        study = grouped_by_stems(study, main, entries, remarks)
        study = check_hidden_subjects(study, entries, needs.prediction, remarks)
    try:
        _check_outcome(study, views, remarks)
    except InputError as error:
        # A grouping that the reader inferred may be the cause.
        raise InputError("\n".join([str(error), *remarks.notes[noted:]])) from None
    return study


def _check_outcome(study: Study, views: Sequence[AlignedTable], remarks: Remarks) -> None:
    if (outcome := study.outcome) is None:
        return
    view = holder(views, outcome.name, "data.outcome")
    if outcome.time is None:
        check_splittable(outcome, study.groups, view.place)
    else:
        where = f"{view.title}, column {quoted(outcome.name)}"
        check_follow_up(outcome, study.groups, where, remarks)


def _named_columns(
    views: Sequence[AlignedTable], needs: Needs, remarks: Remarks
) -> pd.DataFrame | None:
    numbers, labels = named_by(needs)
    columns = {}
    for name in numbers:
        column, marks = split_marks(named_column(views, tidy(name)), needs.marks.get(name))
        columns[name] = pd.Series(values := as_numbers(column))
        if blanked := column.words_in(np.isnan(values)):
            remarks.note(f"{listed(blanked)} was read as missing in {quoted(name)}.")
        if marks is not None:
            columns[marks_column(name)] = pd.Series(marks, dtype="str")
    for name in labels:
        columns[name] = pd.Series(as_spelled_alike(named_column(views, tidy(name))), dtype="str")
    return pd.DataFrame(columns) if columns else None


def _keys(views: Sequence[AlignedTable], remarks: Remarks) -> Iterator[Codes]:
    """For the group and the id, codes whose rows stay together."""
    group, id_name = map(views[0].data.column, ("group", "id"))
    for name in dict.fromkeys(filter(None, (group, id_name))):
        is_group = name == group
        codes = label_codes(named_column(views if is_group else views[:1], name), not is_group)
        count, blank = int(codes.max()) + 1, int((codes < 0).sum())
        if is_group and not count:
            raise InputError(f"data.group: the column {quoted(name)} is empty. Name another.")
        if is_group or count + blank < len(codes):
            repeated = "" if is_group else "repeated "
            remarks.note(
                f"Rows with the same {repeated}{quoted(name)} stay on one side of every split: "
                f"{counted(len(codes) - blank, 'row')} in {counted(count, 'group')}."
            )
        if blank:
            remarks.note(f"Taken as independent, with no {quoted(name)}: {counted(blank, 'row')}.")
        yield codes


def _identical(
    fingerprints: NDArray[np.uint64],
    predictors: Sequence[InputColumn],
    keys: Sequence[Codes],
    remarks: Remarks,
) -> Codes:
    codes = identical_rows(fingerprints, predictors)
    before, after = linked(keys, len(codes)), linked([*keys, codes], len(codes))
    if joined := int(before.max() - after.max()):
        remarks.note(
            f"Identical in every feature to an earlier row, and kept on its side of every split: "
            f"{counted(joined, 'row')}."
        )
    return codes
