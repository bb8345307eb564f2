"""`campaign.json`: what a campaign is."""

import platform
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from fanfold.durable import read_json, write_json
from fanfold.errors import InputError
from fanfold.pipeline.storage.folder import Folder

FORMAT = 2

_PACKAGES = (
    *("fanfold", "dask", "distributed", "numba", "numpy", "pandas", "scikit-learn", "scipy"),
    *("statsmodels", "stochtree", "xgboost", "xgboost-cpu", "zarr"),
)


@dataclass(frozen=True)
class Record:
    format: int
    config: dict[str, Any]
    """The keys that the user set."""
    settings: dict[str, Any]
    """Every key, with the defaults that depend on the data once those are known."""
    needs: dict[str, Any]
    """What the kind asked to have read."""
    checksums: dict[str, str]
    versions: list[dict[str, str]]
    """Each set of package versions that has worked on the campaign, in order."""
    jobs: int = 0
    """The plan's forecast. It is 0 until the data has been read and the settings accepted."""
    method_version: int = 1
    """The kind's `VERSION`."""

    @property
    def is_of_this_release(self) -> bool:
        return (self.format, self.versions[0]["fanfold"]) == (FORMAT, version("fanfold"))


def read_record(folder: Folder) -> Record:
    content = read_json(folder.record)
    if not folder.record.exists():
        usual = folder.path.parent / f"{folder.path.stem}.campaign"
        found = f", {usual}" if Folder(usual).record.exists() else ""
        raise InputError(
            f"{folder.path} is not a campaign folder: it has no campaign.json. "
            f"Give the folder that `fanfold run` wrote{found}."
        )
    if isinstance(content, dict) and content.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise InputError(
            f"{folder.record} has format {content['format']}, and this fanfold reads up to "
            f"{FORMAT}. Upgrade fanfold."
        )
    try:
        return Record(**content)
    except TypeError:
        raise InputError(
            f"{folder.record} is damaged or is not fanfold's. "
            "Restore it from a copy, or run into a new folder."
        ) from None


def write_record(folder: Folder, record: Record) -> None:
    write_json(folder.record, asdict(record))


@cache
def package_versions() -> dict[str, str]:
    """The versions that can change a result."""
    versions = {"python": ".".join(platform.python_version_tuple()[:2])}
    for package in _PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions
