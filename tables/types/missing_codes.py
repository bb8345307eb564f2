"""Missing-value codes: those that the settings declare, and numbers that look like more."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fanfold.tables.formats.cells import TEXT, Cells
from fanfold.tables.formats.spelling import MISSING_AMONG_NUMBERS, TWO_WAYS
from fanfold.tables.names import folded, tidy
from fanfold.tables.settings import Data

_REPEATED = [float(digit * times) for digit in "789" for times in range(2, 8)]
_HIGH = {9.0, 97.0, 98.0, 997.0, 998.0, 9997.0, 9998.0, 99.9, 999.9, 99.99, 999.99, *_REPEATED}
USUAL_CODES = frozenset(_HIGH | {-code for code in _HIGH} | {-1.0, -7.0, -8.0})
_OFTEN_DELETED = re.compile(r"gst[mt]|ugt2b17", re.IGNORECASE)
_GENE_ABSENT = re.compile(r"absent|absence|neg(ative)?|no|false|del(eted|etion)?")
_GENE_PRESENT = re.compile(
    r"presen(t|ce)|no[nt][-_]?null|pos(itive)?|wild[-_]?(type)?|wt|active|functional|normal|"
    r"reduced|intact|carrier|het(erozyg(ous|ote))?|\+(/[-+])?"
)


def blank_null(cells: Cells, is_category: Callable[[int], bool]) -> None:
    """`NULL` is a database's missing value, but also the genotype of those who lack a gene."""
    for column, text in list(cells.words.items()):
        null = pc.equal(pc.ascii_lower(text), "null")
        if null.true_count and not is_category(column):
            _blank_words(cells, column, null)


def has_null_genotype(name: str, cells: Cells, column: int) -> bool:
    """Whether the column's other words tell of a gene, and leave its absence to `null`."""
    if not np.isnan(cells.numbers[column]).all():
        return False
    words = cells.words[column].unique().drop_null().to_pylist()
    others = set(map(folded, words)) - MISSING_AMONG_NUMBERS - {"null"}
    if not others or any(map(_GENE_ABSENT.fullmatch, others)):
        return False
    if _OFTEN_DELETED.search(name):
        return True
    # Only a database writes NULL in capitals beside Normal and Reduced.
    exported = "NULL" in words and not "".join(words).isupper()
    return not exported and all(map(_GENE_PRESENT.fullmatch, others))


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
            number = float(code if TWO_WAYS.fullmatch(code) else code.replace(",", "."))
            # Stata and Parquet often hold 999.9 in single precision.
            single = float(np.float32(number)) if abs(number) < 1e6 else number
            numbers += [number, single]
    chosen = np.zeros((len(cells.numbers), 1), dtype=bool)
    chosen[columns] = True
    cells.numbers[np.isin(cells.numbers, numbers) & chosen] = np.nan
    keys = {folded(code) for code in codes}
    for column in cells.words.keys() & columns:
        text = cells.words[column]
        found = [word for word in text.unique().drop_null().to_pylist() if folded(word) in keys]
        _blank_words(cells, column, pc.is_in(text, pa.array(found, TEXT)))


def _blank_words(cells: Cells, column: int, chosen: pa.Array) -> None:
    left = pc.if_else(chosen, None, cells.words.pop(column))
    if left.null_count < len(left):
        cells.words[column] = left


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
