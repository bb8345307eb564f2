"""How much is held at once, and the sizes past which a file is refused."""

from fanfold.errors import InputError

PIECE_CELLS = 2_000_000
PIECE_CHARACTERS = 12_000_000
BATCH_CELLS = 4_000_000
COMPACT_CELLS = 1_000_000
"""From this size, columns of small whole numbers are stored in single bytes."""

COLUMNS = 1_000_000
CELL_CHARACTERS = 1_000_000
ROW_CHARACTERS = 32_000_000
WORKBOOK_BYTES = 1_000_000_000
SHEET_CELLS = 25_000_000
SPREAD_CELLS = 100_000_000
CATEGORIES = 1_000
CLASSES = 50


def piece_rows(columns: int) -> int:
    return max(1, min(200_000, PIECE_CELLS // max(1, columns)))


def check_columns(count: int, where: str) -> None:
    if count > COLUMNS:
        raise InputError(
            f"{where} has more than {COLUMNS:,} columns, which is the limit. "
            "Filter the features first, or check that the file is a table."
        )


def check_spread(rows: int, columns: int, where: str) -> None:
    if rows * columns > SPREAD_CELLS:
        raise InputError(
            f"{where} would be reshaped to {rows:,} rows and {columns:,} columns, and the limit is "
            f"{SPREAD_CELLS:,} cells. Check data.id and data.names_from."
        )


def long_cell(where: str) -> InputError:
    return InputError(
        f"{where}: a cell is longer than {CELL_CHARACTERS:,} characters, which is the limit. "
        "Shorten it, or look for a quotation mark that is never closed."
    )
