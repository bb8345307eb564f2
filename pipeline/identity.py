"""Comparing a config with the campaign that a folder holds.

Only what the user typed is compared, so a release may add settings and change their defaults.
"""

import json
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from fanfold.errors import InputError
from fanfold.pipeline.amendments import describe_change
from fanfold.pipeline.config import Config, parse_config
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.record import FORMAT, Record, package_versions, read_record
from fanfold.pipeline.validation import validated
from fanfold.tables.settings import Data


def new_record(config: Config, checksums: dict[str, str]) -> Record:
    return Record(
        format=FORMAT,
        config=config.dump(exclude_unset=True),
        settings=config.dump(),
        needs=json.loads(json.dumps(asdict(config.settings.needs()))),
        checksums=checksums,
        versions=[package_versions()],
        method_version=config.kind.version,
    )


def stored_config(folder: Folder, record: Record) -> Config:
    return parse_config(record.config, str(folder.record), folder.path)


def stored_data_settings(folder: Folder) -> Data | None:
    """`[data]` with the defaults that it had then, whatever has become of the kind's settings."""
    data = read_record(folder).settings["data"]
    if not data:
        return None
    known = {key: data[key] for key in data if key in Data.model_fields}
    return validated(Data, known, str(folder.record), folder.path)


def changed_settings(folder: Folder, stored: Record, new: Record) -> dict[str, str]:
    """A line for each setting that the user has changed, by its key. A moved file is no change."""
    typed = stored.config
    if typed != new.config:
        with suppress(InputError):  # This release may spell the same values another way.
            typed = stored_config(folder, stored).dump(exclude_unset=True)
    typed_before, typed_now = _by_key(typed), _by_key(new.config)
    before, now = _by_key(stored.settings) | typed_before, _by_key(new.settings) | typed_now
    return {
        key: describe_change(key, before.get(key), now.get(key))
        for key in typed_before | typed_now
        if before.get(key) != now.get(key)
        # Declining a way of reading that did not exist then leaves the data as it was read.
        and (key in before or now[key] or not key.startswith("data."))
    }


def forbidden_changes(folder: Folder, stored: Record, new: Record) -> list[str]:
    """What would make it another campaign: the kind, the seed, or the data that is read."""
    if bool(stored.settings["data"]) != bool(new.settings["data"]):
        return ["[data] was added" if new.settings["data"] else "[data] was removed"]
    changed = changed_settings(folder, stored, new)
    changes = [changed[key] for key in changed if key.split(".")[0] in ("kind", "seed", "data")]
    changes += [
        f"the contents of {role} have changed{_file_name(new, role)}"
        for role, checksum in new.checksums.items()
        if stored.checksums.get(role) != checksum
    ]
    if changed and _named_columns(stored) != _named_columns(new):
        changes = list(dict.fromkeys([*changes, *changed.values()]))
        changes.append("the columns that the kind reads have changed")
    return changes


def lacking_columns(stored: Record, new: Record) -> list[str]:
    """Columns that the kind reads by name now, and did not when the data was stored."""
    return sorted({column for _, column in _named_columns(new) - _named_columns(stored)})


def refuse(folder: Folder, changes: list[str]) -> None:
    if changes:
        raise InputError(
            f"{folder.path} holds results that this config would not give:\n"
            + "".join(f"  - {change}\n" for change in changes)
            + "Undo the change, or run into a new folder with --out. Nothing was altered."
        )


def _by_key(config: dict[str, Any]) -> dict[str, Any]:
    """As `data.outcome`, with the files' places left out."""
    flat = {key: config[key] for key in config if key not in ("data", config["kind"])}
    for table in ("data", config["kind"]):
        flat |= {f"{table}.{key}": value for key, value in (config.get(table) or {}).items()}
    if paths := flat.pop("data.path", None):
        flat["data.path (the number of files)"] = len(paths) if isinstance(paths, list) else 1
    if "data.tables" in flat:
        flat["data.tables"] = sorted(flat["data.tables"])
    return flat


def _named_columns(record: Record) -> set[tuple[str, str]]:
    return {
        (read_as, column)
        for read_as in ("numbers", "labels")
        for columns in record.needs[read_as].values()
        for column in columns
    }


def _file_name(record: Record, role: str) -> str:
    data = record.settings["data"]
    source = data["tables"].get(role.removeprefix("data.tables."), data["path"])
    return f" ({source})" if isinstance(source, str) else ""
