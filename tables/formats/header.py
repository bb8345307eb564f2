"""Finding the table in rows of text: its header, its width, and rows that do not fit."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest

import numpy as np
import pyarrow as pa

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables import limits
from fanfold.tables.formats.cells import TEXT
from fanfold.tables.formats.opened import Request, TextPiece
from fanfold.tables.formats.spelling import Notation, is_number, is_placeholder_word, read_cell
from fanfold.tables.names import ROW_NAMES, distinct_names, folded, quoted

Row = list[str]

HEAD_ROWS = 200
COMMENTS = ("#", "!", "^")
_MOST_DESCRIPTIONS = 5
_SAMPLED_COLUMNS = 200


@dataclass(frozen=True)
class Header:
    title: str
    """The file, as messages name it."""
    body: int
    """The number of rows above the data."""
    names: list[str]
    fields: int
    """The length of nearly every row. Separators at the end make it more than the names."""
    notes: list[str]


def find_header(head: Sequence[Row], request: Request, rectangular: bool = False) -> Header:
    """The header that the first rows of a file show. A sheet is `rectangular`: never ragged."""
    title = request.title
    used = [number for number, row in enumerate(head) if _extent(row)]
    if not used:
        raise InputError(f"{title} is empty. Export the table again, with its header row.")
    rows = [head[number] for number in used]
    top = _first_full_row(rows)
    if request.header is None:
        position = _header_position(rows, top, request.sought)
    elif request.header - 1 in used:
        position = used.index(request.header - 1)
    else:
        raise InputError(f"data.header: row {request.header} of {title} is empty. Name another.")
    below = 0 if request.transposed else _descriptions_below(rows[position + 1 :])
    header, body = _completed(rows[position], rows[top:position]), rows[position + 1 + below :]
    if _lacks_first_name(header, body):
        header = ["", *header]
    # Cells beyond the last name are a column if they recur; otherwise their row is ragged.
    extents = sorted(map(_extent, body))
    width = max(_extent(header), min(len(header), extents[-2:][0] if body else 0))
    header = list(header if rectangular else header[:width])
    limits.check_columns(len(header), title)
    # Where header rows are stacked, as Olink's are, the first cell of each says what the row holds.
    labelled = below and request.sought and not _found(header, request.sought)
    if (labelled or not header[0].strip()) and any(row[0].strip() for row in body):
        header[0] = ROW_NAMES
    fields, count = Counter(map(len, body or [header])).most_common(1)[0]
    skipped = ["the text above it"] * bool(position)
    skipped += [f"the {counted(below, 'row')} of descriptions below it"] * bool(below)
    note = (
        f"{title}: the header is row {used[position] + 1}. Skipped: {' and '.join(skipped)}. "
        "Set data.header for another row."
    )
    return Header(
        title,
        used[position + below] + 1,
        distinct_names(header),
        fields if count >= 0.9 * len(body) else len(header),
        [note] if skipped else [],
    )


def fitted(rows: Iterable[Row], first: int, header: Header, notation: Notation) -> TextPiece | None:
    """Rows numbered from `first`, without the empty ones."""
    width = len(header.names)
    numbers: list[int] = []
    cells: list[str] = []
    for number, row in enumerate(rows, first):
        if not any(map(str.strip, row)) or (len(row) == 1 < width and row[0].startswith("#")):
            continue
        # One field short, in a file whose rows end in a separator, still fills every column.
        shifted = len(row) < header.fields and not row[-1].strip()
        if len(row) < width or shifted or any(map(str.strip, row[width:])):
            raise _ragged(row, number, header)
        numbers.append(number)
        cells += row[:width]
    return TextPiece(np.array(numbers), pa.array(cells, TEXT), notation) if numbers else None


def has_names(row: Row, sought: Collection[str]) -> bool:
    return set(sought) <= set(row) or set(map(folded, sought)) <= set(map(folded, row))


def typical(values: Sequence[int], sizes: Sequence[int]) -> int:
    """The median, where large rows count for more, so that titles and footnotes hardly do."""
    return int(np.quantile(values, 0.5, weights=sizes, method="inverted_cdf"))


def _ragged(row: Row, number: int, header: Header) -> InputError:
    names = header.names
    where = f"{header.title}, row {number}"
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


def _found(row: Row, sought: Collection[str]) -> set[str]:
    return set(map(folded, sought)).intersection(map(folded, row))


def _is_comment(row: Row) -> bool:
    return row[0].startswith(COMMENTS)


def _header_position(rows: Sequence[Row], top: int, sought: Collection[str]) -> int:
    """Comments, headings and annotations can be as full as the header, and stand above it."""
    if sought and has_names(rows[top], sought):
        return top
    worded = [n for n in range(top, len(rows)) if n == top or not _has_number(rows[n])]
    found = {n: _found(rows[n], sought) for n in worded} if sought else {}
    for position in sorted(found, key=lambda n: -len(found[n]))[:1]:
        # A label in the data, such as `case`, recurs.
        recurs = sum(own >= found[position] for own in found.values()) > 2
        if found[position] and not recurs:
            return position
    position = next((n for n in range(top, len(rows)) if not _is_comment(rows[n])), top)
    if position > top and _has_number(rows[position]) and rows[position][0].strip():
        return position - 1  # A header may itself start with #.
    # Annotations of the analytes leave blank the columns whose names follow in a row of their own.
    blank = len(list(takewhile(lambda cell: not cell.strip(), rows[position])))
    named = next((n for n in range(position, len(rows)) if rows[n][0].strip()), position)
    if _extent(rows[named]) <= blank and not _has_number(rows[named]):
        return named
    while position + 1 in worded and _repeats(rows[position]) and not _repeats(rows[position + 1]):
        position += 1
    return position


def _repeats(row: Row) -> bool:
    """As a heading over several columns does, and names do not."""
    filled = [cell for cell in row if cell.strip()]
    return len(set(filled)) <= 0.6 * len(filled)


def _completed(header: Row, above: Sequence[Row]) -> Row:
    """A blank name is taken from the first header row above that has one."""
    for row in (row for row in above if not _is_comment(row)):
        header = [
            own if own.strip() else new for own, new in zip_longest(header, row, fillvalue="")
        ]
    return header


def _descriptions_below(rows: Sequence[Row]) -> int:
    """How many rows under the header hold units, types or other names, over columns of numbers."""
    count = len(list(takewhile(lambda row: not _has_number(row), rows[: _MOST_DESCRIPTIONS + 1])))
    if not 0 < count <= min(_MOST_DESCRIPTIONS, len(rows) - 2):
        return 0
    columns = list(zip_longest(*(row[:_SAMPLED_COLUMNS] for row in rows[count:]), fillvalue=""))
    numeric = [n for n, cells in enumerate(columns) if 2 * sum(map(is_number, cells)) > len(cells)]

    def describes(row: Row) -> bool:
        words = sum(_is_description(row[n]) for n in numeric if n < len(row))
        recurs = any(
            cell.strip() and cell in below for cell, below in zip(row, columns, strict=False)
        )
        return words >= max(2, len(numeric) / 2) and not recurs

    return len(list(takewhile(describes, rows[:count])))


def _is_description(cell: str) -> bool:
    """Unlike a missing value, or a result such as `<0.1`."""
    word = read_cell(cell, Notation())
    return isinstance(word, str) and not is_placeholder_word(word) and word[0] not in "<>≤≥"


def _first_full_row(rows: Sequence[Row]) -> int:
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
