"""One column's cells read as numbers or as categories, for training and `predict` alike."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, SupportsInt

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables.formats.spelling import (
    TRUTH,
    TWO_WAYS,
    Notation,
    is_number,
    is_placeholder_word,
    read_cell,
)
from fanfold.tables.names import folded, number_label, quoted
from fanfold.tables.types.labels import category_keys

_INFINITY = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)
_NO_WORD = pa.scalar(-1, pa.int32())
DURATION = re.compile(r"\d{1,3}(:[0-5]\d){1,2}(\.\d+)?")
KEY_VALUE = re.compile(r"([^\W\d][^:]{0,60}): (.+)")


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
    zero: Sequence[str] = ()
    """Words that mean 0 among numbers."""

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

    def words_in(self, rows: NDArray[np.bool_]) -> list[str]:
        codes = np.unique(self.words.codes[rows])
        return [self.words.texts[code] for code in codes[codes >= 0].tolist()]

    def without(self, labels: Collection[str]) -> "Column":
        """The column with the given words and numbers missing."""
        gone = np.isin(as_spelled_alike(self), list(labels))
        text = self.text and self.text.take(pa.array(np.arange(len(gone)), mask=gone))
        return replace(self, numbers=np.where(gone, np.nan, self.numbers), text=text)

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
    pairs = list(zip(words.texts, marked, strict=True))
    others = words.by_row([None if mark else text for text, mark in pairs], None)
    marks = words.by_row([text if mark else None for text, mark in pairs], None)
    return replace(column, text=pa.array(others, pa.large_string())), marks


def as_categories(
    column: Column, blanks: Collection[str] | None = None
) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """Codes (NaN where missing) and sorted levels, each in its most common spelling.

    `blanks` are as in `category_keys`.
    """
    words, (numbers, _) = column.words, column.distinct_numbers
    labels = [number_label(number) for number in numbers.tolist()]
    keys = category_keys([*words.texts, *labels[:3]], blanks)[: len(words.texts)]
    spellings: dict[str, str] = {}
    ranked = sorted(zip(-words.counts, words.texts, keys, strict=True))
    for _, text, key in ranked:
        if key is not None:
            spellings.setdefault(key, " ".join(text.split()))
    # A number can arrive as a word too: from a value label, or from another cohort's ids.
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


def _words_as_numbers(column: Column, remedy: str) -> NDArray[np.float64]:
    words = column.words
    # One cohort's true and false are another's 1 and 0.
    binary = np.isin(column.distinct_numbers[0], (0, 1)).all()
    meanings = dict.fromkeys(map(folded, column.zero), 0.0) | (TRUTH if binary else {})
    numbers = [meanings.get(folded(text), np.nan) for text in words.texts]
    others = [
        n
        for n, text in enumerate(words.texts)
        if np.isnan(numbers[n]) and not is_placeholder_word(text)
    ]
    if others:
        spelled = (
            None
            if len(column.distinct_numbers[0])
            else spelled_numbers([words.texts[n] for n in others])
        )
        if spelled is None:
            raise InputError(_stray(column, np.isin(words.codes, others), remedy))
        for n, number in zip(others, spelled, strict=True):
            numbers[n] = number
    return words.by_row(numbers, np.nan)


def spelled_numbers(texts: Sequence[str]) -> list[float] | None:
    """Durations such as `6:32` in seconds, or the numbers after one key, as in `age: 40`."""
    if all(map(DURATION.fullmatch, texts)):
        fields = (reversed(text.split(":")) for text in texts)
        return [sum(float(part) * 60**n for n, part in enumerate(parts)) for parts in fields]
    if not all(pairs := [KEY_VALUE.fullmatch(text) for text in texts]):
        return None
    keys, values = zip(*(pair.groups() for pair in pairs if pair), strict=True)
    cells = [None if is_placeholder_word(text) else read_cell(text, Notation()) for text in values]
    if len(set(keys)) > 1 or any(isinstance(cell, str) for cell in cells):
        return None
    return [np.nan if cell is None else float(cell) for cell in cells]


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
