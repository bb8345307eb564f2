"""Which reader opens which source."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from fanfold.tables.formats.delimited import open_delimited
from fanfold.tables.formats.frames import open_frame
from fanfold.tables.formats.opened import OpenTable
from fanfold.tables.settings import Data


def open_table(
    source: Any, title: str, data: Data, sought: Collection[str] = ()
) -> AbstractContextManager[OpenTable]:
    """`title` names the source in messages. `sought` columns help to find the sheet and header."""
    if not isinstance(source, Path):
        return open_frame(source, title)
    match source.suffix.lower():
        case ".parquet" | ".pq":
            from fanfold.tables.formats.parquet import open_parquet

            return open_parquet(source, title)
        case ".xlsx" | ".xlsm" | ".xlsb" | ".xls":
            from fanfold.tables.formats.workbook import open_workbook

            return open_workbook(source, title, data, sought)
        case ".sav" | ".zsav" | ".por" | ".dta" | ".sas7bdat" | ".xpt":
            from fanfold.tables.formats.packages import open_package_file

            return open_package_file(source, title)
    return open_delimited(source, title, data, sought)
