"""Checksums of a campaign's inputs, so that changed data is never mixed with old results."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from fanfold.durable import checksum
from fanfold.errors import InputError
from fanfold.tables.settings import Data, is_placeholder


def checksums(data: Data) -> dict[str, str]:
    """SHA-256 by config key. A table from Python that is not at hand has none."""
    return {
        role: _of_file(source, role) if isinstance(source, Path) else _of_table(source, role, data)
        for role, source in data.sources().items()
        if not is_placeholder(source)
    }


def require_file(path: Path, role: str) -> None:
    if path.is_file():
        return
    if path.is_dir():
        raise InputError(f"{role}: {path} is a folder. Name a file in it.")
    neighbours = [entry.name for entry in path.parent.glob("*")]
    nearest = get_close_matches(path.name, neighbours, n=1)
    remedy = f'Did you mean "{nearest[0]}"?' if nearest else "Correct the path."
    raise InputError(f"{role}: there is no file {path}. {remedy}")


def _of_file(path: Path, role: str) -> str:
    try:
        require_file(path, role)
        return str(checksum(path))
    except OSError as error:
        raise InputError(
            f"{role}: {path} cannot be opened ({error.strerror}). Check its permissions."
        ) from None


def _of_table(table: Any, role: str, data: Data) -> str:
    from fanfold.tables.formats.frames import frame_digest
    from fanfold.tables.formats.opened import Request

    return frame_digest(table, Request(role, data))
