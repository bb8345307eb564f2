"""Deciding whether a config describes the campaign that a folder already holds."""

import json
from dataclasses import asdict
from typing import Any

from fanfold.errors import InputError
from fanfold.pipeline.amendments import describe_change, refused_changes
from fanfold.pipeline.config import Config, parse_config
from fanfold.pipeline.folder import Folder
from fanfold.pipeline.record import FORMAT, Record, package_versions
from fanfold.pipeline.settings import KindSettings


def new_record(config: Config, checksums: dict[str, str]) -> Record:
    return Record(
        format=FORMAT,
        config=config.dump(exclude_unset=True),
        settings=config.dump(),
        needs=json.loads(json.dumps(asdict(config.settings.needs()))),
        checksums=checksums,
        versions=[package_versions()],
    )


def stored_config(folder: Folder, record: Record) -> Config:
    return parse_config(record.config, str(folder.record), folder.path)


def data_changes(stored: Record, new: Record) -> list[str]:
    """Differences in what is read. A file that has only moved is none."""
    before, now = _reading(stored), _reading(new)
    changes = [
        describe_change(f"data.{key}", before[key], now.get(key))
        for key in before
        if before[key] != now.get(key)
    ]
    if bool(before) != bool(now):
        return ["[data] was added" if now else "[data] was removed"]
    changes += [
        f"the contents of {role} have changed{_source(new, role)}"
        for role, checksum in new.checksums.items()
        if stored.checksums.get(role) != checksum
    ]
    if stored.needs != new.needs:
        changes.append("the columns that the kind reads have changed")
    return changes


def general_changes(stored: Record, new: Record) -> list[str]:
    return [
        describe_change(key, stored.settings[key], new.settings[key])
        for key in ("kind", "seed")
        if stored.settings[key] != new.settings[key]
    ]


def asked_changes(stored: Record, new: Record) -> list[str]:
    """Differences in the kind's table as it was typed, for when the data cannot be planned on."""
    kind = new.config["kind"]
    before, now = stored.config.get(kind, {}), new.config[kind]
    return [
        describe_change(f"{kind}.{key}", before.get(key), now.get(key))
        for key in before | now
        if before.get(key) != now.get(key)
    ]


def settings_changes(stored: Record, kind: str, settings: KindSettings) -> list[str]:
    return refused_changes(kind, stored.settings.get(kind, {}), settings)


def refuse(folder: Folder, changes: list[str]) -> None:
    if changes:
        raise InputError(
            f"{folder.path} holds results that this config would not give:\n"
            + "".join(f"  - {change}\n" for change in changes)
            + "Undo the change, or run into a new folder with --out. Nothing was altered."
        )


def _reading(record: Record) -> dict[str, Any]:
    data = dict(record.settings["data"] or {})
    if data:
        paths = data.pop("path", None)
        data["path (the number of files)"] = len(paths) if isinstance(paths, list) else 1
        data["tables"] = sorted(data.get("tables") or ())
    return data


def _source(record: Record, role: str) -> str:
    data = record.settings["data"]
    source = data["tables"].get(role.removeprefix("data.tables."), data["path"])
    return f" ({source})" if isinstance(source, str) else ""
