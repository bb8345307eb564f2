"""R's data frames and matrices, in .rds and .RData files."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata

from fanfold.errors import InputError
from fanfold.tables.formats.frames import frame_table
from fanfold.tables.formats.header import has_names
from fanfold.tables.formats.opened import OpenTable, Request
from fanfold.tables.names import ROW_NAMES, quoted


def _dates(unit: str, numbers: Any, _attributes: Mapping[str, Any]) -> Any:
    return np.datetime_as_string(np.ma.filled(np.ma.array(numbers, float), np.nan).astype(unit))


_CLASSES = rdata.conversion.DEFAULT_CLASS_MAP | {
    "Date": partial(_dates, "datetime64[D]"),
    "POSIXct": partial(_dates, "datetime64[s]"),
}


@contextmanager
def open_file(path: Path, request: Request) -> Iterator[OpenTable]:
    """The object that `data.sheet` names; else one with the sought columns; else the largest."""
    title = request.title
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = rdata.parser.parse_file(
                path, extension=path.suffix.lower().replace("rdata", "rda")
            )
            encoding = request.data.encoding or "utf-8"
            content = rdata.conversion.convert(
                parsed, constructor_dict=_CLASSES, default_encoding=encoding
            )
    except MemoryError:
        raise
    except Exception as error:  # The parser has no errors of its own.
        raise InputError(
            f"{title} is empty, cut off or not an R file of data frames and matrices "
            f"({type(error).__name__}). Save the table again with saveRDS, or as CSV."
        ) from None
    objects = content if isinstance(content, dict) else {"": content}
    tables = {str(name): frame for name, o in objects.items() if (frame := _frame(o)) is not None}
    if not tables:
        raise InputError(
            f"{title} holds no data frame or matrix. In R, save one on its own, such as "
            "saveRDS(assay(x), ...) for a SummarizedExperiment or exprs(x) for an ExpressionSet."
        )
    wanted = request.part(tables)

    def merit(name: str) -> tuple[bool, bool, int]:
        frame = tables[name]
        return name == wanted, has_names(list(map(str, frame)), request.sought), frame.size

    name = max(tables, key=merit)
    table = frame_table(tables[name], request)
    if len(tables) > 1:
        table.notes.append(
            f"{title}: the object {quoted(name)} was read. Set data.sheet for another."
        )
    yield table


def _frame(content: Any) -> pd.DataFrame | None:
    if isinstance(content, pd.DataFrame):
        return content
    if getattr(content, "ndim", 0) != 2:
        return None
    if isinstance(content, np.ndarray):
        return pd.DataFrame(content).rename(columns=lambda number: f"V{number + 1}")
    # A matrix with dimnames arrives as an xarray, whose axes are numbered if they have no names.
    frame = content.to_pandas().rename_axis(index=None, columns=None)
    return frame if frame.index.dtype.kind == "i" else frame.rename_axis(ROW_NAMES)
