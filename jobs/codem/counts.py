"""Columns of deaths in which small counts may be suppressed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.codem.settings import WIDEST_RANGE, Settings
from fanfold.jobs.named_columns import named_table, rows_text
from fanfold.methods.common.arrays import Floats, Mask
from fanfold.tables.needs import marks_column
from fanfold.tables.questions import Question
from fanfold.tables.study import Study


@dataclass(frozen=True)
class Counts:
    least: Floats
    """NaN where there are no data."""
    width: Floats
    """How much more each may be. 0 for an exact count."""

    def only(self, rows: Mask) -> "Counts":
        return Counts(self.least[rows], self.width[rows])


def read_counts(study: Study, column: str | None, settings: Settings) -> Counts:
    table = named_table(study)
    if not column:
        return Counts(np.full(len(table), np.nan), np.zeros(len(table)))
    least, width = table[column].to_numpy(float, copy=True), np.zeros(len(table))
    marks = _marks(table, column)
    if settings.suppressed_below and column == settings.deaths and marks.isna().all():
        marks = marks.mask(np.isnan(least), "blank")
    # Where zeros are printed, a suppressed count is at least one.
    lowest = int((least == 0).any())
    for mark in marks.dropna().unique():
        low, high = _range(mark, lowest, settings.suppressed_below)
        if np.isnan(low):
            continue
        if not 0 <= high - low <= WIDEST_RANGE:
            raise InputError(
                f'{rows_text(study, marks == mark)}, column "{column}": "{mark}" is no range of '
                f"at most {WIDEST_RANGE} counts. Correct it, or add it to data.missing."
            )
        least[marks == mark], width[marks == mark] = low, high - low
    return Counts(least, width)


def suppression_questions(study: Study, settings: Settings) -> Iterator[Question]:
    table = named_table(study)
    if settings.suppressed_below is not None:
        return
    for column in filter(None, (settings.deaths, settings.all_deaths)):
        counts, marks = table[column].to_numpy(float), _marks(table, column)
        if not (counts > 0).any():
            continue
        least = int(counts[counts > 0].min())
        answers = {f"If they are counts below {least}": f"suppressed_below = {least}"}
        worded = [mark for mark in marks.dropna().unique() if not re.search(r"\d", mark)]
        if worded:
            text = f'Column "{column}" has "{worded[0]}" in {rows_text(study, marks == worded[0])}.'
        elif column == settings.deaths and marks.isna().all() and _is_cut_off(counts, least):
            text = (
                f'Column "{column}" has empty cells, many counts just above {least} and none from '
                f"1 to {least - 1}. Small counts seem to be suppressed, and taking them as unknown "
                "would overstate the deaths."
            )
        else:
            continue
        yield Question(
            text, answers | {"If nothing is known of them": "suppressed_below = 0"}, "codem"
        )


def _marks(table: pd.DataFrame, column: str) -> pd.Series:
    return table.get(marks_column(column), pd.Series(None, table.index, dtype=object))


def _is_cut_off(counts: Floats, least: int) -> bool:
    """Without suppression, counts thin out gradually towards their least value."""
    at_least = np.count_nonzero(counts == least)
    above = np.count_nonzero((counts > least) & (counts <= least + 4)) / 4
    return bool(np.isnan(counts).any() and 3 <= least <= 30 and at_least >= max(5, above / 2))


def _range(mark: str, lowest: int, suppressed_below: int | None) -> tuple[float, float]:
    numbers = [int(each) for each in re.findall(r"\d+", mark)]
    if len(numbers) == 2:
        return numbers[0], numbers[1]
    if not numbers and not suppressed_below:
        return np.nan, np.nan
    highest = numbers[0] - (not re.search("[=≤]", mark)) if numbers else (suppressed_below or 0) - 1
    return min(lowest, highest), highest
