"""Blocks of cells, each a number, a word or missing, and the fast way to get them from text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fanfold.tables.formats.spelling import Notation, read_cell, read_name

TEXT = pa.large_string()

_CASTABLE = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_TO_POINT = {",": bytes.maketrans(b",.", b".?"), "": bytes.maketrans(b",.", b"??")}
_DIGIT = np.isin(np.arange(256), list(b"0123456789"))
_OPENS_NUMBER = np.isin(np.arange(256), list(b"0123456789+-."))


@dataclass
class Cells:
    numbers: NDArray[np.float64]
    """Columns × rows. NaN where a cell is missing or a word."""
    words: dict[int, pa.Array] = field(default_factory=dict)
    """For each column that has any, its words; null in its other cells."""
    padded: set[int] = field(default_factory=set)
    """Columns whose numbers were written with leading zeros."""
    categorical: set[int] = field(default_factory=set)
    """Columns that their file declares to be categories."""

    def take(self, rows: NDArray[Any]) -> Cells:
        """The given rows, where −1 is a row of missing values."""
        if len(rows) == self.numbers.shape[1] and np.array_equal(rows, np.arange(len(rows))):
            return self
        absent = rows < 0
        numbers = self.numbers.take(rows, axis=1)
        numbers[:, absent] = np.nan
        chosen = pa.array(rows, mask=absent)
        words = {column: text.take(chosen) for column, text in self.words.items()}
        return Cells(numbers, words, self.padded, self.categorical)

    def of_columns(self, columns: Sequence[int]) -> Cells:
        return Cells(
            self.numbers[list(columns)],
            {n: self.words[column] for n, column in enumerate(columns) if column in self.words},
            {n for n, column in enumerate(columns) if column in self.padded},
        )

    def label(self, column: int, labels: Mapping[float, str], partly: bool) -> None:
        """Replace codes by their value labels.

        A column with only some values labelled (an age of 90 as "90 or more", the ends of a scale)
        is a measurement, and is left as it is unless `partly`.
        """
        numbers = self.numbers[column]
        labelled = np.isin(numbers, list(labels))
        if labelled.any() and (partly or np.isnan(numbers[~labelled]).all()):
            codes = sorted(labels)
            texts = pa.array([read_name(labels[code]) for code in codes], TEXT)
            self.words[column] = texts.take(
                pa.array(np.searchsorted(codes, numbers), mask=~labelled)
            )
            self.categorical.add(column)
            numbers[labelled] = np.nan


def stacked(blocks: Sequence[Cells]) -> Cells:
    """Blocks of the same columns, one under another."""
    if len(blocks) == 1:
        return blocks[0]
    wordy = {column for block in blocks for column in block.words}
    blanks = [pa.nulls(block.numbers.shape[1], TEXT) for block in blocks] if wordy else []
    return Cells(
        np.concatenate([block.numbers for block in blocks], axis=1),
        {
            column: pa.concat_arrays(
                [
                    block.words.get(column, blank)
                    for block, blank in zip(blocks, blanks, strict=True)
                ]
            )
            for column in wordy
        },
        {column for block in blocks for column in block.padded},
        {column for block in blocks for column in block.categorical},
    )


def _buffers_of(text: pa.Array) -> tuple[NDArray[np.int64], memoryview]:
    """Where each cell starts, from 0, and the bytes of all of them."""
    _, offsets, content = text.buffers()
    starts = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    return starts - starts[0], memoryview(content or b"")[starts[0] : starts[-1]]


def parse(text: pa.Array, width: int, verbatim: Sequence[int], notation: Notation) -> Cells:
    """Read cells that are given row by row, without nulls. `verbatim` columns stay text."""
    numbers, padded = _plain_numbers(text, width, verbatim, notation)
    left = np.isnan(numbers)
    left[:, list(verbatim)] = False
    cells = Cells(np.empty(0), padded=padded)
    if left.any():
        cells.words = _read_others(text, left, numbers, notation)
    for column in verbatim:
        column_text = text.take(np.arange(column, len(text), width)).to_pylist()
        cells.words[column] = pa.array([read_name(cell) for cell in column_text], TEXT)
    cells.numbers = np.ascontiguousarray(numbers.T)
    return cells


def _plain_numbers(
    text: pa.Array, width: int, verbatim: Sequence[int], notation: Notation
) -> tuple[NDArray[np.float64], set[int]]:
    """Rows × columns of what Arrow can read at once, and the columns with leading zeros.

    This is only a short cut: whatever it leaves as NaN goes to `read_cell`.
    """
    starts, view = _buffers_of(text)
    if b" " in (content := bytes(view)):
        starts, view = _buffers_of(pc.ascii_trim_whitespace(text))
        content = bytes(view)
    if notation.decimal != ".":
        content = content.translate(_TO_POINT[notation.decimal])
    characters = np.frombuffer(content + b"  ", np.uint8)
    first, lengths = characters.take(starts[:-1]), np.diff(starts)
    likely = _OPENS_NUMBER.take(first) & _DIGIT.take(characters.take(starts[1:] - 1))
    likely = (likely & (lengths > 0)).reshape(-1, width)
    likely[:, list(verbatim)] = False

    head = slice(0, min(len(first), 200 * width))
    zeros = (first[head] == ord("0")) & (lengths[head] > 1)
    zeros &= _DIGIT.take(characters.take(starts[head] + 1))
    padded = set(np.flatnonzero(zeros.reshape(-1, width).any(axis=0)).tolist())
    return _cast(starts, content, likely).reshape(-1, width), padded


def _cast(starts: NDArray[np.int64], content: bytes, likely: NDArray[Any]) -> NDArray[np.float64]:
    """One cell such as a date fails a whole cast, and matching every cell costs more than a cast.

    So the first rows say which columns to leave out, and every cell is matched only if that fails.
    """

    def only(valid: NDArray[np.bool_]) -> pa.Array:
        parts = (np.packbits(valid.ravel(), bitorder="little"), starts, content)
        return pa.Array.from_buffers(TEXT, valid.size, [pa.py_buffer(part) for part in parts])

    def castable(rows: int) -> NDArray[np.bool_]:
        matches = pc.match_substring_regex(only(likely)[: rows * likely.shape[1]], _CASTABLE)
        return matches.fill_null(False).to_numpy(zero_copy_only=False).reshape(rows, -1)

    def numbers(valid: NDArray[np.bool_]) -> NDArray[np.float64]:
        return only(valid).cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)

    probed = 1 + len(likely) // 100
    with suppress(pa.ArrowInvalid):
        return numbers(likely & (castable(probed) == likely[:probed]).all(axis=0))
    return numbers(castable(len(likely)))


def _read_others(
    text: pa.Array, left: NDArray[np.bool_], numbers: NDArray[np.float64], notation: Notation
) -> dict[int, pa.Array]:
    """Read each distinct cell of `left` once: numbers go into `numbers`, words are returned."""
    encoded = text.filter(left.ravel()).dictionary_encode()
    meanings = [read_cell(cell, notation) for cell in encoded.dictionary.to_pylist()]
    which = encoded.indices.to_numpy()
    numbers[left] = np.array([m if isinstance(m, float) else np.nan for m in meanings])[which]

    is_word = np.array([isinstance(meaning, str) for meaning in meanings])
    if not is_word.any():
        return {}
    codes = np.full(left.shape, -1, np.int32)
    codes[left] = np.where(is_word[which], which, -1)
    columns = np.flatnonzero((codes >= 0).any(axis=0))
    flat = codes.T[columns].ravel()
    vocabulary = pa.array([m if isinstance(m, str) else None for m in meanings], TEXT)
    words, rows = vocabulary.take(pa.array(flat, mask=flat < 0)), len(left)
    return {column: words.slice(n * rows, rows) for n, column in enumerate(columns.tolist())}
