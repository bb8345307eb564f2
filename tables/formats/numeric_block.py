"""The short cut through text that is mostly a block of plain numbers, as omics matrices are.

Arrow converts the block in one pass. Whatever it declines goes the general way.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from fanfold.tables import limits
from fanfold.tables.formats.cells import TEXT, Cells, parse
from fanfold.tables.formats.opened import Piece
from fanfold.tables.formats.spelling import Notation

_BLANKS = ("", "NA", "NaN", "nan", ".")
# Leading zeros are left to the general way, which takes note of them.
_NOT_PLAIN = re.compile(r"\n(?!(?:-?(?:[1-9]\d*|0)(?:\.\d+)?(?:[eE][-+]?\d+)?|NA|NaN|nan|\.|)\n)")
_SAMPLED_CELLS = 50_000


def other_columns(rows: Sequence[list[str]]) -> set[int]:
    """The columns that hold more than plain numbers and blanks, in a table's first rows."""
    others = set()
    for row in rows[: 2 + _SAMPLED_CELLS // max([1, *map(len, rows)])]:
        text, column, done = "\n".join(["", *row, ""]), 0, 0
        for found in _NOT_PLAIN.finditer(text):
            column, done = column + text.count("\n", done, found.start()), found.start()
            others.add(column)
    return others


@dataclass(frozen=True)
class LinesPiece:
    """Lines that each have a whole row."""

    rows: NDArray[np.int64]
    lines: list[str]
    separator: str
    width: int
    others: Collection[int]
    """The columns that `other_columns` found."""
    notation: Notation
    split: Callable[[], Piece | None]
    """The general way."""

    @cached_property
    def _general(self) -> Piece:
        piece = self.split()
        assert piece is not None
        return piece

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        return self._general.frame(names)

    def cells(self, columns: Sequence[int], verbatim: Collection[int]) -> Cells:
        edges = sorted({-1, self.width, *verbatim, *(n for n in self.others if n < self.width)})
        before, stop = max(pairwise(edges), key=lambda pair: pair[1] - pair[0])
        worthwhile = min(stop - before - 1, len(columns)) > self.width / 2
        if worthwhile and (cells := self._with_block(before + 1, stop, verbatim)):
            whole = len(columns) == self.width and list(columns) == list(range(self.width))
            return cells if whole else cells.of_columns(columns)
        return self._general.cells(columns, verbatim)

    def _with_block(self, start: int, stop: int, verbatim: Collection[int]) -> Cells | None:
        """Every column, if those from `start` up to `stop` are all numbers or blank."""
        separator, blocks = self.separator, []
        outer: list[str] = []
        for line in self.lines:
            *leading, rest = line.removesuffix("\n").split(separator, start)
            block, *trailing = rest.rsplit(separator, self.width - stop)
            outer += leading + trailing
            blocks.append(block)
        if '"' in "".join(outer):
            outer = [cell[1:-1] if cell[:1] == cell[-1:] == '"' != cell else cell for cell in outer]
        if '"' in "".join(outer) or max(map(len, outer), default=0) > limits.CELL_CHARACTERS:
            return None
        count = len(blocks) * (stop - start)
        if (numbers := _numbers("\n".join([*blocks, ""]), separator, count)) is None:
            return None
        cells = Cells(np.empty((self.width, len(self.lines))))
        cells.numbers[start:stop] = numbers.reshape(len(self.lines), -1).T
        if places := [*range(start), *range(stop, self.width)]:
            kept = [n for n, column in enumerate(places) if column in verbatim]
            parsed = parse(pa.array(outer, TEXT), len(places), kept, self.notation)
            cells.numbers[places] = parsed.numbers
            cells.words = {places[n]: words for n, words in parsed.words.items()}
            cells.padded = {places[n] for n in parsed.padded}
        return cells


def _numbers(text: str, separator: str, count: int) -> NDArray[np.float64] | None:
    """The `count` cells of the text, read one under another as a single column of a CSV file."""
    content = text.encode()
    codes = np.frombuffer(content, np.uint8)
    if len(codes) == 2 * count and (digits := codes[::2] - ord("0")).max() <= 9:
        return digits.astype(np.float64)  # Single digits, as genotypes are.
    try:
        table = csv.read_csv(
            pa.BufferReader(content.translate(bytes.maketrans(separator.encode(), b"\n"))),
            csv.ReadOptions(column_names=["cell"], use_threads=False),
            csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(column_types={"cell": pa.float64()}, null_values=_BLANKS),
        )
    except pa.ArrowInvalid:
        return None
    numbers = table["cell"].to_numpy()
    # Arrow also reads words such as `inf` and `NAN(x)` as numbers.
    odd = np.count_nonzero(~np.isfinite(numbers)) > table["cell"].null_count
    return None if odd or len(numbers) != count else numbers
