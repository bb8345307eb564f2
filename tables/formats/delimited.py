"""CSV, TSV and their relatives, compressed or not."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fanfold.errors import InputError
from fanfold.tables import limits
from fanfold.tables.formats.cells import TEXT
from fanfold.tables.formats.header import (
    COMMENTS,
    HEAD_ROWS,
    Header,
    Row,
    find_header,
    fitted,
    typical,
)
from fanfold.tables.formats.numeric_block import LinesPiece, other_columns
from fanfold.tables.formats.opened import OpenTable, Piece, Request, TextPiece
from fanfold.tables.formats.series_matrix import series_table
from fanfold.tables.formats.spelling import Notation, is_number, notation_of
from fanfold.tables.formats.text import lines_of

_SEPARATORS = "\t;|, "
_HOLDS_SEPARATOR = re.compile(r'[\t;|,"]|\d [-\d]')
_HEAD_CHARACTERS = 1_000_000


class _Dialect(NamedTuple):
    separator: str
    header: Header
    notation: Notation
    others: set[int]
    """The columns that held more than plain numbers in the first rows."""


@contextmanager
def open_file(path: Path, request: Request) -> Iterator[OpenTable]:
    notes: list[str] = []
    with closing(lines_of(path, request.title, request.data.encoding, notes)) as lines:
        start = list(islice(lines, request.header - 1 if request.header else 0))
        start += _head(lines)
        if start and start[0].lstrip('"').startswith("!Series_"):
            yield series_table(chain(start, lines), request.title, notes)
        else:
            yield _table(start, lines, request, notes)


def _head(lines: Iterator[str]) -> list[str]:
    """The first lines. Comments and annotations of the columns can be long, and count for less."""
    head, characters = [], 0.0
    for line in islice(lines, HEAD_ROWS):
        head.append(line)
        characters += len(line) / (20 if line.startswith((*COMMENTS, "\t\t")) else 1)
        if characters > _HEAD_CHARACTERS:
            break
    return head + list(islice(lines, 2))


def _table(start: list[str], lines: Iterator[str], request: Request, notes: list[str]) -> OpenTable:
    """`notes` gains the encoding when the last line has been read."""
    title, skipped = request.title, request.header - 1 if request.header else 0
    separator = _separator([s for s in start[skipped:] if not s.startswith(COMMENTS)] or start)
    head = _records(start, lines, separator, title, 1)
    header = find_header(head, request)
    body = head[header.body :]
    notation = notation_of(_sample(body), separator, request.data.decimal)
    first: Callable[[], Piece | None] = partial(fitted, body, header.body + 1, header, notation)
    rest = _pieces(lines, len(head) + 1, _Dialect(separator, header, notation, other_columns(body)))
    notes += header.notes
    if notation.decimal == ",":
        notes.append(f"{title}: numbers were read with a decimal comma.")
    return OpenTable(header.names, chain([first], rest), notes)


def _sample(body: Sequence[Row]) -> list[str]:
    marked = (cell for row in body for cell in row if "." in cell or "," in cell)
    return list(islice(marked, 5000))


def _pieces(
    lines: Iterator[str], first: int, dialect: _Dialect
) -> Iterator[Callable[[], Piece | None]]:
    header = dialect.header
    rows = limits.piece_rows(len(header.names))
    while batch := _next_lines(lines, rows, limits.PIECE_CHARACTERS):
        if any('"' in line and line.count('"') % 2 for line in batch):
            records = _records(batch, lines, dialect.separator, header.title, first)
            yield partial(fitted, records, first, header, dialect.notation)
            first += len(records)
        else:
            yield partial(_of_lines, batch, first, dialect)
            first += len(batch)


def _of_lines(lines: list[str], first: int, dialect: _Dialect) -> Piece | None:
    """Lines in which no quoted value goes on to the next. Regular ones can be split faster."""
    separator, header, notation, others = dialect
    width, blank = len(header.names), re.compile(f'[\\s"{separator}]*')
    rows = np.arange(first, first + len(lines))

    def by_csv() -> Piece | None:
        return fitted(
            _records(lines, iter(()), separator, header.title, first), first, header, notation
        )

    def by_arrow() -> Piece | None:
        if any('"' in line for line in lines):
            return by_csv()
        text = pc.split_pattern(pc.ascii_rtrim(pa.array(lines, TEXT), "\n"), separator).flatten()
        too_long = pc.max(pc.binary_length(text)).as_py() > limits.CELL_CHARACTERS
        return by_csv() if too_long else TextPiece(rows, text, notation)

    if any(line.count(separator) != width - 1 or blank.fullmatch(line) for line in lines) or (
        separator == " " and any("  " in f" {line[:-1]} " for line in lines)
    ):
        return by_csv()
    if notation.decimal != ".":
        return by_arrow()
    return LinesPiece(rows, lines, separator, width, others, notation, by_arrow)


def _records(
    lines: list[str], more: Iterator[str], separator: str, title: str, first: int
) -> list[Row]:
    """The rows that begin in `lines`. The last may go on, inside quotes, into `more`."""
    after_quote = re.compile(f'" +(?={re.escape(separator)}|$)' if separator != " " else '" +$')

    def checked(line: str) -> str:
        if len(line) > limits.COLUMNS:
            where = f"{title}, row {first + len(records)}"
            limits.check_columns(line.count(separator) + 1, where)
        return after_quote.sub('"', line)

    csv.field_size_limit(limits.CELL_CHARACTERS)
    records: list[Row] = []
    reader = csv.reader(
        map(checked, chain(lines, _at_most(more, limits.ROW_CHARACTERS))),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    try:
        while reader.line_num < len(lines):
            records.append(next(reader))
    except csv.Error as error:
        where = f"{title}, row {first + len(records)}"
        if "field limit" in str(error):
            raise limits.long_cell(where) from None
        raise InputError(
            f"{where}: a quotation mark opens a value and does not close it. Close it, or write "
            "it twice inside a quoted value. If this is the last row, the file may be cut off."
        ) from None
    return records


def _separator(lines: Sequence[str]) -> str:
    """The separator that splits most lines, and leaves the fewest others inside the values."""
    sample = [line[:2000] for line in lines[:60] if line.strip()]
    # One column of numbers may have decimal commas.
    if not sample or ("," not in sample[0] and sample[1:] and all(map(is_number, sample[1:]))):
        return "\t"
    splits = {}
    for separator in filter("".join(sample).__contains__, _SEPARATORS):
        rows = list(csv.reader(sample, delimiter=separator, skipinitialspace=True))
        if typical([len(row) for row in rows], [sum(map(len, row)) + 1 for row in rows]) > 1:
            splits[separator] = [cell for row in rows for cell in row[:50]]
    return min(splits, key=lambda separator: _mixed_share(splits[separator]), default="\t")


def _mixed_share(cells: Sequence[str]) -> float:
    return sum(not is_number(cell) for cell in filter(_HOLDS_SEPARATOR.search, cells)) / len(cells)


def _at_most(lines: Iterator[str], characters: int) -> Iterator[str]:
    while characters > 0 and (line := next(lines, None)) is not None:
        characters -= len(line)
        yield line


def _next_lines(lines: Iterator[str], count: int, characters: int) -> list[str]:
    return list(islice(_at_most(lines, characters), count))
