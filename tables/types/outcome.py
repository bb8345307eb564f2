"""The outcome: which rows have one, whether it is classes, and which class is positive."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables import limits
from fanfold.tables.formats.spelling import Notation, read_cell
from fanfold.tables.names import folded, listed, number_label, quoted
from fanfold.tables.settings import Data
from fanfold.tables.study import OutcomeColumn
from fanfold.tables.types.columns import Column, as_categories, as_numbers
from fanfold.tables.types.recognition import holds_numbers

SMALLEST_CLASS = 4
FEWEST_GROUPS = 3
_POSITIVE = ("1", "true", "yes")

Coded = tuple[NDArray[np.float64], tuple[str, ...]]


@dataclass(frozen=True)
class ReadOutcome:
    outcome: OutcomeColumn
    rows: NDArray[np.intp]
    """The rows that have an outcome."""
    original: OutcomeColumn
    """Before any quantile or merging."""
    notes: list[str]


def read_outcome(column: Column, data: Data, title: str, need_classes: bool) -> ReadOutcome:
    values, classes = _values(column, data)
    rows = np.flatnonzero(~np.isnan(values))
    where = f"{title}, column {quoted(column.name)}"
    if not len(rows):
        raise InputError(f"{where} has no values. Fill it in, or correct data.outcome.")
    notes = []
    if len(rows) < len(values):
        notes.append(f"Left out for having no outcome: {counted(len(values) - len(rows), 'row')}.")
    values = values[rows]
    original = OutcomeColumn(column.name, values, classes)
    if data.quantile is not None:
        values, classes = _cut(values, data.quantile, where, notes)
    if data.merge:
        values, classes = _merged(values, classes, data.merge, notes)
    if not classes:
        _check_continuous(values, where, need_classes or data.positive is not None)
        return ReadOutcome(original, rows, original, notes)
    _check_class_count(classes, where)
    values, classes = _positive_last(values, classes, data)
    return ReadOutcome(
        OutcomeColumn(column.name, values.astype(np.int64), classes), rows, original, notes
    )


def check_splittable(
    outcome: OutcomeColumn, groups: NDArray[np.int64], place: Callable[[int, str], str]
) -> None:
    for code, label in enumerate(outcome.classes):
        rows = np.flatnonzero(outcome.values == code)
        apart = len(np.unique(groups[rows]))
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
    labelled = data.outcome_type == "classes" or column.declared or bool(data.merge)
    if not measured and (labelled or not (column.text is None or holds_numbers(column))):
        return as_categories(column)
    numbers = as_numbers(column, ' If these are classes, set data.outcome_type = "classes".')
    if measured or not are_classes(numbers[~np.isnan(numbers)]):
        return numbers, ()
    return as_categories(Column(column.name, numbers, None, column.place))


def are_classes(numbers: NDArray[np.float64]) -> bool:
    """Whether an outcome of numbers, none of them missing, is read as classes by default."""
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) <= 2:
        return True
    # A count or a score has a thin tail, where a rare class among few is more likely a slip.
    thin = len(distinct) > 5 and counts.min() < SMALLEST_CLASS
    return len(distinct) <= 10 and not thin and bool((distinct == np.floor(distinct)).all())


def _cut(values: NDArray[np.float64], quantile: float, where: str, notes: list[str]) -> Coded:
    threshold = float(np.quantile(values, quantile))
    high = values > threshold
    if not high.any():
        raise InputError(
            f"{where}: no value is above the {quantile:g} quantile, which is {threshold:g}. "
            "Lower data.quantile."
        )
    notes.append(f'The outcome is "high" above its {quantile:g} quantile, which is {threshold:g}.')
    return high.astype(float), ("low", "high")


def _merged(
    values: NDArray[np.float64],
    classes: tuple[str, ...],
    merge: dict[str, tuple[str, ...]],
    notes: list[str],
) -> Coded:
    becomes: dict[int, str] = {}
    for name, members in merge.items():
        for member in members:
            code = _class_named(member, classes, f"data.merge.{name}")
            if becomes.setdefault(code, name) != name:
                raise InputError(f"data.merge has {quoted(member)} in two classes. Keep it in one.")
        notes.append(f"The class {quoted(name)} is made of {listed(members, 10)}.")
    new_names = {folded(name): name for name in merge}
    labels = [
        becomes.get(code, new_names.get(folded(old), old)) for code, old in enumerate(classes)
    ]
    merged = sorted(set(labels), key=lambda label: (folded(label), label))
    codes = np.array([merged.index(label) for label in labels], dtype=float)
    return codes[values.astype(int)], tuple(merged)


def _class_named(label: str, classes: tuple[str, ...], setting: str) -> int:
    meaning = read_cell(label, Notation())
    keys = {folded(number_label(meaning) if isinstance(meaning, float) else label), folded(label)}
    if label in classes:
        return classes.index(label)
    for code, name in enumerate(classes):
        if folded(name) in keys:
            return code
    raise InputError(
        f"{setting}: the outcome has no class {quoted(label)}. Choose from {listed(classes, 10)}."
    )


def _positive_last(values: NDArray[np.float64], classes: tuple[str, ...], data: Data) -> Coded:
    if data.positive is not None:
        positive = _class_named(data.positive, classes, "data.positive")
        if len(classes) > 2:
            raise InputError(
                f"data.positive needs two classes, and the outcome has {listed(classes, 10)}. "
                "Remove it, or make the others one class with data.merge."
            )
    elif len(classes) > 2:
        return values, classes
    else:
        customary = [code for code, name in enumerate(classes) if folded(name) in _POSITIVE]
        if data.quantile is not None:
            customary = [int(data.quantile >= 0.5)]
        positive = customary[0] if customary else int(values.mean() <= 0.5)
    return (values, classes) if positive else (1 - values, classes[::-1])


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


def _check_continuous(values: NDArray[np.float64], where: str, need_classes: bool) -> None:
    if values.min() == values.max():
        raise InputError(f"{where}: every row has the same outcome. Correct data.outcome.")
    if need_classes:
        raise InputError(
            f"{where} is continuous, but this campaign needs classes. Cut it with data.quantile "
            '(0.9 for the top decile), or set data.outcome_type = "classes".'
        )
