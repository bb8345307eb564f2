"""The ledger says which blocks are done. Nothing else does: a missing chunk reads as zeros."""

import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from fanfold.durable import checksum, read_json, write_json
from fanfold.pipeline.storage.folder import Folder

SUCCEEDED = "succeeded"


@dataclass(frozen=True)
class StageLayout:
    """`ledger/STAGE/stage.json`: how a stage is cut into blocks and stored."""

    jobs: int
    block_size: int
    outputs: dict[str, dict[str, Any]]
    """Each array's `dtype`, `dimensions` and their lengths in `shape`."""
    settings: dict[str, Any]
    """What the results depend on, of all that can change in a campaign."""
    metadata: dict[str, str | None]
    """Checksums of the Zarr metadata files."""
    version: int = 1
    earlier_versions: dict[str, int] = field(default_factory=dict)
    """Of the stages that came before it, where they are not 1."""

    def has_methods_of(self, other: "StageLayout") -> bool:
        return (self.version, self.earlier_versions) == (other.version, other.earlier_versions)

    def is_part_of(self, wanted: "StageLayout") -> bool:
        """Whether blocks stored under this layout are results of the wanted stage."""
        return (
            self.has_methods_of(wanted)
            and self.outputs == wanted.outputs
            and self.jobs <= wanted.jobs
            and all(wanted.settings.get(name) == value for name, value in self.settings.items())
        )

    @property
    def blocks(self) -> int:
        return -(-self.jobs // self.block_size)

    def jobs_of(self, block: int) -> range:
        return range(block * self.block_size, min((block + 1) * self.block_size, self.jobs))


@dataclass(frozen=True)
class Marker:
    """`ledger/STAGE/BLOCK.json`, published once the block's chunks are on disk."""

    block: int
    jobs: int
    checksums: dict[str, str | None]
    failures: dict[str, str]
    """Tracebacks by job number."""
    seconds: float
    processor: str
    blas: str = ""


@dataclass(frozen=True)
class StageLedger:
    """One stage's part of the ledger."""

    folder: Folder
    stage: str

    @property
    def path(self) -> Path:
        return self.folder.ledger / self.stage

    @property
    def group(self) -> Path:
        return self.folder.results / self.stage

    def layout(self) -> StageLayout | None:
        return _read(StageLayout, self.path / "stage.json")

    def write_layout(self, layout: StageLayout) -> None:
        write_json(self.path / "stage.json", asdict(layout))

    def marker(self, block: int) -> Marker | None:
        marker = _read(Marker, self.path / f"{block}.json")
        return marker if marker and marker.block == block else None

    def markers(self) -> list[Marker]:
        blocks = sorted(int(path.stem) for path in self.path.glob("*.json") if path.stem.isdigit())
        return [marker for block in blocks if (marker := self.marker(block))]

    def publish(self, marker: Marker) -> None:
        write_json(self.path / f"{marker.block}.json", asdict(marker))

    def withdraw(self, block: int) -> None:
        (self.path / f"{block}.json").unlink(missing_ok=True)

    def discard(self) -> None:
        # Without its layout a stage counts as absent, so a kill part-way leaves nothing trusted.
        (self.path / "stage.json").unlink(missing_ok=True)
        for path in filter(Path.exists, (self.group, self.path)):
            shutil.rmtree(path)

    def chunk(self, layout: StageLayout, output: str, block: int) -> Path:
        return self.group / output / (f"c.{block}" + ".0" * len(layout.outputs[output]["shape"]))

    def has_damaged_metadata(self, layout: StageLayout) -> bool:
        results = self.folder.results
        return any(checksum(results / key) != stored for key, stored in layout.metadata.items())

    def is_intact(self, layout: StageLayout, marker: Marker, *outputs: str) -> bool:
        """Whether the named chunks of a block, or all of them, are as they were written."""
        return all(
            checksum(self.chunk(layout, output, marker.block)) == marker.checksums.get(output, "")
            for output in outputs or layout.outputs
        )


def ledgers(folder: Folder) -> list[StageLedger]:
    return [StageLedger(folder, path.name) for path in sorted(folder.ledger.glob("*/"))]


def has_results(folder: Folder) -> bool:
    return any(
        marker.jobs > len(marker.failures)
        for ledger in ledgers(folder)
        for marker in ledger.markers()
    )


Entry = TypeVar("Entry")


def _read(entry: type[Entry], path: Path) -> Entry | None:
    try:
        return entry(**read_json(path))
    except TypeError:
        return None
