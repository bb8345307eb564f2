"""A study on disk. docs/data.md describes the files. Jobs import this, so it stays light."""

from __future__ import annotations

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fanfold.durable import checksum, flush, read_json, write_json
from fanfold.errors import CampaignError, InputError
from fanfold.tables.matrix import BYTES, DOUBLES, StoredMatrix
from fanfold.tables.study import BatchColumn, Caution, Feature, OutcomeColumn, SetAside, Study

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

FORMAT = 2
MARKER = "complete.json"
STUDY = "study.json"
ROWS = "rows.npz"
LABELS = "labels.json"
COLUMNS = "columns.parquet"
NAMED = "named.parquet"
FILES = (STUDY, DOUBLES, ROWS, LABELS, COLUMNS, NAMED, BYTES)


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

    def subjects(self) -> NDArray[np.object_] | None:
        """Each row's value of `data.group`. None without that setting, and in format 1."""
        labels = read_json(self.folder / LABELS).get("subjects")
        return labels and np.array(labels, dtype=object)

    def rows_read(self) -> tuple[list[tuple[str, int]], int]:
        """Each file of the main table with its rows, and the rows left after the joins."""
        labels = read_json(self.folder / LABELS)  # Format 1 did not count them.
        return labels.get("read", []), labels.get("joined", 0)

    def notes(self) -> list[str]:
        return read_json(self.folder / LABELS)["notes"]

    def columns(self) -> pd.DataFrame:
        return _frame(self.folder / COLUMNS)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredOrigin, (self.folder,)


@dataclass(frozen=True, eq=False)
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
    outcome, batch, counts = (
        described["outcome"],
        described.get("batch"),
        set(described.get("counts", ())),
    )

    def features(key: str) -> tuple[Feature, ...]:
        return tuple(
            Feature(name, tuple(levels), table, counts=name in counts)
            for name, levels, table, _ in described.get(key, ())
        )

    def matrix(key: str) -> StoredMatrix:
        slots = np.array([slot for *_, slot in described[key]], np.intp)
        return StoredMatrix(folder, len(rows["groups"]), slots)

    study = StoredStudy(
        features=features("features"),
        matrix=matrix("features"),
        groups=rows["groups"],
        outcome=outcome
        and OutcomeColumn(
            outcome["name"],
            rows["outcome"],
            tuple(outcome["classes"]),
            rows.get("time"),
            outcome.get("time", ""),
            tuple(outcome.get("horizons", ())),
        ),
        named=_frame(folder / NAMED) if NAMED in marker["files"] else None,
        present=dict(zip(described["tables"], rows["present"], strict=True)),
        set_aside=tuple(SetAside(*entry) for entry in described["set_aside"]),
        origin=StoredOrigin(folder),
        covariates=features("covariates"),
        covariate_values=matrix("covariates").take(None, None)
        if "covariates" in described
        else None,
        batch=batch and BatchColumn(batch["name"], rows["batch"], tuple(batch["labels"])),
        cautions=tuple(Caution(text, tuple(of)) for text, of in described.get("cautions", ())),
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


def training_cut(folder: Path) -> float | None:
    """The value at which `data.quantile` cut the outcome. Format 1 has it only in a note."""
    labels = read_json(folder / LABELS) or {}
    noted = re.search(r"quantile, which is (\S+)\.$", "\n".join(labels.get("notes", ())), re.M)
    return labels.get("cut", noted and float(noted[1]))


def damaged(folder: Path) -> list[str]:
    """The files of a complete study that do not match their checksums."""
    marker = read_marker(folder)
    if marker is None:
        return [MARKER] if (folder / MARKER).exists() else []
    digest = _crc32 if marker["format"] == 1 else checksum
    return [
        name
        for name in FILES
        if name in marker["files"]
        and not ((folder / name).is_file() and digest(folder / name) == marker["files"][name])
    ]


def read_marker(folder: Path) -> dict[str, Any] | None:
    match marker := read_json(folder / MARKER):
        case {"format": version} if version not in range(1, FORMAT + 1):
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
    files = {path.name: checksum(path) for path in paths}
    write_json(folder / MARKER, {"format": FORMAT, **identity, "files": files})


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
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}"


def _frame(path: Path) -> pd.DataFrame:
    return _table(path).to_pandas(ignore_metadata=True, use_threads=False)


def _table(path: Path) -> pa.Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False)
