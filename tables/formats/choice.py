"""Which reader opens which source."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from fanfold.tables.formats.frames import frame_table
from fanfold.tables.formats.opened import OpenTable, Request

_EXTENSIONS = {
    "parquet": (".parquet", ".pq"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls"),
    "packages": (".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"),
    "annotated": (".h5ad",),
    "r_objects": (".rds", ".rdata", ".rda"),
}
"""By the module whose `open_file` reads them. Any other file is text."""


def reader_of(path: Path) -> str:
    suffix = path.suffix.lower()
    return next((name for name, own in _EXTENSIONS.items() if suffix in own), "delimited")


@contextmanager
def open_table(source: Any, request: Request) -> Iterator[OpenTable]:
    """`source` is a path, or a table from Python."""
    if not isinstance(source, Path):
        yield frame_table(source, request)
        return
    with import_module(f"{__package__}.{reader_of(source)}").open_file(source, request) as table:
        yield table
