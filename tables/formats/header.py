"""Finding the table in rows of text: its header, its width, and rows that do not fit."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pyarrow as pa

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables import limits
from fanfold.tables.formats.cells import TEXT
from fanfold.tables.formats.opened import TextPiece
from fanfold.tables.formats.spelling import Notation, is_number
from fanfold.tables.names import ROW_NAMES, distinct_names, folded, quoted

Row = list[str]

HEAD_ROWS = 200
_HEADING_ROWS = 10


@dataclass(frozen=True)
class Header:
    title: str
    """The file, as messages name it."""
    above: int
    """The number of rows above the header."""
    names: list[str]
    fields: int
    """The length of nearly every row. Separators at the end make it more than the names."""
    notes: list[str]


def find_header(
    head: Sequence[Row], title: str, sought: Collection[str], rectangular: bool = False
) -> Header:
    """The layout that the first rows of a file show. A sheet is `rectangular`: never ragged."""
    used = [number for number, row in enumerate(head) if _extent(row)]
    if not used:
        raise InputError(f"{title} is empty. Export the table again, with its header row.")
    rows = [head[number] for number in used]
    position = _header_position(rows)
    # A comment or a row of headings can be as full as the header, which the names then give away.
    worded = takewhile(lambda row: not _has_number(row), rows[position : position + _HEADING_ROWS])
    position += next((skipped for skipped, row in enumerate(worded) if has_names(row, sought)), 0)
    header, body = rows[position], rows[position + 1 :]
    if _lacks_first_name(header, body):
        header = ["", *header]
    # Cells beyond the last name are a column if they recur; otherwise their row is ragged.
    extents = sorted(map(_extent, body))
    width = max(_extent(header), min(len(header), extents[-2:][0] if body else 0))
    header = list(header if rectangular else header[:width])
    limits.check_columns(len(header), title)
    if not header[0].strip() and any(row[0].strip() for row in body):
        header[0] = ROW_NAMES
    fields, count = Counter(map(len, body or [header])).most_common(1)[0]
    notes = [f"{title}: the header is row {used[position] + 1}; the text above it was skipped."]
    return Header(
        title,
        used[position],
        distinct_names(header),
        fields if count >= 0.9 * len(body) else len(header),
        notes if position else [],
    )


def fitted(rows: Iterable[Row], first: int, layout: Header, notation: Notation) -> TextPiece | None:
    """Rows numbered from `first`, without the empty ones."""
    width = len(layout.names)
    numbers: list[int] = []
    cells: list[str] = []
    for number, row in enumerate(rows, first):
        if not any(map(str.strip, row)):
            continue
        # One field short, in a file whose rows end in a separator, still fills every column.
        shifted = len(row) < layout.fields and not row[-1].strip()
        if len(row) < width or shifted or any(map(str.strip, row[width:])):
            raise _ragged(row, number, layout)
        numbers.append(number)
        cells += row[:width]
    return TextPiece(np.array(numbers), pa.array(cells, TEXT), notation) if numbers else None


def has_names(row: Row, sought: Collection[str]) -> bool:
    return set(sought) <= set(row) or set(map(folded, sought)) <= set(map(folded, row))


def typical(values: Sequence[int], sizes: Sequence[int]) -> int:
    """The median, where large rows count for more, so that titles and footnotes hardly do."""
    return int(np.quantile(values, 0.5, weights=sizes, method="inverted_cdf"))


def _ragged(row: Row, number: int, layout: Header) -> InputError:
    names = layout.names
    where = f"{layout.title}, row {number}"
    if len(row) > len(names):
        return InputError(
            f"{where} has {counted(_extent(row), 'value')}, but the header has {len(names):,}: it "
            f"goes on past the last column, {quoted(names[-1])}. Remove the extra value, or put "
            "quotation marks around a value that holds the separator."
        )
    length = min(len(row), len(names) - 1)
    return InputError(
        f"{where} has {counted(length, 'value')}, but the header has {len(names):,}: it ends "
        f"before column {quoted(names[length])}. Complete the row or remove it. If it is the last "
        "row, the file may be cut off: copy or export it again."
    )


def _extent(row: Row) -> int:
    """The row's length without the blanks at its end."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def _has_number(row: Row) -> bool:
    return any(map(is_number, row[:1000]))


def _header_position(rows: Sequence[Row]) -> int:
    """The first row that is about as full as the table's. Titles and notes are sparser."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    usual, extent = typical(filled, filled), typical(list(map(_extent, rows)), filled)
    for position, row in enumerate(rows):
        sparse = filled[position] <= usual / 2 or filled[position] < min(3, usual)
        if sparse or len(row) < extent - 1:
            continue
        if position and _has_number(row):
            # This is data, so a header with blank names was passed over.
            above = rows[position - 1]
            if not _has_number(above) and _extent(above) >= max(extent - 1, 2):
                return position - 1
        below = rows[position + 1 : position + 3]
        fuller = len(below) == 2 and filled[position + 1] > filled[position]
        if not (fuller and not _has_number(below[0]) and _has_number(below[1])):
            return position
    return 0


def _lacks_first_name(header: Row, body: Sequence[Row]) -> bool:
    """R's `write.table` gives its column of row names no field in the header."""
    longer = [row for row in body if len(row) == len(header) + 1]
    return (
        len(longer) > len(body) / 2
        and any(_extent(row) > _extent(header) for row in longer)
        and len({row[0] for row in longer}) == len(longer)
    )
