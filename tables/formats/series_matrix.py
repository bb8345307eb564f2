"""GEO's series matrices: lines that describe the samples, and then a row for each probe."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

import pandas as pd

from fanfold.errors import InputError
from fanfold.tables.formats.frames import matrix_table
from fanfold.tables.formats.opened import OpenTable

_DESCRIPTIONS = ("title", "source_name_ch1", "description")


def series_table(lines: Iterator[str], title: str, notes: list[str]) -> OpenTable:
    """A row for each sample, whose characteristics are columns under their own keys."""
    above = list(takewhile(lambda line: "!series_matrix_table_begin" not in line[:30], lines))
    rest = [line for line in lines if line.strip()]
    if len(rest) < 2 or "!series_matrix_table_end" not in rest[-1]:
        raise InputError(f"{title} is a GEO series matrix that is cut off. Download it again.")
    try:
        text = io.StringIO("".join(rest[:-1]))
        matrix = pd.read_csv(text, sep="\t", index_col=0, dtype={0: str})
    except ValueError as error:
        raise InputError(f"{title} is damaged ({error}). Download it again.") from None
    described: dict[str, dict[str, str]] = {}
    for name, *cells in csv.reader((a for a in above if a.startswith("!Sample_")), delimiter="\t"):
        field = name.removeprefix("!Sample_")
        for sample, cell in zip(matrix.columns, cells, strict=False):
            key, colon, value = cell.partition(": ")
            if field.startswith("characteristics") and colon:
                described.setdefault(key, {})[sample] = value
            elif field.startswith("characteristics") or field in _DESCRIPTIONS:
                described.setdefault(field, {}).setdefault(sample, cell)
    samples = pd.DataFrame(described, index=matrix.columns)
    values = matrix.to_numpy().T
    return replace(matrix_table(samples, list(matrix.index), values, title), notes=notes)
