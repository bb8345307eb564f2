"""From the columns that have no other role to a study's features and covariates."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables import limits
from fanfold.tables.checks.cohorts import cohort_markers
from fanfold.tables.joins.aligned import AlignedTable
from fanfold.tables.matrix import MatrixWriter
from fanfold.tables.names import listed, quoted
from fanfold.tables.questions import Remarks
from fanfold.tables.study import SetAside
from fanfold.tables.types.outcome import ReadOutcome
from fanfold.tables.types.screening import DROPPED, InputColumn, Screening, settle


def screen(
    views: Sequence[AlignedTable],
    entries: Sequence[InputColumn],
    read: ReadOutcome | None,
    folder: Path,
    note: Callable[[str], None],
) -> NDArray[np.uint64]:
    """Stores the predictors and gives the others their reasons. Returns a hash of each row."""
    rows = len(views[0].rows)
    with MatrixWriter(folder, compact=rows * len(entries) >= limits.COMPACT_CELLS) as writer:
        screening = Screening(rows, read.forms if read else [], writer)
        for view in views:
            screening.examine(view, [entry for entry in entries if entry.view is view], note)
    markers = cohort_markers(views[0], read.outcome) if read else set()
    for entry in entries:
        if entry.view is views[0] and entry.column in markers and not entry.reason:
            entry.reason = "only some cohorts have it, and they are other classes than the rest"
    settle(entries)
    return screening.fingerprints


def input_columns(
    views: Sequence[AlignedTable], roles: Mapping[str, str], remarks: Remarks
) -> list[InputColumn]:
    """A name that several tables have is prefixed with its table's, but for the main table's."""
    uses = Counter(name for view in views for name in view.names if name not in roles)
    entries = []
    for view in views:
        for column in (name for name in view.names if name in uses):
            name = view.qualified(column) if uses[column] > 1 else column
            while name != column and name in uses:
                name = view.qualified(name)
            dropped = view.is_listed(column, "drop")
            entry = InputColumn(name, view, column, reason=DROPPED if dropped else "")
            entry.covariate = view.is_listed(column, "covariates") and not dropped
            entries.append(entry)
    if renamed := sorted(e.name for e in entries if e.name != e.column and not e.reason):
        remarks.note(f"Columns that several tables have got their table's name: {listed(renamed)}.")
    return entries


def check_covariates(entries: Sequence[InputColumn], remarks: Remarks) -> None:
    for entry in (entry for entry in entries if entry.covariate and entry.reason):
        problem = f"data.covariates: {quoted(entry.name)} cannot be used ({entry.reason})."
        if entry.reason.startswith(("identifier", "date", "free text", "key")):
            raise InputError(f"{problem} List it in data.numeric, data.categorical or data.drop.")
        if not entry.copy_of:
            remarks.caution(f"{problem} Nothing is adjusted for it.", [entry.name])


def require_features(
    features: Sequence[InputColumn], entries: Sequence[InputColumn], main: AlignedTable
) -> None:
    if features:
        return
    if any(entry.covariate and not entry.reason for entry in entries):
        raise InputError(
            f"data.covariates names every predictor of {main.title}, so no feature is left to add "
            "to them. Name fewer, or remove the setting to make all of them features."
        )
    reasons = "".join(f" {quoted(entry.name)}: {entry.reason}." for entry in entries[:5])
    raise InputError(
        f"{main.title} has no column that can be a predictor.{reasons} Join their files with "
        "data.tables, or list columns that were mistaken in data.numeric or data.categorical."
    )


def set_aside(entries: Sequence[InputColumn]) -> tuple[SetAside, ...]:
    ruled_out = (entry for entry in entries if entry.reason not in ("", DROPPED))
    return tuple(
        SetAside(entry.name, entry.reason, entry.copy_of)
        for entry in sorted(ruled_out, key=lambda entry: entry.name)
    )
