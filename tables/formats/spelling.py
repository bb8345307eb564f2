"""What the text of one cell means: a number, a missing value, or a word."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from fanfold.tables.names import folded

MISSING = frozenset(
    {"", ".", "?", "na", "n/a", "n.a.", "n.a", "#n/a", "#na", "<na>", "nan", "-nan"}
    | {"#null!", "\\n", "missing"}
)
MAYBE_ZERO = frozenset({"-", "–", "—", "none", "nil"})
BLANK_MARKS = MAYBE_ZERO | {"--", "---", "null"}
"""Missing among numbers. Among words they can be categories, such as wild type or no treatment."""
_UNKNOWN = re.compile(
    r"unknown|unk|refused|declined|(don['’]?t|donot)know|prefernotto.*|noanswer|'--|\./\.|\.[a-z]|"
    "not_?(available|applicable|known|reported|recorded|done|evaluated|assessed|stated|answered)|"
    r"\[(not.*|unknown|discrepancy|pending|completed)\]"
)
TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}

_LONGEST_WORD = 200
_SIGNS = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": "'"})
_PLAIN = {
    mark: re.compile(rf"[+-]?(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][+-]?\d+)?") for mark in ".,"
}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d+)?")
    for mark, other in (".,", ",.")
}
TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers."""

    decimal: str = "."
    """Empty if the file does not show it."""
    declared: bool = False
    """The user named the decimal mark, so the other one separates thousands."""


def notation_of(cells: Sequence[str], separator: str, declared: str | None) -> Notation:
    """The decimal mark of most of the numbers that can be read in only one way.

    They overrule a declared mark, which may have been meant for another of the campaign's files.
    """
    commas = sum(1 for _ in _unmistakable(cells, ","))
    points = sum(1 for _ in islice(_unmistakable(cells, "."), commas + 1))
    if commas or points:
        shown = "," if commas > points else "."
        return Notation(shown, declared=shown == declared)
    if declared and declared != separator:
        return Notation(declared, declared=True)
    # Semicolons are the custom where the decimal mark is a comma, but prove nothing.
    return Notation("" if declared or separator == ";" else ".")


def _unmistakable(cells: Sequence[str], mark: str) -> Iterator[str]:
    marked = (cell.strip() for cell in cells if mark in cell)
    return (c for c in marked if not TWO_WAYS.fullmatch(c) and _number(c, mark) is not None)


def means_unknown(word: str) -> bool:
    """`unknown`, `Don't know`, `[Not Available]`, and the `.a` of SAS and Stata."""
    return bool(_UNKNOWN.fullmatch(folded(word)))


def is_placeholder_word(word: str) -> bool:
    """Whether a word among numbers only stands for a value that is not there."""
    return (key := folded(word)) in BLANK_MARKS or bool(_UNKNOWN.fullmatch(key))


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return any(_number(cell.strip(), mark) is not None for mark in ".,")


def read_cell(cell: str, notation: Notation) -> float | str | None:
    cell = cell.strip()
    if _is_missing(cell):
        return None
    if len(cell) > _LONGEST_WORD:
        # Free text is never used, so its start is enough; the checksum keeps it distinct.
        return f"{cell[:_LONGEST_WORD]}… {zlib.crc32(cell.encode()):08x}"
    plain = cell if cell.isascii() else cell.translate(_SIGNS)
    if TWO_WAYS.fullmatch(plain) and not notation.declared and plain[-4] != notation.decimal:
        return cell
    for mark in notation.decimal or ".,":
        if (number := _number(plain, mark)) is not None:
            return number
    return cell


def read_name(cell: str) -> str | None:
    """An id keeps its leading zeros. It loses only the `.0` that a column of floats gave it."""
    cell = cell.strip()
    if _is_missing(cell) or cell == "NULL":
        return None
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdigit() else cell


def _is_missing(cell: str) -> bool:
    """`NaT` is pandas' missing date, but `NAT` is normal tissue adjacent to a tumour."""
    return cell.lower() in MISSING or cell == "NaT"


def _number(cell: str, mark: str) -> float | None:
    if len(cell) > _LONGEST_WORD:
        return None
    if grouped := _GROUPED[mark].fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    return float(cell.replace(mark, ".")) if _PLAIN[mark].fullmatch(cell) else None
