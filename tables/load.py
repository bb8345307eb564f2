"""Reading `[data]` once into a campaign's store."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fanfold.durable import NO_ROOM
from fanfold.errors import CampaignError, InputError
from fanfold.tables import store
from fanfold.tables.checksums import checksums
from fanfold.tables.needs import Needs
from fanfold.tables.settings import Data, is_placeholder
from fanfold.tables.store import damaged, open_study
from fanfold.tables.study import Study

__all__ = ["damaged", "load_study", "open_study"]


def load_study(
    data: Data,
    needs: Needs,
    folder: Path,
    note: Callable[[str], None],
    sums: Mapping[str, str] | None = None,
) -> Study:
    """The study in `folder`, after doing whatever part of the reading is not yet done.

    `note` gets a line now and then during a long read. `sums` saves computing `checksums` again.
    """
    sums = checksums(data) if sums is None else sums
    settings = _digest(data.model_dump(mode="json", exclude={"path", "tables"}), asdict(needs))
    marker = store.read_marker(folder)
    same = marker is not None and marker.get("settings") == settings
    if not (marker and same and _has_sources(marker, data, sums) and _is_sound(folder, note)):
        identity = {"fingerprint": _digest(settings, sums), "settings": settings, "sources": sums}
        _read(data, needs, folder, identity, _now_and_then(note))
    _remove_scratch(folder)
    study = open_study(folder)
    if study is None:
        raise CampaignError(f"{folder} was removed while it was being written. Run again.")
    return study


def _has_sources(marker: Mapping[str, Any], data: Data, sums: Mapping[str, str]) -> bool:
    stored = marker.get("sources", {})
    return stored.keys() == data.sources().keys() and sums.items() <= stored.items()


def _is_sound(folder: Path, note: Callable[[str], None]) -> bool:
    if broken := damaged(folder):
        note(f"The stored data is damaged ({', '.join(broken)}), so it is read again.")
    return not broken


def _read(
    data: Data, needs: Needs, folder: Path, identity: Mapping[str, Any], note: Callable[[str], None]
) -> None:
    # Opening a finished study needs neither pandas nor Arrow.
    from fanfold.tables.assembly import read_tables
    from fanfold.tables.writing import write_study

    for role, source in data.sources().items():
        if is_placeholder(source):
            raise InputError(
                f"{role} was a table given from Python, and {folder} has no whole copy of it. "
                "Call fanfold.run again with that table."
            )
    scratch = folder / f"partial-{identity['fingerprint'][:16]}"
    try:
        for name in (store.MARKER, *store.FILES):
            (folder / name).unlink(missing_ok=True)
        _remove_scratch(folder, keep=scratch)
        scratch.mkdir(parents=True, exist_ok=True)
        assembled, remarks = read_tables(data, needs, scratch, folder, note)
        write_study(assembled, remarks, folder)
        store.publish(folder, identity)
    except InputError:
        # The data or the settings must change, and then none of this can be used.
        _remove_scratch(folder)
        for name in store.FILES:
            (folder / name).unlink(missing_ok=True)
        raise
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise CampaignError(
            f"There is no room left for the data in {folder} ({error.strerror}). Reading needs "
            "about 16 bytes for each cell. Make room and run again: what was read is kept."
        ) from None


def _remove_scratch(folder: Path, keep: Path | None = None) -> None:
    for scratch in folder.glob("partial-*"):
        if scratch != keep:
            shutil.rmtree(scratch)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _now_and_then(note: Callable[[str], None], seconds: float = 5.0) -> Callable[[str], None]:
    last = time.monotonic()

    def throttled(line: str) -> None:
        nonlocal last
        if time.monotonic() - last >= seconds:
            last = time.monotonic()
            note(line)

    return throttled
