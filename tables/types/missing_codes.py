"""Missing-value codes: those that the settings declare, and values that look like more."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fanfold.tables.formats.cells import TEXT, Cells
from fanfold.tables.formats.spelling import TWO_WAYS
from fanfold.tables.names import folded
from fanfold.tables.settings import Data

_REPEATED = [float(digit * times) for digit in "789" for times in range(1, 8)]
HIGH_CODES = frozenset({97, 98, 997, 998, 9997, 9998, 99.9, 999.9, 99.99, 999.99, *_REPEATED})
_MOST_CODES = 4


def blank_declared(cells: Cells, names: Sequence[str], tables: Sequence[str], data: Data) -> None:
    """Make the declared codes missing. An id, a group or a batch is never such a code.

    `tables` has each column's key in `data.tables`, since settings may name it `table:column`.
    """
    if data.missing:
        keys = set(map(data.column, ("id", "group", "batch"))) | {*(data.names_from or ())}
        _blank(cells, [n for n, name in enumerate(names) if name not in keys], data.missing)
    sharing = defaultdict(list)
    for number, (name, table) in enumerate(
        zip(names, tables, strict=True) if data.missing_in else ()
    ):
        bare = name.removeprefix(f"{table}:")
        for form in data.missing_in.keys() & {name, bare, f"{table}:{bare}"}:
            sharing[data.missing_in[form]].append(number)
    for codes, columns in sharing.items():
        _blank(cells, columns, codes)


def _blank(cells: Cells, columns: list[int], codes: Sequence[str]) -> None:
    numbers = []
    for code in codes:
        with suppress(ValueError):
            number = float(code if TWO_WAYS.fullmatch(code) else code.replace(",", "."))
            # Stata and Parquet often hold 999.9 in single precision.
            single = float(np.float32(number)) if abs(number) < 1e6 else number
            numbers += [number, single]
    chosen = np.zeros((len(cells.numbers), 1), dtype=bool)
    chosen[columns] = True
    cells.numbers[np.isin(cells.numbers, numbers) & chosen] = np.nan
    keys = {folded(code) for code in codes}
    for column in cells.words.keys() & columns:
        text = cells.words.pop(column)
        found = [word for word in text.unique().drop_null().to_pylist() if folded(word) in keys]
        left = pc.if_else(pc.is_in(text, pa.array(found, TEXT)), None, text)
        if left.null_count < len(left):
            cells.words[column] = left


def may_hold_codes(minimum: float, maximum: float) -> bool:
    """Rules out nearly every column before `suspected_codes` has to look at it."""
    return maximum in HIGH_CODES or -minimum in HIGH_CODES or (minimum < 0 and minimum % 1 == 0)


def suspected_codes(values: NDArray[np.float64]) -> list[float]:
    """Values such as −999, or 9 beside a scale from 1 to 5, that do not belong with the others."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    low = _stray_negatives(distinct, counts) or _far_codes(-distinct, counts)
    high = _far_codes(distinct[low:][::-1], counts[low:][::-1])
    return [*distinct[:low].tolist(), *distinct[len(distinct) - high :].tolist()]


def _stray_negatives(ascending: NDArray[np.float64], counts: NDArray[np.intp]) -> int:
    """How many of the lowest values are codes, in a column that is otherwise never negative."""
    negatives, others = ascending[ascending < 0], ascending[ascending >= 0]
    if not 0 < len(negatives) <= _MOST_CODES or len(others) < 2 or (negatives % 1).any():
        return 0
    count = len(negatives)
    # A rating runs through zero without a gap, as −2, −1, 0, 1, 2 does.
    if others[0] == 0 and negatives[0] == -count and (count > 1 or others[-1] < 5):
        return 0
    # A change is bell-shaped, and its lower tail reaches a little below zero.
    mean = np.average(others, weights=counts[count:])
    deviation = np.sqrt(np.average((others - mean) ** 2, weights=counts[count:]))
    bell = others[0] <= 1 and 1.1 * deviation < mean and deviation < others[-1] / 3.3
    if bell and mean - negatives[0] < 5 * deviation and counts[:count].max() <= counts[count] + 1:
        return 0
    return count if counts[:count].sum() < 0.6 * counts.sum() else 0


def _far_codes(descending: NDArray[np.float64], counts: NDArray[np.intp]) -> int:
    """How many of the highest values are customary codes, far above the rest."""
    for count in range(1, min(_MOST_CODES, len(descending) - 1)):
        code, others = descending[count - 1], descending[count:]
        if code not in HIGH_CODES:
            break
        gap, span = code - others[0], others[0] - others[-1]
        # Unlike a count, which trails off, a scale has no gaps and its top value is in use.
        scale = span == len(others) - 1 <= 10 and counts[count] >= max(3, counts.sum() / 25)
        recurs = counts[:count].sum() > 1
        if code < 10:
            far = scale and gap >= (2 if recurs else 4)
        else:
            far = gap > max(3, span / 2) and (recurs or scale or code > 900)
        if far:
            return count
    return 0
