"""CSV, TSV and their relatives, compressed or not."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fanfold.errors import InputError
from fanfold.tables import limits
from fanfold.tables.formats.cells import TEXT
from fanfold.tables.formats.header import HEAD_ROWS, Header, Row, find_header, fitted, typical
from fanfold.tables.formats.opened import OpenTable, Piece, TextPiece
from fanfold.tables.formats.spelling import Notation, is_number, notation_of
from fanfold.tables.settings import Data

_SEPARATORS = "\t;|, "
_HOLDS_SEPARATOR = re.compile(r'[\t;|,"]|\d [-\d]')
_HEAD_CHARACTERS = 1_000_000
_BROKEN = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def _as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("fanfold-windows", _as_windows)


@contextmanager
def open_delimited(
    path: Path, title: str, data: Data, sought: Collection[str]
) -> Iterator[OpenTable]:
    with closing(_lines(path, title, data.encoding)) as lines:
        yield _source(lines, title, data.decimal, sought)


def _source(
    lines: Iterator[str], title: str, decimal: str | None, sought: Collection[str]
) -> OpenTable:
    start = _next_lines(lines, HEAD_ROWS, _HEAD_CHARACTERS) + list(islice(lines, 2))
    if any("\0" in line for line in start[:2]):
        raise InputError(
            f"{title} is not a text table. Give the file the extension of its format "
            "(such as .xlsx, .parquet or .csv.gz), or export it as CSV."
        )
    separator = _separator(start)
    head = _records(start, lines, separator, title, 1)
    layout = find_header(head, title, sought)
    body = head[layout.above + 1 :]
    notation = notation_of(_sample(body), separator, decimal)
    first: Callable[[], Piece | None] = partial(fitted, body, layout.above + 2, layout, notation)
    rest = _pieces(lines, len(head) + 1, separator, layout, notation)
    notes = [f"{title}: numbers were read with a decimal comma."] * (notation.decimal == ",")
    return OpenTable(layout.names, chain([first], rest), layout.notes + notes)


def _sample(body: Sequence[Row]) -> list[str]:
    marked = (cell for row in body for cell in row if "." in cell or "," in cell)
    return list(islice(marked, 5000))


def _pieces(
    lines: Iterator[str], first: int, separator: str, layout: Header, notation: Notation
) -> Iterator[Callable[[], Piece | None]]:
    while batch := _next_lines(
        lines, limits.piece_rows(len(layout.names)), limits.PIECE_CHARACTERS
    ):
        if separator == " " or any('"' in line for line in batch):
            records = _records(batch, lines, separator, layout.title, first)
            yield partial(fitted, records, first, layout, notation)
            first += len(records)
        else:
            yield partial(_split, batch, first, separator, layout, notation)
            first += len(batch)


def _split(
    lines: list[str], first: int, separator: str, layout: Header, notation: Notation
) -> Piece | None:
    """Lines without quotes: Arrow splits them several times faster, if all are regular."""
    width = len(layout.names)
    blank = re.compile(f"[\\s{separator}]*")
    if all(line.count(separator) == width - 1 and not blank.fullmatch(line) for line in lines):
        text = pc.split_pattern(pc.ascii_rtrim(pa.array(lines, TEXT), "\n"), separator).flatten()
        if pc.max(pc.binary_length(text)).as_py() <= limits.CELL_CHARACTERS:
            return TextPiece(np.arange(first, first + len(lines)), text, notation)
    return fitted(
        _records(lines, iter(()), separator, layout.title, first), first, layout, notation
    )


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


def _lines(path: Path, title: str, encoding: str | None) -> Generator[str, None, None]:
    number = 0
    try:
        with _unpacked(path, title) as stream:
            buffered: Any = io.BufferedReader(stream, 1 << 20)
            wide = buffered.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            errors = "strict" if wide or encoding else "fanfold-windows"
            text = io.TextIOWrapper(buffered, "utf-16" if wide else encoding or "utf-8-sig", errors)
            while line := text.readline(limits.ROW_CHARACTERS + 1):
                number += 1
                if len(line) > limits.ROW_CHARACTERS:
                    raise InputError(
                        f"{title}, row {number} is longer than {limits.ROW_CHARACTERS:,} "
                        "characters, which is the limit. Check that the file is a table."
                    )
                yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError:
        raise InputError(
            f"{title} is not valid {encoding or 'UTF-16'} text after row {number}. "
            "Correct data.encoding, or save the file as UTF-8."
        ) from None
    except _BROKEN as error:
        raise InputError(
            f"{title} is cut off or damaged after row {number} ({error}). Copy or export it again."
        ) from None


def _unpacked(path: Path, title: str) -> Any:
    openers: dict[str, Callable[[Path], Any]] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zst": partial(pa.input_stream, compression="zstd"),
        ".zip": partial(_only_member, title=title),
    }
    return openers.get(path.suffix.lower(), partial(Path.open, mode="rb"))(path)


def _only_member(path: Path, title: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not member.filename.startswith("__MACOSX/")
        ]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(
                f"{title} must hold one file, without a password. Unpack it and name the table."
            )
        return archive.open(members[0])
