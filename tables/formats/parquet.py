"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fanfold.errors import InputError
from fanfold.tables.formats.frames import frame_source, slices
from fanfold.tables.formats.opened import OpenTable, Request
from fanfold.tables.limits import piece_rows
from fanfold.tables.names import ROW_NAMES

_OPEN_COLUMNS = 2000
_PAGE_ROWS = 20_000


@contextmanager
def open_file(path: Path, request: Request) -> Iterator[OpenTable]:
    title = request.title
    with _explained(title):
        file = pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
        schema = file.schema_arrow
    header = [ROW_NAMES if name == "__index_level_0__" else name for name in schema.names]
    declared = map(pa.types.is_dictionary, schema.types)
    with file:
        table = frame_source(header, _frames(file, schema.names, title), title, declared)
        table.dates = list(compress(table.names, map(_is_date, schema.types)))
        yield table


def _is_date(sort: pa.DataType) -> bool:
    return bool(pa.types.is_date(sort) or pa.types.is_timestamp(sort))


def _frames(file: pq.ParquetFile, names: list[str], title: str) -> Iterator[pd.DataFrame]:
    """Arrow holds a page and some 12 kB for each column that it has open.

    Where a page is a whole row group anyway, a wide file is therefore read some columns at a time.
    """
    groups = range(file.num_row_groups)
    short = all(file.metadata.row_group(group).num_rows <= _PAGE_ROWS for group in groups)
    with _explained(title):
        if short and _OPEN_COLUMNS < len(names) == len(set(names)):
            shares = [names[at : at + _OPEN_COLUMNS] for at in range(0, len(names), _OPEN_COLUMNS)]
            for group in groups:
                parts = (file.read_row_group(group, share, use_threads=False) for share in shares)
                yield from slices(pd.concat(map(_frame, parts), axis=1))
        else:
            # Each batch costs time for every column, so wide files take taller ones.
            rows = max(256, piece_rows(len(names)))
            yield from map(_frame, file.iter_batches(rows, use_threads=False))


def _frame(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    for position, field in enumerate(table.schema):
        # As text, since Python has no date outside the years 1 to 9999.
        if _is_date(field.type):
            table = table.set_column(position, field.name, table[position].cast(pa.string()))
    return table.to_pandas(ignore_metadata=True, integer_object_nulls=True, use_threads=False)


@contextmanager
def _explained(title: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise InputError(
            f"{title} is empty, cut off or not a Parquet file ({error}). Copy or export it again."
        ) from None
