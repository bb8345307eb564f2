"""How much is held at once, and the sizes past which a file is refused."""

from fanfold.errors import InputError

PIECE_CELLS = 2_000_000
PIECE_CHARACTERS = 12_000_000
BATCH_CELLS = 4_000_000

COLUMNS = 1_000_000
CELL_CHARACTERS = 1_000_000
ROW_CHARACTERS = 32_000_000
WORKBOOK_BYTES = 1_000_000_000
SHEET_CELLS = 25_000_000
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


def long_cell(where: str) -> InputError:
    return InputError(
        f"{where}: a cell is longer than {CELL_CHARACTERS:,} characters, which is the limit. "
        "Shorten it, or look for a quotation mark that is never closed."
    )
