"""A study on disk. docs/data.md describes the files. Jobs import this, so it stays light."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fanfold.durable import flush, read_json, write_json
from fanfold.errors import CampaignError, InputError
from fanfold.tables.study import Feature, Index, OutcomeColumn, SetAside, Study

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

FORMAT = 1
MARKER = "complete.json"
STUDY = "study.json"
VALUES = "values.f64"
ROWS = "rows.npz"
LABELS = "labels.json"
COLUMNS = "columns.parquet"
NAMED = "named.parquet"
FILES = (STUDY, VALUES, ROWS, LABELS, COLUMNS, NAMED)

MAPPED_BYTES = 200_000_000


@dataclass(frozen=True)
class StoredMatrix:
    """Little-endian doubles, one whole column after another."""

    path: Path
    rows: int
    slots: NDArray[np.intp]
    """For each feature, its column in the file."""

    @cached_property
    def _whole(self) -> NDArray[np.float64] | None:
        if not 0 < self.path.stat().st_size <= MAPPED_BYTES:
            return None
        return np.asarray(np.memmap(self.path, "<f8", "r")).reshape(-1, self.rows)

    def take(self, columns: Index, rows: Index) -> NDArray[np.float64]:
        slots = self.slots if columns is None else self.slots[_positions(columns)]
        chosen = np.arange(self.rows) if rows is None else _positions(rows)
        if self._whole is None:
            return self._take_by_column(slots, chosen)
        if len(chosen) < self.rows // 8:
            return np.ascontiguousarray(self._whole[slots[:, None], chosen].T)
        return np.ascontiguousarray(self._whole[slots].T[chosen])

    def _take_by_column(self, slots: NDArray[np.intp], rows: NDArray[np.intp]) -> NDArray[Any]:
        """Pages count against a process while they are mapped, so one column is at a time."""
        values = np.empty((len(slots), len(rows)))
        with self.path.open("rb") as file:
            for into, slot in zip(values, slots.tolist(), strict=True):
                column = np.memmap(file, "<f8", "r", 8 * self.rows * slot, (self.rows,))
                into[:] = column.take(rows)
        return np.ascontiguousarray(values.T)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredMatrix, (self.path, self.rows, self.slots)


@dataclass(frozen=True)
class StoredOrigin:
    folder: Path

    @cached_property
    def _places(self) -> tuple[list[str], NDArray[Any], NDArray[Any]]:
        with np.load(self.folder / ROWS) as rows:
            return read_json(self.folder / LABELS)["files"], rows["cohort"], rows["number"]

    def where(self, row: int) -> str:
        openings, files, numbers = self._places
        return f"{openings[files[row]]} {numbers[row]}"

    def ids(self) -> NDArray[np.object_]:
        return np.array(read_json(self.folder / LABELS)["ids"], dtype=object)

    def notes(self) -> list[str]:
        return read_json(self.folder / LABELS)["notes"]

    def columns(self) -> pd.DataFrame:
        return _frame(self.folder / COLUMNS)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredOrigin, (self.folder,)


@dataclass(frozen=True)
class StoredStudy(Study):
    address: tuple[str, str] | None = field(default=None, init=False, compare=False)
    """Its folder and fingerprint. `dataclasses.replace` leaves this out, as it must."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (_reopened, self.address) if self.address else super().__reduce_ex__(protocol)


def open_study(folder: Path) -> Study | None:
    """The study in `folder`, if it was read to the end. Its sources are not needed."""
    marker = read_marker(folder)
    if marker is None:
        return None
    folder = folder.absolute()
    described = read_json(folder / STUDY)
    with np.load(folder / ROWS) as file:
        rows = dict(file)
    features, outcome = described["features"], described["outcome"]
    study = StoredStudy(
        features=tuple(Feature(name, tuple(levels), table) for name, levels, table, _ in features),
        matrix=StoredMatrix(
            folder / VALUES, len(rows["groups"]), np.array([f[-1] for f in features], np.intp)
        ),
        groups=rows["groups"],
        outcome=outcome
        and OutcomeColumn(outcome["name"], rows["outcome"], tuple(outcome["classes"])),
        named=_frame(folder / NAMED) if NAMED in marker["files"] else None,
        present=dict(zip(described["tables"], rows["present"], strict=True)),
        set_aside=tuple(SetAside(*entry) for entry in described["set_aside"]),
        origin=StoredOrigin(folder),
    )
    object.__setattr__(study, "address", (str(folder), marker["fingerprint"]))
    return study


def training_ranges(folder: Path) -> dict[str, tuple[float, float]]:
    """Each numeric column's least and greatest value. A model predicts without its data too."""
    try:
        rows = _table(folder / COLUMNS).select(["column", "minimum", "maximum"]).to_pydict()
    except (OSError, ValueError):
        return {}
    return {
        name: (low, high) for name, low, high in zip(*rows.values(), strict=True) if low is not None
    }


def damaged(folder: Path) -> list[str]:
    """The files of a complete study that do not match their checksums."""
    marker = read_marker(folder)
    if marker is None:
        return [MARKER] if (folder / MARKER).exists() else []
    return [
        name
        for name in FILES
        if name in marker["files"]
        and not ((folder / name).is_file() and _crc32(folder / name) == marker["files"][name])
    ]


def read_marker(folder: Path) -> dict[str, Any] | None:
    match marker := read_json(folder / MARKER):
        case {"format": version} if version != FORMAT:
            raise InputError(
                f"{folder} was written by a later release of fanfold. Upgrade to open it."
            )
        case {"format": _, "files": dict(), "fingerprint": _}:
            return marker
    return None


def publish(folder: Path, identity: Mapping[str, Any]) -> None:
    """Make the files durable, and only then write the marker that says that they are whole."""
    paths = [folder / name for name in FILES if (folder / name).exists()]
    for path in paths:
        flush(path)
    files = {path.name: _crc32(path) for path in paths}
    write_json(folder / MARKER, {"format": FORMAT, **identity, "files": files})


def _positions(index: Index) -> NDArray[np.intp]:
    array = np.asarray(index)
    return np.flatnonzero(array) if array.dtype == bool else array.astype(np.intp, copy=False)


def _reopened(folder: str, fingerprint: str) -> Study:
    marker = Path(folder, MARKER)
    if not marker.exists():
        raise CampaignError(f"The data in {folder} cannot be seen here. Use a shared folder.")
    status = marker.stat()
    return _cached(folder, fingerprint, status.st_ino, status.st_mtime_ns)


@lru_cache(maxsize=2)
def _cached(folder: str, fingerprint: str, *_written: int) -> Study:
    study = open_study(Path(folder))
    if not isinstance(study, StoredStudy) or study.address != (folder, fingerprint):
        raise CampaignError(f"The data in {folder} changed while it was in use. Run again.")
    return study


def _crc32(path: Path) -> str:
    """The checksum that format 1 has for its own files."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"


def _frame(path: Path) -> pd.DataFrame:
    return _table(path).to_pandas(ignore_metadata=True, use_threads=False)


def _table(path: Path) -> pa.Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False)
