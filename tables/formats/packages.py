"""Files of the statistics packages: SPSS, Stata and SAS."""

import codecs
import mmap
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from fanfold.errors import InputError
from fanfold.tables.formats.frames import frame_source
from fanfold.tables.formats.opened import OpenTable, Request
from fanfold.tables.formats.text import encoding_note, encoding_of
from fanfold.tables.limits import piece_rows

_READERS: dict[str, Callable[..., Any]] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}
_DATE_FORMAT = re.compile(r"date|yy|^%-?(d|t[cdwmqh])|^[be]8601d", re.IGNORECASE)
_SAMPLED_ROWS = 20_000


@contextmanager
def open_file(path: Path, request: Request) -> Iterator[OpenTable]:
    """Codes that the file declares as missing arrive as NaN."""
    title, encoding, notes = request.title, request.data.encoding, []
    read = partial(_read, _READERS[path.suffix.lower()], path, title)
    if path.suffix.lower() == ".xpt" and not encoding:
        encoding = encoding_of(_text_bytes(read), title).replace("ascii", "utf-8")
        notes = [encoding_note(title, encoding)] * (encoding != "utf-8")
    if encoding and path.suffix.lower() != ".por":
        read = partial(read, encoding=codecs.lookup(encoding).name.upper())
    _, metadata = read(metadataonly=True)
    if path.suffix.lower() == ".xpt" and _ends_within_a_row(path, metadata):
        raise _cut_off(title, "it ends within a row")
    labels = metadata.variable_value_labels | _catalogue_labels(path, metadata)
    source = frame_source(metadata.column_names, _frames(read, metadata, labels, title), title)
    for name, variable in zip(source.names, metadata.column_names, strict=True):
        if description := metadata.column_names_to_labels.get(variable):
            source.descriptions[name] = description
        pairs = labels.get(variable, {}).items()
        if numeric := {float(code): text for code, text in pairs if not isinstance(code, str)}:
            source.value_labels[name] = numeric
        if _DATE_FORMAT.search(metadata.original_variable_types.get(variable) or ""):
            source.dates.append(name)
    source.notes += notes
    yield source


def _text_bytes(read: Callable[..., Any]) -> bytes:
    """A transport file does not declare its encoding. Latin-1 hands over its bytes as they are."""
    frame, metadata = read(
        encoding="ISO-8859-1", row_limit=_SAMPLED_ROWS, disable_datetime_conversion=True
    )
    cells = pd.unique(frame.select_dtypes(exclude="number").to_numpy().ravel())
    texts = [*metadata.column_labels, metadata.file_label, *cells]
    return "\n".join(text for text in texts if isinstance(text, str)).encode("latin-1")


def _ends_within_a_row(path: Path, metadata: Any) -> bool:
    """A transport file has no row count. Its rows follow a header, padded to 80-byte records."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(b"HEADER RECORD*******OBS") + 80
        spare = (len(content) - start) % max(1, sum(metadata.variable_storage_width.values()))
        return bool(len(content) % 80 or content[len(content) - spare :].strip())


def _catalogue_labels(path: Path, metadata: Any) -> dict[str, Any]:
    """SAS keeps value labels apart, in a catalogue beside the data."""
    if path.suffix.lower() == ".sas7bdat":
        for catalogue in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
            if catalogue.is_file():
                formats = _read(pyreadstat.read_sas7bcat, catalogue, catalogue.name)[1].value_labels
                used = metadata.variable_to_label.items()
                return {variable: formats[name] for variable, name in used if name in formats}
    return {}


def _frames(
    read: Callable[..., Any], metadata: Any, labels: dict[str, Any], title: str
) -> Iterator[pd.DataFrame]:
    # A compressed file is scanned from its start for each piece, so pieces are few and large.
    step = 4 * piece_rows(len(metadata.column_names))
    types = metadata.readstat_variable_types
    worded = {variable: texts for variable, texts in labels.items() if types[variable] == "string"}
    for start in count(0, step):
        try:
            frame, _ = read(row_offset=start, row_limit=step)
        except OverflowError:
            # Python has no date outside the years 1 to 9999, so these stay numbers.
            frame, _ = read(row_offset=start, row_limit=step, disable_datetime_conversion=True)
        yield frame.replace(worded)
        expected = metadata.number_rows or 0
        if len(frame) < step and start + len(frame) < expected:
            raise _cut_off(title, f"it has {start + len(frame):,} of its {expected:,} rows")
        if len(frame) < step or start + step == expected:
            return


def _read(reader: Callable[..., Any], path: Path, title: str, **options: Any) -> Any:
    try:
        return reader(str(path), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        if (
            isinstance(error, UnicodeError)
            or "encoding" in str(error)
            or "character set" in str(error)
        ):
            raise InputError(
                f"{title} has text in another encoding than it was read with. Name the right one "
                'in data.encoding, such as "cp1252".'
            ) from None
        raise _cut_off(title, str(error)) from None


def _cut_off(title: str, cause: str) -> InputError:
    return InputError(f"{title} is empty, cut off or damaged ({cause}). Copy or export it again.")
