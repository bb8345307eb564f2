"""Sites, plates and runs: the batch that the settings name, and columns that act as one."""

from collections.abc import Iterator, Sequence

import numpy as np

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables.checks.association import (
    Codes,
    centred_ranks,
    least_p_value,
    outcome_scores,
    p_values,
    set_means,
)
from fanfold.tables.checks.subjects import label_codes
from fanfold.tables.joins.aligned import AlignedTable
from fanfold.tables.names import listed, quoted
from fanfold.tables.questions import Remarks, config_lines
from fanfold.tables.study import BatchColumn, OutcomeColumn, Study
from fanfold.tables.types.columns import Column, as_categories
from fanfold.tables.types.name_hints import names_batches
from fanfold.tables.types.recognition import ColumnType
from fanfold.tables.types.screening import ANNOTATION, RECODING, InputColumn

_MOST_CANDIDATES = 30
_MOST_BATCHES = 200
_SAMPLED_FEATURES = 300
_SAMPLED_ROWS = 2000
_FEWEST_SHIFTED = 5


def read_batch(column: Column, outcome: OutcomeColumn, remarks: Remarks) -> BatchColumn:
    values, levels = as_categories(column)
    name, blank = quoted(column.name), np.isnan(values)
    used, codes = np.unique(np.where(blank, len(levels), values), return_inverse=True)
    labels = tuple((*levels, "(blank)")[int(code)] for code in used)
    if len(labels) == 1:
        raise InputError(f"data.batch: {name} is the same in every row. Remove the setting.")
    if blank.any():
        remarks.caution(
            f"{name} is blank in {counted(int(blank.sum()), 'row')}, which count as one batch.",
            [column.name],
        )
    low, high = np.full(len(labels), np.inf), np.full(len(labels), -np.inf)
    compared = outcome.values if outcome.time is None else outcome.values == 1
    np.minimum.at(low, codes, compared)
    np.maximum.at(high, codes, compared)
    # Events can be compared by their times, even where nobody is censored.
    uniform = low == high if outcome.time is None else high == 0
    if (low == high).all():
        raise InputError(
            f"data.batch: within each {name}, every row has the same {quoted(outcome.name)}. The "
            "outcome is wholly confounded with the batch, and no analysis can tell the two apart. "
            "It takes batches that hold both sorts of row, such as cases and controls."
        )
    if uniform.any():
        sort = "one class" if outcome.classes else "one value of the outcome"
        remarks.caution(
            f"{name} has {counted(int(uniform.sum()), 'level')} with "
            f"{f'only {sort}' if outcome.time is None else 'no event'}: "
            f"{listed([labels[code] for code in np.flatnonzero(uniform)])}. Rows are compared "
            f"within a batch, so these {int(uniform[codes].sum()):,} add nothing to discoveries or "
            "to performance. They may stay. To use them, measure other outcomes in the same batch.",
            [column.name],
        )
    return BatchColumn(column.name, codes.astype(np.int64), labels)


def check_unnamed_batches(
    study: Study, main: AlignedTable, entries: Sequence[InputColumn], remarks: Remarks
) -> None:
    """Points out the column that goes most plainly with both the outcome and many features."""
    assert study.outcome is not None
    for entry in entries:
        if entry.reason == RECODING and names_batches(entry.column):
            remarks.caution(
                f"{quoted(entry.name)} matches the outcome one to one. If it is the site or the "
                "batch, the two are wholly confounded, and any finding may be a batch effect.",
                [entry.name],
            )
    candidates = dict(_candidates(main, entries))
    if len(study.features) < _FEWEST_SHIFTED or not candidates:
        return
    # One row of each subject, since the tests take rows to be independent.
    rows = np.unique(study.groups, return_index=True)[1]
    rows = rows[:: 1 + len(rows) // _SAMPLED_ROWS]
    outcome = outcome_scores(study.outcome)[rows]
    sampled = np.arange(0, len(study.features), 1 + len(study.features) // _SAMPLED_FEATURES)
    ranks = centred_ranks(study.values(sampled, rows))
    # A feature that only follows the outcome is no sign of a batch effect.
    if study.outcome.classes:
        ranks = ranks - set_means(study.outcome.values[rows], ranks)
    else:
        ranks = ranks - outcome @ np.linalg.lstsq(outcome, ranks)[0]
    suspects = []
    for name, codes in candidates.items():
        named = names_batches(name)
        confounded = least_p_value(codes[rows], outcome) < (0.05 if named else 0.01)
        if not (named or confounded):
            continue
        shifted = p_values(codes[rows], ranks) < 0.01
        least = (
            max(_FEWEST_SHIFTED, 0.1 * len(shifted))
            if named
            else max(3 * _FEWEST_SHIFTED, 0.2 * len(shifted))
        )
        if shifted.sum() >= least:
            suspects.append((confounded, named, shifted.mean(), name))
    if suspects:
        _point_out(*max(suspects), remarks)


def _candidates(main: AlignedTable, entries: Sequence[InputColumn]) -> Iterator[tuple[str, Codes]]:
    """Columns of a few values, dropped ones too, and under no name the files that were stacked."""
    if len(main.files) > 1:
        yield "", main.cohorts
    most = min(_MOST_BATCHES, len(main.rows) // 4)
    few = [e for e in entries if 2 <= e.summary.distinct <= most and not e.covariate]
    # What was dropped because it defines the outcome has been dealt with.
    few = [e for e in few if names_batches(e.column) or not (e.reason and e.giveaway)]
    measured = sum(entry.type is ColumnType.NUMERIC and entry.summary.whole for entry in entries)
    for sort in (
        [e for e in few if names_batches(e.column)],
        [e for e in few if e.type is not ColumnType.NUMERIC and e.reason != ANNOTATION],
        [e for e in few if e.type is ColumnType.NUMERIC and _could_be_codes(e)]
        if measured <= _MOST_CANDIDATES
        else [],
    ):
        # Where such columns are many, they are genotypes or answers, and go with one another.
        for entry in sort if len(sort) <= _MOST_CANDIDATES else ():
            yield entry.column, label_codes(entry.view.column(entry.column))


def _could_be_codes(entry: InputColumn) -> bool:
    """A few whole numbers in common use, unlike a count that is mostly 0."""
    summary = entry.summary
    even = summary.coincidence * summary.distinct < 2
    return summary.whole and summary.distinct <= 20 and even and not entry.counts


def _point_out(confounded: bool, named: bool, share: float, name: str, remarks: Remarks) -> None:
    if not confounded:
        remarks.note(
            f"{share:.0%} of the features differ by {quoted(name)}, though the outcome does not. "
            f"To allow for that, and to score each level apart, set {config_lines(batch=name)}."
        )
        return
    seen = (
        f"{quoted(name) if name else 'The file that a row comes from'} goes with the outcome, and "
        f"apart from that with {share:.0%} of the features. Features may seem to predict the "
        "outcome only because they tell it."
    )
    if named:
        answers = {
            "If it is a site, a plate or a run": config_lines(batch=name),
            "If features may stand in for it": config_lines(batch=False),
        }
        remarks.question(seen, answers)
    elif name:
        remarks.caution(
            f"{seen} If it is a site or a plate, set {config_lines(batch=name)}. If it is a known "
            "predictor, add it to data.covariates. If neither, set batch = false.",
            [name],
        )
    else:
        remarks.caution(f"{seen} Give each file a column with its name, and set data.batch.", [])
