"""The outcome: which rows have one, and whether it is classes, a measurement or a time to event."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables import limits
from fanfold.tables.formats.spelling import means_unknown
from fanfold.tables.names import folded, listed, number_label, quoted
from fanfold.tables.questions import Remarks, config_lines
from fanfold.tables.settings import Data
from fanfold.tables.study import OutcomeColumn
from fanfold.tables.types.classes import (
    Coded,
    ask_for_positive,
    class_named,
    customary_positive,
    merged,
)
from fanfold.tables.types.columns import Column, as_categories, as_numbers
from fanfold.tables.types.missing_codes import suspected_codes
from fanfold.tables.types.recognition import holds_numbers
from fanfold.tables.types.survival import follow_up_times, status_of

SMALLEST_CLASS = 4
FEWEST_GROUPS = 3


@dataclass(frozen=True)
class ReadOutcome:
    outcome: OutcomeColumn
    rows: NDArray[np.intp]
    """The rows that have an outcome."""
    forms: list[OutcomeColumn]
    """The outcome as it is analysed, as the file has it, and its time. No feature may copy one."""
    cut: float | None
    """The value at `data.quantile`."""


def read_outcome(
    column: Column, time: Column | None, data: Data, where: str, remarks: Remarks
) -> ReadOutcome:
    values, classes = _values(column, data)
    if blanked := column.words_in(np.isnan(values)):
        remarks.note(f"{where}: {listed(blanked)} counts as no outcome.")
    if codes := _suspected_codes((values, classes), column, data):
        keep = config_lines(outcome_type="classes" if classes else "continuous")
        remarks.question(
            f"{where} has {listed(codes)}, which looks like a code for a missing value.",
            {
                "If it is, to leave its rows out": config_lines(missing_in={column.name: codes}),
                "If it is a real outcome": keep,
            },
        )
        values, classes = _values(column.without(codes), data)
    times = follow_up_times(time) if time else np.zeros(len(values))
    rows = np.flatnonzero(~np.isnan(values + times))
    lacked = "outcome or no follow-up time" if time else "outcome"
    if not len(rows):
        raise InputError(f"{where}: every row has no {lacked}. Fill it in, or correct its setting.")
    if len(rows) < len(values):
        remarks.note(f"Left out for having no {lacked}: {counted(len(values) - len(rows), 'row')}.")
    coded, cut = (values[rows], classes), None
    forms = [OutcomeColumn(column.name, *coded)]
    if data.quantile is not None:
        cut = _cut(values[rows], data.quantile, where, remarks)
        coded = (values[rows] > cut).astype(float), ("low", "high")
    if data.merge:
        coded = merged(coded, data.merge, remarks)
    if time:
        coded = status_of(coded, data, where, remarks)
    elif coded[1]:
        _check_class_count(coded[1], where)
        coded = _positive_last(coded, data, where, remarks)
    elif np.ptp(coded[0]) == 0:
        raise InputError(f"{where}: every row has the same outcome. Correct data.outcome.")
    outcome = OutcomeColumn(column.name, coded[0].astype(np.int64 if coded[1] else float), coded[1])
    if time:
        horizons = tuple(sorted(set(data.horizons)))
        outcome = replace(outcome, time=times[rows], time_name=time.name, horizons=horizons)
        forms.append(OutcomeColumn(time.name, times[rows]))
    return ReadOutcome(outcome, rows, [outcome, *forms], cut)


def check_splittable(
    outcome: OutcomeColumn, groups: NDArray[np.int64], place: Callable[[int, str], str]
) -> None:
    for code, label in enumerate(outcome.classes):
        rows = np.flatnonzero(outcome.values == code)
        apart = int(np.count_nonzero(np.bincount(groups[rows])))
        if len(rows) < SMALLEST_CLASS or apart < FEWEST_GROUPS:
            grouped = f" in {counted(apart, 'group')}" if apart < len(rows) else ""
            numeric = ', or set data.outcome_type = "continuous"' * (label.isdigit())
            raise InputError(
                f"{place(rows[0], outcome.name)}: the class {quoted(label)} has only "
                f"{counted(len(rows), 'row')}{grouped}, too few to split: a class needs "
                f"{SMALLEST_CLASS} rows from {FEWEST_GROUPS} subjects. Correct the label, join it "
                f"to another with data.merge, or leave its rows out with data.missing_in{numeric}."
            )
    if (count := int(groups.max()) + 1) < SMALLEST_CLASS and not outcome.classes:
        raise InputError(
            f"{place(0, outcome.name)}: the table has only {counted(count, 'independent row')}, "
            "too few to split. Add rows, or check data.group and data.id."
        )


def _values(column: Column, data: Data) -> Coded:
    measured = data.outcome_type == "continuous" or data.quantile is not None
    labelled = data.outcome_type == "classes" or column.declared or data.merge or data.time
    if not measured and (labelled or not (column.text is None or holds_numbers(column))):
        return as_categories(column)
    numbers = as_numbers(column, ' If these are classes, set data.outcome_type = "classes".')
    if measured or not are_classes(numbers[~np.isnan(numbers)]):
        return numbers, ()
    return as_categories(Column(column.name, numbers, None, column.place))


def _suspected_codes(coded: Coded, column: Column, data: Data) -> list[str]:
    """Settings that say how to read the outcome, or that name a class, settle the matter."""
    if data.outcome_type != "auto":
        return []
    codes = [number_label(code) for code in suspected_codes(column.numbers)]
    if len(known := [label for label in coded[1] if not means_unknown(label)]) > 1:
        codes += [label for label in coded[1] if label not in known]
    named = (data.positive or "", *(data.competing or ()), *chain(*data.merge.values()))
    return [code for code in codes if folded(code) not in map(folded, named)]


def are_classes(numbers: NDArray[np.float64]) -> bool:
    """Whether an outcome of numbers, none of them missing, is read as classes by default."""
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) <= 2:
        return True
    # A count or a score has a thin tail, where a rare class among few is more likely a slip.
    thin = len(distinct) > 5 and counts.min() < SMALLEST_CLASS
    return len(distinct) <= 10 and not thin and bool((distinct == np.floor(distinct)).all())


def _cut(values: NDArray[np.float64], quantile: float, where: str, remarks: Remarks) -> float:
    cut = float(np.quantile(values, quantile))
    if cut == values.max():
        raise InputError(
            f"{where}: no value is above the {quantile:g} quantile, which is {cut:g}. "
            "Lower data.quantile."
        )
    remarks.note(f'The outcome is "high" above its {quantile:g} quantile, which is {cut:g}.')
    return cut


def _positive_last(coded: Coded, data: Data, where: str, remarks: Remarks) -> Coded:
    values, classes = coded
    if data.positive is not None:
        positive = class_named(data.positive, classes, "data.positive")
        if len(classes) > 2:
            raise InputError(
                f"data.positive needs two classes, and the outcome has {listed(classes, 10)}. "
                "Remove it, or make the others one class with data.merge."
            )
    elif len(classes) > 2:
        return coded
    elif data.quantile is not None:
        positive = int(data.quantile >= 0.5)
    elif (customary := customary_positive(classes)) is not None:
        positive = customary
    else:
        positive = int(values.mean() <= 0.5)
        if classes == ("1", "2"):
            ask_for_positive(where, classes, "the positive class", remarks)
    return coded if positive else (1 - values, classes[::-1])


def _check_class_count(classes: tuple[str, ...], where: str) -> None:
    if len(classes) == 1:
        raise InputError(
            f"{where}: every row has the same outcome, {quoted(classes[0])}. There must be two "
            "classes or more: add the other rows, or correct data.outcome."
        )
    if len(classes) > limits.CLASSES:
        raise InputError(
            f"{where} has {len(classes):,} classes ({listed(classes, 3)}), and the limit is "
            f"{limits.CLASSES}. Correct data.outcome, or join classes with data.merge."
        )
