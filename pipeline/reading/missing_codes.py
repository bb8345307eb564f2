"""Missing-value codes: those that the settings declare, and numbers that look like more."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fanfold.pipeline.reading.cells import TEXT, Cells
from fanfold.pipeline.reading.names import folded, tidy
from fanfold.pipeline.reading.settings import Data

_REPEATED = [float(digit * times) for digit in "789" for times in range(2, 8)]
_HIGH = {9.0, 97.0, 98.0, 997.0, 998.0, 9997.0, 9998.0, 99.9, 999.9, 99.99, 999.99, *_REPEATED}
USUAL_CODES = frozenset(_HIGH | {-code for code in _HIGH} | {-1.0, -7.0, -8.0})


def blank_declared(cells: Cells, names: Sequence[str], tables: Sequence[str], data: Data) -> None:
    """Make the declared codes missing. A subject's id is never such a code.

    `tables` has each column's key in `data.tables`, since settings may name it `table:column`.
    """
    if data.missing:
        keys = {tidy(name) for name in (data.id, data.group) if name}
        _blank(cells, [n for n, name in enumerate(names) if name not in keys], data.missing)
    own = {tidy(name): codes for name, codes in data.missing_in.items()}
    for number, (name, table) in enumerate(zip(names, tables, strict=True) if own else ()):
        bare = name.removeprefix(f"{table}:")
        for form in own.keys() & {name, bare, f"{table}:{bare}"}:
            _blank(cells, [number], own[form])


def _blank(cells: Cells, columns: list[int], codes: Sequence[str]) -> None:
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(code))
    chosen = np.zeros((len(cells.numbers), 1), dtype=bool)
    chosen[columns] = True
    cells.numbers[np.isin(cells.numbers, numbers) & chosen] = np.nan
    keys = {folded(code) for code in codes}
    for column in cells.words.keys() & columns:
        text = cells.words[column]
        if found := [
            word for word in text.unique().drop_null().to_pylist() if folded(word) in keys
        ]:
            cells.words[column] = pc.if_else(pc.is_in(text, pa.array(found, TEXT)), None, text)


def suspected_codes(values: NDArray[np.float64]) -> list[float]:
    """Customary codes such as −999 that lie far outside a column's other values."""
    distinct = np.unique(values[~np.isnan(values)])
    suspects = []
    for ordered in (distinct, distinct[::-1]):
        for count in range(1, min(4, len(ordered) - 1)):
            if ordered[count - 1] not in USUAL_CODES:
                break
            if _stands_apart(ordered[count - 1], ordered[count:]):
                suspects += ordered[:count].tolist()
                break
    return sorted(suspects)


def _stands_apart(code: float, others: NDArray[np.float64]) -> bool:
    gap, span = abs(code - others[0]), abs(others[-1] - others[0])
    only_negative = code < 0 <= others.min() and len(others) > 2
    return bool(only_negative or (gap > 1 and gap > span * (0.5 if abs(code) >= 99 else 0.9)))
