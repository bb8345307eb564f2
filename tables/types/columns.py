"""One column's cells read as numbers or as categories, for training and `predict` alike."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, SupportsInt

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables.formats.spelling import (
    DASHES,
    MISSING_AMONG_NUMBERS,
    TRUTH,
    TWO_WAYS,
    is_number,
)
from fanfold.tables.names import folded, number_label, quoted

_INFINITY = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)
_NO_WORD = pa.scalar(-1, pa.int32())
_TWO_SIDED = {*TRUTH, "f", "m", "female", "male"}


@dataclass(frozen=True)
class Words:
    """A column's distinct words."""

    texts: list[str]
    counts: NDArray[np.intp]
    codes: NDArray[np.int32]
    """For each row, its word; −1 if it has none."""

    def by_row(self, values: Sequence[Any], otherwise: Any) -> NDArray[Any]:
        return np.array([*values, otherwise])[self.codes]


@dataclass(frozen=True)
class Column:
    name: str
    numbers: NDArray[np.float64]
    text: pa.Array | None
    place: Callable[[int, str], str]
    """A cell as a message names it, from its row and this column's name."""
    declared: bool = False
    """Its file or the settings say that it holds categories."""

    @cached_property
    def words(self) -> Words:
        if self.text is None:
            return Words([], np.zeros(0, np.intp), np.full(len(self.numbers), -1, np.int32))
        encoded = self.text.dictionary_encode()
        codes = encoded.indices.fill_null(_NO_WORD).to_numpy()
        return Words(encoded.dictionary.to_pylist(), np.bincount(codes[codes >= 0]), codes)

    @cached_property
    def distinct_numbers(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        seen = self.numbers[~np.isnan(self.numbers)]
        return np.unique(seen, return_counts=True) if len(seen) else (seen, np.zeros(0, np.intp))

    @property
    def observed(self) -> int:
        return int(self.distinct_numbers[1].sum() + self.words.counts.sum())

    @property
    def distinct(self) -> int:
        return len(self.distinct_numbers[0]) + len(self.words.texts)

    def at(self, row: SupportsInt) -> str:
        return self.place(int(row), self.name)


def as_numbers(column: Column, remedy: str = "") -> NDArray[np.float64]:
    """`remedy` ends the message about stray text."""
    numbers = column.numbers
    if column.text is not None:
        numbers = np.where(column.words.codes < 0, numbers, _words_as_numbers(column, remedy))
    if (infinite := np.isinf(numbers)).any():
        raise InputError(_infinity(column, int(infinite.argmax())))
    return numbers


def split_marks(column: Column, pattern: str | None) -> tuple[Column, NDArray[np.object_] | None]:
    """The column without the words that match `pattern`, and those words by row, if any."""
    words = column.words
    marked = [
        bool(pattern and re.fullmatch(pattern, t.strip(), re.IGNORECASE)) for t in words.texts
    ]
    if not any(marked):
        return column, None
    rows, texts = words.by_row(marked, False), words.by_row(words.texts, None)
    others = pa.array(np.where(rows, None, texts), pa.large_string())
    return replace(column, text=others), np.where(rows, texts, None)


def as_categories(column: Column) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """Codes (NaN where missing) and sorted levels, each in its most common spelling."""
    words, (numbers, _) = column.words, column.distinct_numbers
    keys = _keys(words.texts)
    spellings: dict[str, str] = {}
    ranked = sorted(zip(-words.counts, words.texts, keys, strict=True))
    for _, text, key in ranked:
        if key is not None:
            spellings.setdefault(key, " ".join(text.split()))
    # A number can arrive as a word too: from a value label, or from another cohort's ids.
    labels = [number_label(number) for number in numbers.tolist()]
    order = labels + sorted(set(spellings) - set(labels))
    code = {key: float(position) for position, key in enumerate(order)}
    codes = words.by_row([np.nan if key is None else code[key] for key in keys], np.nan)
    numeric = ~np.isnan(column.numbers)
    codes[numeric] = np.searchsorted(numbers, column.numbers[numeric])
    return codes, tuple(spellings.get(key, key) for key in order)


def as_labels(column: Column) -> NDArray[np.object_]:
    """Each row's text as it was written, or None."""
    labels = column.words.by_row(column.words.texts, None)
    numeric = ~np.isnan(column.numbers)
    labels[numeric] = [number_label(number) for number in column.numbers[numeric].tolist()]
    return labels


def as_spelled_alike(column: Column) -> NDArray[np.object_]:
    """Each row's label in its most common spelling, or None."""
    codes, levels = as_categories(column)
    return np.array([*levels, None], dtype=object)[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def _keys(texts: Sequence[str]) -> list[str | None]:
    """What tells the categories apart. None where the others show that a word is no category."""
    keys = [folded(text) for text in texts]
    if _are_genotypes(
        [t for t, key in zip(texts, keys, strict=True) if key not in MISSING_AMONG_NUMBERS]
    ):
        return [None if text in DASHES else text for text in texts]
    blanks = set() if any("+" in key for key in keys) else set(DASHES)
    if len(others := set(keys) - {"none"}) == 2 and others <= _TWO_SIDED:
        blanks.add("none")
    return [None if key in blanks else key for key in keys]


def _are_genotypes(texts: Sequence[str]) -> bool:
    """In AA, Aa and aa, or in AaBb and aaBB, the case is the meaning."""
    loci = {text.lower().replace("/", "") for text in texts}
    return len(loci) == 1 and bool(re.fullmatch(r"(?:([a-z])\1)+", loci.pop()))


def _words_as_numbers(column: Column, remedy: str) -> NDArray[np.float64]:
    words = column.words
    keys = [folded(text) for text in words.texts]
    # One cohort's true and false are another's 1 and 0.
    binary = np.isin(column.distinct_numbers[0], (0, 1)).all()
    meanings = dict.fromkeys(MISSING_AMONG_NUMBERS, np.nan) | (TRUTH if binary else {})
    stray = words.by_row([key not in meanings for key in keys], False)
    if stray.any():
        raise InputError(_stray(column, stray, remedy))
    return words.by_row([meanings[key] for key in keys], np.nan)


def _stray(column: Column, stray: NDArray[np.bool_], remedy: str) -> str:
    row = int(stray.argmax())
    text = column.words.texts[column.words.codes[row]]
    opening = f"{column.at(row)}: {quoted(text)}"
    if _INFINITY.fullmatch(text):
        return _infinity(column, row)
    if TWO_WAYS.fullmatch(text):
        return (
            f"{opening} could be read two ways: as {text.replace(',', '.')} or as "
            f"{text.replace(',', '').replace('.', '')}. Write it without a thousands separator, "
            'or, for a text file, name its decimal mark: data.decimal = "." or ",".'
        )
    if is_number(text):
        return (
            f"{opening} has another decimal mark than the table's other numbers. Write them all "
            "the same way. If they all are, in a text file, set data.decimal."
        )
    numbers, others = int(column.distinct_numbers[1].sum()), int(stray.sum()) - 1
    company = f" {numbers:,} of the column's values are." if numbers else ""
    if others:
        company = f" Nor are {others:,} more; {numbers:,} of the column's values are."
    return f"{opening} is not a number.{company}\nCorrect it, or add it to data.missing.{remedy}"


def _infinity(column: Column, row: int) -> str:
    return (
        f"{column.at(row)}: the value is infinite, as after dividing by 0 or taking its logarithm. "
        'Replace it with a finite number, or add "inf" and "-inf" to data.missing.'
    )
