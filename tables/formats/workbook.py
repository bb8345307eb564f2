"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fanfold.errors import InputError
from fanfold.tables import limits
from fanfold.tables.formats.frames import cell_text
from fanfold.tables.formats.header import HEAD_ROWS, Header, Row, find_header, fitted, has_names
from fanfold.tables.formats.opened import OpenTable, Piece, Request
from fanfold.tables.formats.spelling import Notation
from fanfold.tables.names import quoted

# The address of a cell that has content. One that is only formatted closes itself.
_ADDRESS = re.compile(rb""" r=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]{0,200}>""")
_BLOCK = 4 * limits.CELL_CHARACTERS


@contextmanager
def open_file(path: Path, request: Request) -> Iterator[OpenTable]:
    """The sheet of `data.sheet`; else the first with all of `sought`; else the likeliest."""
    title = request.title
    try:
        _check_size(path, title)
        with CalamineWorkbook.from_path(path) as workbook:
            names = _sheet_names(workbook, request)
            name = names[0] if len(names) == 1 else _best_sheet(workbook, names, request)
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise InputError(
            f"{title} is empty, cut off, protected by a password or not a workbook ({error}). "
            "Save it again as .xlsx or as CSV."
        ) from None
    rows = _rows(sheet, title)
    head = list(islice(rows, HEAD_ROWS + (request.header or 0)))
    header = find_header(head, request, rectangular=True)
    notes = [f"{title}: sheet {quoted(name)} was read. Set data.sheet for another."]
    body = chain(head[header.body :], rows)
    yield OpenTable(header.names, _pieces(body, header), notes * (len(names) > 1) + header.notes)


def _sheet_names(workbook: CalamineWorkbook, request: Request) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    hidden = request.data.sheet in workbook.sheet_names
    if not (visible or hidden):
        raise InputError(f"{request.title} has no visible sheet of data. Name one in data.sheet.")
    wanted = request.part(workbook.sheet_names if hidden else visible)
    return [wanted] if wanted else visible


def _best_sheet(workbook: CalamineWorkbook, names: list[str], request: Request) -> str:
    """Only a sheet's header counts, since a codebook lists the same names below its own."""
    title, sought, merits = request.title, request.sought, {}
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        head = list(islice(_rows(sheet, title), HEAD_ROWS))
        own = (
            find_header(head, Request(title, request.data)).names
            if sought and any(map(any, head))
            else []
        )
        if sought and set(sought) <= set(own):
            return name
        merits[name] = (has_names(own, sought), sheet.height * sheet.width)
    return max(names, key=merits.__getitem__)


def _rows(sheet: CalamineSheet, title: str) -> Iterator[Row]:
    for number, cells in enumerate(sheet.iter_rows() if sheet.height else (), 1):
        row = [cell_text(cell) for cell in cells]
        if max(map(len, row), default=0) > limits.CELL_CHARACTERS:
            raise limits.long_cell(f"{title}, row {number}")
        yield row


def _pieces(rows: Iterator[Row], header: Header) -> Iterator[Callable[[], Piece | None]]:
    first = header.body + 1
    while batch := list(islice(rows, limits.piece_rows(len(header.names)))):
        yield partial(fitted, batch, first, header, Notation())
        first += len(batch)


def _check_size(path: Path, title: str) -> None:
    """A sheet is unpacked whole, as a rectangle, so both sizes are checked before it is opened."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{title} unpacks to {size / 1e9:.1f} GB, and the limit for a workbook is "
                f"{limits.WORKBOOK_BYTES / 1e9:g} GB. Save the sheet as CSV instead."
            )
        for member in archive.infolist():
            if member.filename.endswith(".xml"):
                with archive.open(member) as part:
                    _check_part(part, title)


def _check_part(part: IO[bytes], title: str) -> None:
    rows, columns, tail = 0, 0, b""
    while block := part.read(_BLOCK):
        if len(block) == _BLOCK and b"<" not in block:
            raise limits.long_cell(title)
        if addresses := _ADDRESS.findall(tail + block):
            letters, numbers = map(set, zip(*addresses, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, letters))
        if rows * columns > limits.SHEET_CELLS:
            raise InputError(
                f"{title} has a sheet that spans {rows:,} rows and {columns:,} columns, and the "
                f"limit is {limits.SHEET_CELLS:,} cells. Delete stray cells far from the table, "
                "or save the sheet as CSV."
            )
        tail = block[-256:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))
