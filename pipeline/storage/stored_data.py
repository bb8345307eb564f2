"""A campaign's own copy of its data."""

import shutil
from collections.abc import Callable
from pathlib import Path

from fanfold.errors import InputError
from fanfold.pipeline import identity
from fanfold.pipeline.config import Config
from fanfold.pipeline.planning import read_study
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.record import Record
from fanfold.tables.checksums import checksums
from fanfold.tables.load import damaged, open_study
from fanfold.tables.store import MARKER
from fanfold.tables.study import Study


def stored_study(
    config: Config, stored: Record, folder: Folder, note: Callable[[str], None]
) -> Study | None:
    """The study that gave the stored results. If damaged, it is mended from the same files."""
    if config.general.data is None:
        return None
    if not damaged(folder.data) and (study := open_study(folder.data)):
        return study
    sums = checksums(config.general.data)
    new = identity.new_record(config, sums)
    identity.refuse(folder, identity.forbidden_changes(folder, stored, new))
    note("The stored data is damaged, so it is read again.")
    fresh = folder.scratch / "data"
    try:
        read_study(config, fresh, note, sums)
        folder.data.mkdir(exist_ok=True)
        for name in _replacements(fresh, stored, folder):
            (fresh / name).replace(folder.data / name)
    finally:
        shutil.rmtree(folder.scratch, ignore_errors=True)
    return open_study(folder.data)


def _replacements(fresh: Path, stored: Record, folder: Folder) -> list[str]:
    """The files to take from a fresh reading, which must be the reading that the results saw."""
    marker, broken = folder.data / MARKER, damaged(folder.data)
    if marker.exists() and MARKER not in broken:
        shutil.copyfile(marker, fresh / MARKER)
        if set(broken).isdisjoint(damaged(fresh)):
            return broken
    elif stored.is_of_this_release:
        # The checksums are lost, but one release reads the same files in one way.
        return sorted((path.name for path in fresh.iterdir()), key=lambda name: name == MARKER)
    raise InputError(
        f"The data in {folder.data} is damaged, and this release reads its sources differently. "
        "Restore that folder from a copy, or run the campaign afresh in another."
    )
